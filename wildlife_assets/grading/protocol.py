"""This module defines what a way of grading must do. `stages/catalog.py` lists the ways that there are."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wildlife_assets.config.model import ModelConfig
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.runs.baseline import Answers, AnswerSheet
from wildlife_assets.runs.run import Replies, Run
from wildlife_assets.stats.comparison import Comparison
from wildlife_assets.stats.metrics import Tally
from wildlife_assets.suites.dataset import Dataset
from wildlife_assets.taxonomy.keys import name_key, parse_label
from wildlife_assets.taxonomy.names import LabelIndex


@dataclass(frozen=True)
class Scores:
    """A graded run is the rows of the tables `scores`, `species_metrics` and `run_summaries`."""

    rows: list[Row]
    species: list[Row]
    summary: Row
    detections: Sequence[Row] = ()
    """Written as a table of its own, and not read back by the gate."""


@dataclass(frozen=True)
class Flip:
    """A flip is a case that two runs answered differently. Reports show flips as the evidence behind a fall."""

    task_id: str
    truth: str | None
    before: str | None
    after: str | None
    span: tuple[float, float] | None = None
    """The seconds of the recording that it concerns, unless that is all of it."""

    @property
    def place(self) -> str:
        return f"{self.task_id} at {self.span[0]:g}-{self.span[1]:g} s" if self.span else self.task_id

    @property
    def broke(self) -> bool:
        return self.before == self.truth

    @property
    def fixed(self) -> bool:
        return self.after == self.truth


class Grading(ABC):
    """A way of grading makes tasks, turns replies into answers, and turns answers into counts.

    An instance grades one run. The metrics, the gate and the noise test see nothing of it but its `tally`.
    """

    heading = "Species"
    """What reports call the things that are counted."""
    ranks = False
    """Whether a classifier's run also keeps the figures that need every score, such as average precision."""
    gates_precision = False
    """Whether a fall in the precision of all answers together blocks too."""

    def __init__(self, tasks: TaskSet, run: Run) -> None:
        self.tasks, self.run = tasks, run

    @classmethod
    def configured(
        cls, tasks: TaskSet, run: Run, suite: SuiteConfig, model: ModelConfig, workspace: Workspace
    ) -> Grading:
        """Makes the grading of a run. Override it to take settings from the configs."""
        return cls(tasks, run)

    @classmethod
    @abstractmethod
    def tasks_of(cls, dataset: Dataset, config: SuiteConfig) -> TaskSet:
        """Samples the dataset, and makes the tasks."""

    @abstractmethod
    def resolve(self, replies: Replies, online: bool) -> list[Row]:
        """Returns the rows of `resolutions`. Unless `online`, nothing may leave the machine."""

    @abstractmethod
    def score(self, replies: Replies, resolutions: list[Row]) -> Scores:
        """Grades the stored resolutions against the truth."""

    @abstractmethod
    def confusion(self, scores: list[Row]) -> list[Row]:
        """Returns the rows of `confusion_matrices`."""

    @abstractmethod
    def answers(self, scores: list[Row]) -> Answers:
        """Returns what the run answered, as a saved baseline keeps it."""

    @abstractmethod
    def tally(self, answers: Answers) -> Tally:
        """Counts true positives, false positives and false negatives for each independent unit and species.

        The answers may be to only some of the tasks.
        """

    @abstractmethod
    def flips(self, before: Answers, after: Answers) -> list[Flip]:
        """Lists the cases that a baseline and a candidate answered differently."""

    @property
    def noun(self) -> str:
        """What reports call one task."""
        return "recording" if self.tasks.modality == "audio" else "photo"

    @property
    def case(self) -> str:
        """What reports call the thing that is right or wrong."""
        return self.noun

    def display(self, name: str | None) -> str:
        return self.tasks.display(name)

    def settings(self, stage: str) -> object:
        """Returns whatever a stage depends on besides the tasks and the rows before it, as JSON."""
        return None

    def files(self, stage: str) -> list[Path]:
        """Lists the files that a stage writes besides its tables."""
        return []

    def check(self) -> None:
        """Fails if grading will lack a key. It is called before any of the model's calls is paid for."""
        return None

    def spent_usd(self) -> float:
        """Returns what grading this run has cost so far. It counts toward the run's cap."""
        return 0.0

    def has_calls_to_repeat(self) -> bool:
        """Tells whether resolving online again could fill a gap that a failed call left."""
        return False

    def own_names(self, scores: list[Row]) -> dict[str, str]:
        """Returns the model's own name for each answer, where other synonyms could match it differently."""
        return {}

    def named_as(self, sheet: AnswerSheet, answers: Answers) -> Counter[tuple[str, str]]:
        """Counts how often each of the model's own names stands for each of the suite's among the answers."""
        return Counter((own, answers[id]) for id, own in sheet.classes.items() if id in answers)

    @property
    def scope(self) -> str | None:
        """A hash of the species that are left out. It is None where saved answers hold only for the very same set."""
        left_out = [
            sorted(name_key(label.name) for label in each) for each in (self.tasks.ignored, self.tasks.annotated)
        ]
        return sha256_json(left_out)[:8] if self.tasks.is_open else None

    def describe(self, task: Task, answer: Any = None) -> Row:
        """Returns what a baseline keeps of a task, in order to know it again in a changed set."""
        more = {"group": task.group, "options": task.options and sha256_json(task.options)[:8]}
        return {"sha256": task.content, "truth": task.truth, **{key: value for key, value in more.items() if value}}

    def carried(self, sheet: AnswerSheet, earlier_id: str, task: Task) -> Any:
        """Returns a saved answer as the answer to a task of today's set. If it is none, the error says why."""
        return sheet.answers[earlier_id]

    def caveats(self) -> list[str]:
        """Returns what every verdict that rests on this run must say of it."""
        return list(self.run.ranking().get("caveats", []))

    def exactly_right(self, answers: Answers) -> tuple[int, int]:
        """Returns how many of the answered cases are right, and how many there are."""
        return sum(self.tasks.by_id[id].truth == answer for id, answer in answers.items()), len(answers)

    def is_constant(self, answers: Answers) -> bool:
        """Tells whether every case has one and the same answer, although their truths differ."""
        return len(set(answers.values())) == 1 < len({self.tasks.by_id[id].truth for id in answers})

    def rematched(self, sheet: AnswerSheet, earlier: Mapping[str, str]) -> dict[str, str]:
        """Matches a model's own labels under today's names and synonyms. `earlier` gives what each stood for then.

        One that matches nothing keeps its meaning, such as by a code, unless that may have rested on a lost synonym.
        """
        tasks, lines = self.tasks, sorted(earlier)
        index, spelled = LabelIndex(tasks.labels.values(), tasks.synonyms), LabelIndex(tasks.labels.values())
        gives_scores = bool({"sha256", "sample_rate"} & {*sheet.facts, *sheet.settings})
        is_stale = gives_scores and sheet.settings.get("synonyms") not in (None, tasks.synonyms_hash)
        found = zip(lines, index.match_all(list(map(parse_label, lines))))
        return {
            line: label.name
            for line, match in found
            if (label := match or (not is_stale and line != earlier[line] and spelled.find(earlier[line])))
        }

    def evidence(self, scores: Scores) -> dict[str, str]:
        """Returns what a baseline must keep of the model's scores, for `remarks` and `explain`."""
        return {}

    def deployment(self) -> Row:
        """Returns the settings of grading that belong to the model, which a baseline keeps as its own."""
        return {}

    def remarks(self, baseline: AnswerSheet, candidate: AnswerSheet, comparison: Comparison) -> list[str]:
        """Returns sentences for the verdict's reason."""
        return []

    def explain(self, baseline: AnswerSheet, candidate: AnswerSheet, comparison: Comparison) -> dict[str, Row]:
        """Returns further columns of `species_changes`, by species."""
        return {}

    def in_todays_names(self, baseline: AnswerSheet) -> Answers:
        """Returns a baseline's answers under the suite's present names."""
        return baseline.answers

    def outside(self, scores: list[Row]) -> dict[str, list[str]]:
        """Returns the answers that are no species of the suite, each with the truths of its tasks."""
        return {}
