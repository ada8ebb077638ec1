"""What a way of grading must do, and the capabilities that it may add. `stages/catalog.py` lists the ways."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from wildlife_assets.config.model import ModelConfig
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.grading.animals import Animals
from wildlife_assets.grading.lineages import Lineages
from wildlife_assets.grading.saved import SavedAnswers
from wildlife_assets.runs.baseline import Answers, AnswerSheet
from wildlife_assets.runs.run import Replies, Run
from wildlife_assets.stats.metrics import Tally
from wildlife_assets.suites.dataset import Dataset

Reported = Mapping[str, Sequence[tuple[str, Sequence[int]]]]
"""By a model's own class, each task in which it was reported, with the segments."""


@dataclass(frozen=True)
class Scores:
    """A graded run: the rows of the tables `scores`, `species_metrics` and `run_summaries`."""

    rows: list[Row]
    species: list[Row]
    summary: Row
    detections: Sequence[Row] = ()
    """Written as a table of its own, and not read back by the gate."""


@dataclass(frozen=True)
class Answered:
    """What a baseline keeps of a run."""

    answers: Answers
    own_names: Mapping[str, str] = field(default_factory=dict)
    """The model's own names for its answers, which other synonyms could match differently."""
    evidence: Mapping[str, str] = field(default_factory=dict)
    """As much of the model's scores as it takes to explain a verdict."""


@dataclass(frozen=True)
class Flip:
    """A case that two runs answered differently. Reports show flips as the evidence behind a fall."""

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

    An instance grades one run. The metrics and the noise test see nothing of it but its `tally`.
    """

    heading = "Species"
    """What reports call the things that are counted."""
    ranks = False
    """Whether a classifier's run also keeps the figures that need every score, such as average precision."""
    reads_saved: type[SavedAnswers] = SavedAnswers
    """How a baseline's answers are read on a set that may have changed since."""

    def __init__(self, tasks: TaskSet, run: Run) -> None:
        self.tasks, self.run = tasks, run
        self.saved = self.reads_saved(tasks)
        self.noun = "recording" if tasks.modality == "audio" else "sequence" if tasks.per_sequence else "photo"
        """What reports call one task."""
        self.case = self.noun
        """What reports call the thing that is right or wrong, which may be a part of a task."""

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
        """Reads the replies, and returns the rows of `resolutions`. Unless `online`, nothing may leave the machine."""

    @abstractmethod
    def score(self, replies: Replies, resolutions: list[Row]) -> Scores:
        """Grades the stored resolutions against the truth."""

    @abstractmethod
    def answered(self, scores: Scores) -> Answered:
        """Takes the answers out of the stored scores."""

    @abstractmethod
    def tally(self, answers: Answers) -> Tally:
        """Counts true positives, false positives and false negatives for each independent unit and species.

        The answers may be to only some of the tasks.
        """

    @abstractmethod
    def flips(self, before: Answers, after: Answers) -> list[Flip]:
        """Lists the cases that a baseline and a candidate answered differently."""

    @abstractmethod
    def exactly_right(self, answers: Answers) -> tuple[int, int]:
        """Returns how many of the answered cases are right, and how many there are."""

    def animals(self, *runs: Answers) -> list[Animals]:
        """Counts each run's blanks and its answers above the species. It is empty where those cannot occur."""
        return []

    @cached_property
    def lineages(self) -> Lineages:
        return Lineages(self.tasks, self.run.ranking().get("taxa", {}))

    def beside(self, baseline: AnswerSheet) -> Grading:
        """Returns this grading with the baseline's lineages too, so that both runs' roll-ups are judged alike."""
        both = copy(self)
        both.lineages = Lineages(self.tasks, {**baseline.facts.get("taxa", {}), **self.run.ranking().get("taxa", {})})
        return both

    def confusion(self, scores: list[Row]) -> list[Row]:
        """Returns the rows of `confusion_matrices`, where a wrong answer stands in for the right one."""
        return []

    def outside(self, scores: list[Row]) -> dict[str, list[str]]:
        """Returns the answers that are no species of the suite, each with the truths of its tasks."""
        return {}

    def settings(self, stage: str) -> object:
        """Returns whatever a stage depends on besides the tasks and the rows before it, as JSON."""
        return None

    def files(self, stage: str) -> list[Path]:
        """Lists the files that a stage writes besides its tables."""
        return []


class Detects(Grading):
    """The capability to judge every class that a model reports at a cut-off, segment by segment.

    Such a grading takes timed labels and models that give scores. The gate also judges its overall precision.
    """

    ranks = True

    @abstractmethod
    def deployment(self) -> Row:
        """Returns the model's cut-off and species list, as a baseline keeps them. It fails if they cannot be read."""

    @abstractmethod
    def deployment_files(self) -> Row:
        """Returns, for those settings that come from files, each file's name and its lines, as a sheet's facts."""

    @abstractmethod
    def reported(self) -> set[str]:
        """Returns the classes that the model may report, and that the suite judges."""

    @abstractmethod
    def was_fitted_here(self) -> bool:
        """Tells whether the model's cut-offs were fitted on recordings of this set."""

    @abstractmethod
    def caveats(self) -> list[str]:
        """Returns what every verdict that rests on this run must say of its scores."""


class Unlabelled(Detects):
    """The capability to compare detections that have no truth. The gate asks a person about a few of them."""

    @abstractmethod
    def segments_reported(self, answers: Answers) -> Reported:
        """Lists where each class was reported."""


class PaysToGrade(Grading):
    """The capability to read replies with the paid help of another model."""

    @abstractmethod
    def check_credentials(self) -> None:
        """Fails if a key is missing. It is called before any of the graded model's calls is paid for."""

    @abstractmethod
    def spent_usd(self) -> float:
        """Returns what grading this run has cost so far. It counts toward the run's cap."""

    @abstractmethod
    def has_calls_to_repeat(self) -> bool:
        """Tells whether resolving online again could fill a gap that a failed call left."""


def grading_cost(grading: Grading) -> float:
    return grading.spent_usd() if isinstance(grading, PaysToGrade) else 0.0
