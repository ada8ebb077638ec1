"""Grades the tasks `worrying` and `type`, which ask about one cough."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.one_answer.base import OneAnswer
from wildlife_assets.grading.one_answer.levels import Graded
from wildlife_assets.grading.replies.json_parser import parse_class
from wildlife_assets.grading.replies.reading import Reading
from wildlife_assets.stats.metrics import NOTHING, Counts
from wildlife_assets.suites import prompts
from wildlife_assets.suites.dataset import Dataset
from wildlife_assets.suites.tasks import Sample


class _Cough(OneAnswer):
    """The coughs of one person count as one unit in the noise test."""

    heading = "Class"

    @classmethod
    def tasks_of(cls, dataset: Dataset, config: SuiteConfig) -> TaskSet:
        sample = Sample(dataset, config)
        options = sample.classes if config.options else []
        items = [replace(item, group=item.group or item.person) for item in sample.items]
        tasks = [sample.task(item, prompts.JSON_ONLY, cls._prompt(options), options) for item in items]
        return sample.freeze(tasks, 1 / len(sample.classes))

    @staticmethod
    @abstractmethod
    def _prompt(options: Sequence[str]) -> str: ...


class Worrying(_Cough):
    """The answer is yes or no. The summary adds the precision, recall and F1 of finding the worrying coughs."""

    @staticmethod
    def _prompt(options: Sequence[str]) -> str:
        return prompts.worrying()

    def parse(self, task: Task, reply: str) -> Reading:
        return parse_class(reply, {"answer", "worrying"}, "worrying", set(task.options))

    def _figures(self, graded: list[Graded], counts: Mapping[str, Counts]) -> Row:
        return {name: float(getattr(counts.get("yes", NOTHING), name)) for name in ("precision", "recall", "f1")}


class CoughType(_Cough):
    """The answer is a type of cough. Without options, a type that the dataset lacks is a wrong answer."""

    _prompt = staticmethod(prompts.cough_type)

    def parse(self, task: Task, reply: str) -> Reading:
        keys = {"answer", "type", "coughtype"}
        return parse_class(reply, keys, "type", set(self.tasks.labels), is_open=not task.options)
