"""What the runner needs of a model."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import Task
from wildlife_assets.runs.bill import Charge


class Stopped(WildlifeError):
    """A call ended for a reason that is no fault of the model: a bad key, no quota, or the run's own stop."""


@dataclass(frozen=True)
class Answer:
    """An answer is the outcome of asking one task."""

    fields: Row
    """The model's part of a row of predictions.jsonl."""
    denial: str | None = None
    """Set for a failure that may concern this task or the whole account: the message if it proves the latter."""
    attachment: bytes | None = None
    """An answer too large for a row. The run keeps it as a file, and the row's reply is its SHA-256."""


class Model(Protocol):
    """A model answers tasks, and states the settings that identify its run."""

    id: str
    paid: bool
    priced: bool
    """Whether its calls report a cost, so that a cap can hold."""
    settings: Row
    """Stored as the run's adapter_config; the run's identity is taken from it."""
    retry_settings: Row

    def workers(self, requested: int) -> int: ...

    def in_order(self, tasks: Sequence[Task]) -> Sequence[Task]: ...

    def session(self) -> AbstractContextManager[object]:
        """Checks credentials or loads weights, and releases them afterwards."""

    def ask(self, task: Task, stop: threading.Event) -> Answer:
        """Answers one task. It is called from many threads, within a session."""


class Meter(Protocol):
    """A meter is told of each attempt at a paid call, and keeps it within the cap."""

    def begin(self, if_lost: Charge) -> bool:
        """Waits until an attempt may be sent, or returns False. `if_lost` counts if no more is heard of it."""

    def failed(self, charge: Charge) -> None: ...

    def replied(self, charge: Charge) -> None: ...


@runtime_checkable
class PaidModel(Protocol):
    """A paid model reports its attempts to a meter. Its `ask` is for a call outside any run."""

    def ask_metered(self, task: Task, stop: threading.Event, meter: Meter | None) -> Answer: ...


@runtime_checkable
class Ranker(Protocol):
    """A ranker is a model that scores every class, not only its answer."""

    def ranking(self) -> Row: ...

    @property
    def has_one_answer(self) -> bool: ...


def revision(number: int) -> Row:
    """Returns a method revision as a model's setting. The first is left out, so that its runs keep their identity."""
    return {"method_revision": number} if number > 1 else {}
