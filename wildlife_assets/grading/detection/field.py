"""Grades a field set as far as that can be done without labels: it lists what a model reports at its cut-off."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.grading.animals import Animals
from wildlife_assets.grading.detection import grid
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.grading.protocol import Reported, Scores, Unlabelled
from wildlife_assets.grading.run_facts import call_facts
from wildlife_assets.runs.baseline import Answers
from wildlife_assets.runs.run import Replies
from wildlife_assets.stats.metrics import NOTHING
from wildlife_assets.suites.dataset import Dataset

_NEED_LABELS = (
    *("correct", "accuracy", "accuracy_low", "accuracy_high", "macro_f1", "species_coverage"),
    *("overall_precision", "overall_recall", "false_alarms_per_hour"),
)

UNLABELLED = "unlabelled"
"""The truth of every task."""


class FieldDetection(Detection, Unlabelled):
    """A run has no figures of its own. It keeps no row for each detection either, since there may be millions."""

    @classmethod
    def tasks_of(cls, dataset: Dataset, config: SuiteConfig) -> TaskSet:
        tasks = grid.segmented_tasks(dataset, config, is_labelled=False)
        unlabelled = tuple(replace(task, truth=UNLABELLED) for task in tasks.tasks)
        return replace(tasks, tasks=unlabelled, complete=dataset.complete)

    def score(self, replies: Replies, resolutions: list[Row]) -> Scores:
        found = self.matrix.detections({name: self.cut_offs[name] for name in self.reported()})
        rows, species, detections = [], set[str](), 0
        people = self._people(replies)
        for task in self.tasks.tasks:
            own = found.pop(task.task_id, {})
            heard = {name: grid.as_ranges(frozenset(scores)) for name, scores in sorted(own.items())}
            rows.append({"task_id": task.task_id, "truth": task.truth, "heard": heard, **people.get(task.task_id, {})})
            species.update(own)
            detections += sum(map(len, own.values()))
        summary = {
            **call_facts(self.run, self.tasks, replies),
            **self._figures(NOTHING),
            **dict.fromkeys(_NEED_LABELS),
            "tasks_hash": self.tasks.tasks_hash,
            "tasks": sum(grid.of(task).count for task in self.tasks.tasks),
            "species": len(species),
            "detections": detections,
            "class_balance": {},
        }
        return Scores(rows, [], summary)

    def segments_reported(self, answers: Answers) -> Reported:
        found = defaultdict(list)
        for task_id, heard in answers.items():
            for name, ranges in heard.items():
                found[name].append((task_id, grid.indices_in(ranges)))
        return found

    def outside(self, scores: list[Row]) -> dict[str, list[str]]:
        return {}

    def animals(self, *runs: Answers) -> list[Animals]:
        return []
