"""This module grades `task: detection`: which species a model reports, segment by segment, at its cut-off."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path

from wildlife_assets.config.model import ModelConfig
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.annotations import Segments
from wildlife_assets.core.errors import plural
from wildlife_assets.core.files import Row
from wildlife_assets.core.predictions import ANSWERED
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.detection import grid
from wildlife_assets.grading.detection.deployment import Deployment
from wildlife_assets.grading.detection.diagnosis import diagnose
from wildlife_assets.grading.detection.segment_answers import SegmentAnswers
from wildlife_assets.grading.detection.segment_scores import SegmentScores
from wildlife_assets.grading.protocol import Flip, Grading, Scores
from wildlife_assets.grading.run_facts import mean_of, run_facts, species_row
from wildlife_assets.runs.baseline import Answers, AnswerSheet
from wildlife_assets.runs.run import Replies, Run
from wildlife_assets.stats import curves
from wildlife_assets.stats.comparison import PAST_THRESHOLD, Comparison
from wildlife_assets.stats.metrics import Counts, Tally, pooled, totals
from wildlife_assets.stats.noise import FEWEST_UNITS
from wildlife_assets.suites.dataset import Dataset
from wildlife_assets.taxonomy.keys import NO_SPECIES, keys_of, name_key, parse_label
from wildlife_assets.taxonomy.spellings import is_negated


class Detection(SegmentAnswers):
    """A detection is a hit where its species is annotated, and a false alarm where that is known to be absent."""

    ranks = gates_precision = True

    def __init__(self, tasks: TaskSet, run: Run, deployment: Deployment) -> None:
        super().__init__(tasks, run)
        self._deployment = deployment

    @classmethod
    def configured(
        cls, tasks: TaskSet, run: Run, suite: SuiteConfig, model: ModelConfig, workspace: Workspace
    ) -> Grading:
        cut_offs, listed = (getattr(model, key, None) for key in ("min_confidence", "species_list"))
        cut_offs = workspace.path(cut_offs) if isinstance(cut_offs, str) else cut_offs
        return cls(tasks, run, Deployment(cut_offs, workspace.path(listed) if listed else None))

    @classmethod
    def tasks_of(cls, dataset: Dataset, config: SuiteConfig) -> TaskSet:
        return grid.segmented_tasks(dataset, config)

    @property
    def case(self) -> str:
        return "segment" if self.tasks.modality == "audio" else self.noun

    def check(self) -> None:
        self._deployment.described()

    def deployment(self) -> Row:
        return self._deployment.described()

    def settings(self, stage: str) -> object:
        return [self.deployment(), self._deployment.was_fitted_on(self.tasks)] if stage == "scores" else None

    def files(self, stage: str) -> list[Path]:
        return [self.matrix.path] if stage == "resolutions" else []

    def display(self, name: str | None) -> str:
        return (self.tasks.labels.get(name) or parse_label(name)).display if name else "nothing"

    @cached_property
    def matrix(self) -> SegmentScores:
        return SegmentScores(self.tasks, self.run)

    def resolve(self, replies: Replies, online: bool) -> list[Row]:
        self.matrix.build(replies)
        read = {"parse_status": ANSWERED, "parse_method": "windows"}
        return [{"task_id": task.task_id, **read} for task in self.tasks.tasks]

    def score(self, replies: Replies, resolutions: list[Row]) -> Scores:
        matrix = self.matrix
        cut_offs, reported = self._cut_offs, self.reported()
        found = matrix.detections({name: cut_offs[name] for name in reported})
        rows: list[Row] = []
        detections: list[Row] = []
        for task in self.tasks.tasks:
            judged = list(self._detection_rows(task, found.get(task.task_id, {})))
            wrong = {row["start_s"] for row in judged if row["in_set"] and row["outcome"] in ("miss", "false_alarm")}
            heard = {
                name: grid.as_ranges(frozenset(scores)) for name, scores in sorted(found.get(task.task_id, {}).items())
            }
            right = grid.of(task).count - len(wrong)
            rows.append(
                {"task_id": task.task_id, "truth": task.truth, "correct": not wrong, "heard": heard, "right": right}
            )
            detections += judged
        seen = Counter((row["species"], row["outcome"]) for row in detections)
        by_class = {name: Counts(*(seen[name, each] for each in ("hit", "false_alarm", "miss"))) for name, _ in seen}
        counts, everything = totals({"all": by_class}), pooled(by_class.values())
        seconds = sum(grid.of(task).span(grid.of(task).count - 1)[1] for task in self.tasks.tasks)
        hours = seconds / 3600 if self.tasks.modality == "audio" else None
        species = [
            {
                **species_row(self.tasks, name, each),
                **self._ranked(name, name in reported),
                "false_alarms_per_hour": hours and each.false_positives / hours,
                "min_confidence": cut_offs.get(name),
            }
            for name, each in counts.items()
        ]
        right, total = sum(row["right"] for row in rows), sum(grid.of(task).count for task in self.tasks.tasks)
        fitted = "These cut-offs were fitted on recordings of this set, which flatters the model."
        notes = [fitted] * self._deployment.was_fitted_on(self.tasks) + self._cut_too_high()
        summary = {
            **run_facts(self.run, self.tasks, replies, counts, right, total),
            "chance": None,
            "answered": len(rows),
            "recordings": len(rows),
            "hours": hours,
            "min_confidence": str(self.deployment()["min_confidence"]),
            "overall_precision": float(everything.precision),
            "overall_recall": float(everything.recall),
            "false_alarms_per_hour": hours and everything.false_positives / hours,
            "mean_average_precision": mean_of(species, "average_precision"),
            "class_balance": {name: each.sample_count for name, each in counts.items()},
            "notes": " ".join(notes) or None,
        }
        return Scores(rows, species, summary, detections)

    @cached_property
    def _cut_offs(self) -> dict[str, float]:
        known = [key for label in self.tasks.labels.values() for key in keys_of(label)]
        is_open = self.matrix.classes.get("has_other_classes")
        return dict(zip(self.matrix.names, self._deployment.cut_offs(self.matrix.keys, None if is_open else known)))

    def caveats(self) -> list[str]:
        return [*super().caveats(), *self._cut_too_high()]

    def _cut_too_high(self) -> list[str]:
        """Warns if the model's result files seem to lack scores that the cut-offs would count."""
        if not (kept := self.matrix.classes.get("lowest_score")):
            return []
        needed = min(self._cut_offs.values())
        warning = (
            f"The results of {self.run.settings()['model_id']} have no score under {kept:g}, so they seem to have been "
            f"cut off above the cut-off of {needed:g}, and detections may be missing. Export them with a lower one."
        )
        return [warning] if kept > needed else []

    def reported(self) -> set[str]:
        """Returns the classes that the model may report, and that the suite judges."""
        matrix = self.matrix
        ignored, annotated = (
            {key for label in labels for key in keys_of(label)} for labels in (self.tasks.ignored, self.tasks.annotated)
        )
        return {
            name
            for name, keys, allowed in zip(matrix.names, matrix.keys, self._deployment.reports(matrix.keys))
            if allowed and ignored.isdisjoint(keys) and (name in self.tasks.labels or _is_a_species(name))
            if name in self.tasks.labels or not annotated or annotated & keys
        }

    def _ranked(self, name: str, is_reported: bool) -> Row:
        if not is_reported:
            return {"average_precision": None, "curve": None}
        present, absent = self.matrix.sorted_scores(name)
        curve = curves.as_line(curves.curve_of(present, absent))
        return {"average_precision": curves.average_precision(present, absent), "curve": curve}

    def _detection_rows(self, task: Task, found: Mapping[str, Mapping[int, float]]) -> Iterator[Row]:
        segments = grid.of(task)
        span = cache(segments.span)
        for name in sorted({*found, *segments.present}):
            scores, in_set = found.get(name, {}), name in self.tasks.labels
            present, wrong = (
                segments.present.get(name, frozenset()),
                self._false_alarms(segments, name, frozenset(scores)),
            )
            for index in sorted({*scores, *present}):
                start, end = span(index)
                outcome = (
                    ("hit" if index in scores else "miss")
                    if index in present
                    else "false_alarm"
                    if index in wrong
                    else "not_judged"
                )
                score = scores[index] if index in scores else self.matrix.score(task, name, index)
                yield {
                    "task_id": task.task_id,
                    "start_s": start,
                    "end_s": end,
                    "species": name,
                    "score": round(score, 6),
                    "outcome": outcome,
                    "in_set": in_set,
                }

    def _false_alarms(self, segments: Segments, name: str, reported: frozenset[int]) -> frozenset[int]:
        if (segments.unjudged or segments.only) and not segments.rules_out(self.matrix.keys_of(name)):
            return frozenset()
        return reported.difference(segments.unsure, segments.present.get(name, ()))

    def confusion(self, scores: list[Row]) -> list[Row]:
        return []

    def answers(self, scores: list[Row]) -> Answers:
        return {row["task_id"]: row["heard"] for row in scores}

    def tally(self, answers: Answers) -> Tally:
        units: dict[str, dict[str, Counts]] = defaultdict(dict)
        for task, heard in ((self.tasks.by_id[id], heard) for id, heard in answers.items()):
            unit, segments = units[task.unit], grid.of(task)
            for name in {*heard, *segments.present}:
                reported, present = grid.from_ranges(heard.get(name, "")), segments.present.get(name, ())
                hits = len(reported.intersection(present))
                wrong = len(self._false_alarms(segments, name, reported)) if hits < len(reported) else 0
                counts = Counts(hits, wrong, len(present) - hits)
                unit[name] = pooled([unit[name], counts]) if name in unit else counts
        return units

    def flips(self, before: Answers, after: Answers) -> list[Flip]:
        flips = []
        for id in sorted(after):
            segments, changed = grid.of(self.tasks.by_id[id]), []
            for name in {name for name, _ in before[id].items() ^ after[id].items()}:
                old, new = (grid.from_ranges(run[id].get(name, "")) for run in (before, after))
                present = segments.present.get(name, frozenset())
                judged = (old ^ new) & present | self._false_alarms(segments, name, old ^ new)
                changed += [
                    (index, name, [name if index in each else None for each in (present, old, new)]) for index in judged
                ]
            flips += [
                Flip(id, truth, was, now, segments.span(index) if self.case == "segment" else None)
                for index, _, (truth, was, now) in sorted(changed)
            ]
        return flips

    def own_names(self, scores: list[Row]) -> dict[str, str]:
        pairs = zip(self.matrix.classes["own_labels"], self.matrix.classes["classes"])
        return {own: name for own, name in pairs if name in self.tasks.labels}

    def exactly_right(self, answers: Answers) -> tuple[int, int]:
        grids = {id: grid.of(self.tasks.by_id[id]) for id in answers}
        truth = {id: {name: grid.as_ranges(at) for name, at in each.present.items()} for id, each in grids.items()}
        wrong = {flip.place for flip in self.flips(truth, answers) if (flip.truth or flip.after) in self.tasks.labels}
        total = sum(each.count for each in grids.values())
        return total - len(wrong), total

    def outside(self, scores: list[Row]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for row in (row for row in scores if row["task_id"] in self.tasks.by_id):
            segments = grid.of(self.tasks.by_id[row["task_id"]])
            for name in row["heard"].keys() - self.tasks.labels.keys():
                if wrong := self._false_alarms(segments, name, grid.from_ranges(row["heard"][name])):
                    found[self.display(name)] += [row["task_id"]] * len(wrong)
        return dict(sorted(found.items(), key=lambda entry: (-len(entry[1]), entry[0])))

    def evidence(self, scores: Scores) -> dict[str, str]:
        return {
            row["species"]: f"{row['average_precision']:.4f} {row['min_confidence']:g} {row['curve']}"
            for row in scores.species
            if row["curve"]
        }

    def explain(self, baseline: AnswerSheet, candidate: AnswerSheet, comparison: Comparison) -> dict[str, Row]:
        before, after, lowest = baseline.evidence, candidate.evidence, self.run.ranking().get("lowest_score", 0)
        return {
            change.species: diagnose(
                change, comparison.policy, before.get(change.species), after.get(change.species), lowest
            )
            for change in comparison.having(*PAST_THRESHOLD)
        }

    def remarks(self, baseline: AnswerSheet, candidate: AnswerSheet, comparison: Comparison) -> list[str]:
        few = f"With only {plural(comparison.units, f'independent {self.noun}')}, this set can confirm nothing."
        fitted = "Its cut-offs were fitted on this set, which flatters it."
        return [few] * (comparison.units < FEWEST_UNITS) + [fitted] * self._deployment.was_fitted_on(self.tasks)


def _is_a_species(name: str) -> bool:
    """Tells a class that reports something from one such as `blank` or `not_Blue Jay`."""
    return name_key(parse_label(name).name) not in NO_SPECIES and not is_negated(parse_label(name))
