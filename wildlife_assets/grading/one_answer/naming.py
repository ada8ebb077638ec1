"""Grades `task: naming`, in which a model names the species freely."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.files import Row
from wildlife_assets.core.labels import Taxon
from wildlife_assets.core.predictions import Prediction
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.animals import Animals, Case, count_animals
from wildlife_assets.grading.one_answer.base import OneAnswer, SavedSpecies
from wildlife_assets.grading.one_answer.levels import Graded, Resolved, higher_ranks
from wildlife_assets.grading.protocol import Answered, Scores
from wildlife_assets.grading.replies import json_parser
from wildlife_assets.grading.replies.reading import Reading
from wildlife_assets.grading.saved import SavedAnswers
from wildlife_assets.runs.baseline import Answers
from wildlife_assets.runs.run import Replies
from wildlife_assets.stats.metrics import Counts
from wildlife_assets.suites import prompts
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.suites.experiment import reworded
from wildlife_assets.suites.tasks import Sample, hashed_name
from wildlife_assets.taxonomy.ebird import EBird, load_ebird
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex


class Naming(OneAnswer):
    """A name is matched to the suite's own labels first, and then to eBird where the dataset has that table."""

    ranks = True
    reads_saved: type[SavedAnswers] = SavedSpecies

    @classmethod
    def tasks_of(cls, dataset: Dataset, config: SuiteConfig) -> TaskSet:
        sample = Sample(dataset, config)
        tasks = [sample.task(item, *cls._prompts(item)) for item in sample.items]
        frozen = sample.freeze(tasks, 1 / len(sample.classes), lambda task: hashed_name(task.truth))
        has_own_prompts = (config.prompt, config.system_prompt) != (None, None)
        return frozen if has_own_prompts else reworded(frozen, *cls._fitted_prompts(frozen))

    @staticmethod
    def _fitted_prompts(tasks: TaskSet) -> tuple[str | None, str | None]:
        """Returns the system prompt and the question that suit a set, each None where the hashed one does."""
        return None, None if tasks.taxonomy else prompts.ANY_NAMING  # eBird's taxonomy has only birds

    @staticmethod
    def _prompts(item: Item) -> tuple[str, str]:
        return prompts.JSON_ONLY, prompts.BIRD_NAMING

    def parse(self, task: Task, reply: str) -> Reading:
        return json_parser.parse_names(reply)

    def resolve(self, replies: Replies, online: bool) -> list[Row]:
        return self._rows(self._each(replies, self.read), self._lineages)

    def _rows(self, answers: list[Resolved], lineages: Mapping[str, Taxon]) -> list[Row]:
        return [(a if a.task.lineage else replace(a, truth=lineages.get(a.task.truth))).row() for a in answers]

    def read(self, task: Task, prediction: Prediction) -> Resolved:
        resolved = super().read(task, prediction)
        reading = resolved.reading
        if prediction.is_label:
            return replace(resolved, taxon=self._look_up(reading.name)) if self._ebird else resolved
        return self._named(resolved) if reading.answered else resolved

    def _named(self, resolved: Resolved) -> Resolved:
        """Finds the one taxon that a reply's names mean. Names of several taxa make the reply invalid."""
        task, prediction, reading = resolved.task, resolved.prediction, resolved.reading
        # "And" joins the colours of one name, or else two names.
        names = [part for name in reading.names for part in ([name] if self._look_up(name) else name.split(" and "))]
        found = {name: taxon for name in names if (taxon := self._look_up(name))}
        if reading.method == "plain" and found.keys() != set(names):
            return Resolved(task, prediction, Reading("invalid", json_parser.NO_ANSWER))
        if _disagree(list(found.values())):
            return Resolved(task, prediction, replace(reading, status="invalid", method=json_parser.SEVERAL_ANSWERS))
        name = min(found, key=lambda name: (not found[name].species_id, not found[name].genus_id), default=reading.name)
        return Resolved(task, prediction, reading, name, found.get(name))

    def _look_up(self, name: str) -> Taxon | None:
        if label := self._index.find(name):
            return self._lineages[label.name]
        return self._ebird.resolve(name) if self._ebird else None

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.tasks.labels.values(), self.tasks.synonyms)

    @cached_property
    def _ebird(self) -> EBird | None:
        return load_ebird(self.tasks.taxonomy) if self.tasks.taxonomy else None

    @cached_property
    def _lineages(self) -> dict[str, Taxon]:
        bare = {name: Taxon(name, name, "species", name, None, None) for name in self.tasks.labels}
        return {**bare, **{task.truth: task.lineage for task in self.tasks.tasks if task.lineage}}

    def _is_false_alarm(self, answer: str, truth: str) -> bool:
        return not (answer in self.tasks.labels and self.lineages.excuses(answer, truth))

    def animals(self, *runs: Answers) -> list[Animals]:
        names = {name for run in runs for name in run.values() if name}
        if self.tasks.modality != "image" and not any(map(self.lineages.is_roll_up, names)):
            return []
        return [count_animals([self._case(*each) for each in run.items()], self.lineages) for run in runs]

    def _case(self, id: str, answer: str | None) -> Case:
        task, is_photo = self.tasks.by_id[id], self.tasks.modality == "image"
        are_blank = (is_photo and self.lineages.kind(name or "") == "blank" for name in (task.truth, answer))
        return Case(task, frozenset([task.truth]), frozenset([answer] if answer else ()), *are_blank)

    def _figures(self, graded: list[Graded], counts: Mapping[str, Counts]) -> Row:
        return higher_ranks(graded) if self.tasks.taxonomy else {}

    def answered(self, scores: Scores) -> Answered:
        evidence = {row["task_id"]: f"{row['own_score']:.6g}" for row in scores.rows if row["own_score"] is not None}
        return replace(super().answered(scores), own_names=self._own_names(scores.rows), evidence=evidence)

    def _own_names(self, scores: list[Row]) -> dict[str, str]:
        unreviewed = (row for row in scores if not row["review_decision"])
        return {row["task_id"]: name for row in unreviewed if (name := row["own_label"] or row["answer"])}

    def outside(self, scores: list[Row]) -> dict[str, list[str]]:
        found = defaultdict(list)
        for row in scores:
            if row["predicted"] and row["predicted"] not in self.tasks.labels:
                found[parse_label(row["own_label"]).display if row["own_label"] else row["predicted"]].append(
                    row["truth"]
                )
        return dict(sorted(found.items(), key=lambda entry: (-len(entry[1]), entry[0])))


def _disagree(taxa: list[Taxon]) -> bool:
    ranks = ("species_id", "genus_id", "family_id")
    return any(len({getattr(taxon, rank) for taxon in taxa} - {None}) > 1 for rank in ranks)
