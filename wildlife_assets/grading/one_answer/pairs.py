"""Grades `task: pairs`, in which a model says whether two recordings are of one class."""

from __future__ import annotations

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.one_answer.base import OneAnswer
from wildlife_assets.grading.replies.json_parser import parse_class
from wildlife_assets.grading.replies.reading import Reading
from wildlife_assets.runs.run import Run
from wildlife_assets.suites import prompts, sampling
from wildlife_assets.suites.dataset import Dataset
from wildlife_assets.suites.tasks import Sample

_SEED = 2026
_OPTIONS = ("same", "different")


class Pairs(OneAnswer):
    """Half of the pairs are alike, and half are not."""

    heading = "Class"

    def __init__(self, tasks: TaskSet, run: Run) -> None:
        super().__init__(tasks, run)
        self.noun = self.case = "pair"

    @classmethod
    def tasks_of(cls, dataset: Dataset, config: SuiteConfig) -> TaskSet:
        sample = Sample(dataset, config, at_once=2)
        items = sample.items
        same, different = sampling.pairs(items, _SEED if config.seed is None else config.seed, max(1, len(items) // 2))
        if not same or not different:
            lacking = f"of the same {dataset.attribute}" if not same else f"that differ in {dataset.attribute}"
            raise WildlifeError(
                f"The sample of {dataset.source} ({plural(len(items), 'recording')}) has no two recordings {lacking} "
                "that may be paired, so one class of pairs is empty. Add recordings, or raise `limit` or `per_species`."
            )
        prompt = prompts.pair(dataset.attribute)
        tasks = [
            Task(f"{one.id} + {other.id}", (one.media(), other.media()), truth, prompts.JSON_ONLY, prompt, _OPTIONS)
            for both in zip(same, different)
            for (one, other), truth in zip(both, _OPTIONS)
        ]
        return sample.freeze(tasks, 1 / 2)

    def parse(self, task: Task, reply: str) -> Reading:
        return parse_class(reply, {"answer", "same", "samespecies", "alike"}, "pairs", set(_OPTIONS))
