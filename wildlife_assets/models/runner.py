"""The one runner, which asks a model its tasks and has each reply journalled as it arrives."""

from __future__ import annotations

import itertools
import shutil
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from wildlife_assets.core.files import Row
from wildlife_assets.core.pool import each
from wildlife_assets.core.predictions import FAILED
from wildlife_assets.core.tasks import Task
from wildlife_assets.models.base import Answer, Meter, Stopped
from wildlife_assets.models.budget import Budget
from wildlife_assets.runs.bill import Charge
from wildlife_assets.runs.ledger import Ledger

_DENIALS_IN_A_ROW = 5
_FAILURES_IN_A_ROW = 50
_ROW_BYTES = 16_000


@dataclass(frozen=True)
class Job:
    """A job says whom a runner asks, where the replies go, and what earlier starts have shown."""

    name: str
    ask: Callable[[Task, threading.Event, Meter], Answer]
    write: Callable[[Task, Row], int]
    """Appends an answer's fields to a journal, and returns the size of the row."""
    sync: Callable[[], None]
    folder: Path
    ledger: Ledger
    failed: Collection[str]
    """The tasks that are asked again because their call failed."""
    suspect: Collection[str]
    """The tasks that were denied when an earlier start stopped."""
    has_answers: bool
    retry_advice: str


@dataclass(frozen=True)
class _Held:
    task: Task
    fields: Row
    reason: str
    tick: int


class _Meter:
    """This meter puts one task's attempts through the budget and into the ledger."""

    def __init__(self, task_id: str, budget: Budget, ledger: Ledger, stop: threading.Event) -> None:
        self._task_id, self._budget, self._ledger, self._stop = task_id, budget, ledger, stop
        self._failed = Charge()

    def begin(self, if_lost: Charge) -> bool:
        if not self._budget.admit(self._stop):
            self._stop.set()
            return False
        self._ledger.note(self._task_id, self._failed + if_lost)
        return True

    def failed(self, charge: Charge) -> None:
        self._failed += charge
        self._budget.charge(charge.fields())
        self._ledger.note(self._task_id, self._failed)

    def replied(self, charge: Charge) -> None:
        self._budget.charge(Charge().fields(charge))


class Runner:
    """A runner asks tasks in parallel. It holds back a failure that may be the account's until a later call works."""

    def __init__(self, job: Job, budget: Budget, *, paid: bool = True) -> None:
        self._job, self._budget, self._paid = job, budget, paid
        self._stop, self._lock, self._ticks = threading.Event(), threading.Lock(), itertools.count()
        self._held: list[_Held] = []
        self._denials = self._failures = self._replies = 0
        self._workers, self._largest_row = 1, _ROW_BYTES
        self.written = 0
        self.stop_reason: str | None = None
        self.denied: list[str] = []

    def ask_all(self, todo: Sequence[Task], workers: int) -> None:
        self._workers = workers
        ordered = sorted(todo, key=lambda task: task.task_id in self._job.suspect)
        try:
            each(f"Asking {self._job.name}", ordered, self._ask, workers, self._stop)
            if self._held and not self._replies:
                self._halt(self._held[-1].reason)
        finally:
            with self._lock:
                held, self._held = self._held, []
                for entry in held:
                    if self._stop.is_set():
                        self.denied.append(entry.task.task_id)
                    else:
                        self._write(entry.task, entry.fields)
                        self._account_for([entry.task])
            self._job.sync()
            self._job.ledger.settle()

    def _disk_is_full(self) -> bool:
        """Tells whether the replies in flight might find no room. Some network file systems report no size at all."""
        disk = shutil.disk_usage(self._job.folder)
        return disk.total > 0 and disk.free < 2 * self._workers * self._largest_row

    def _ask(self, task: Task) -> None:
        job = self._job
        if self._paid and self._disk_is_full():
            self._halt(f"The disk of {job.folder} is full, so no more calls are made. Free space and run again.")
            return
        started = next(self._ticks)
        try:
            answer = job.ask(task, self._stop, _Meter(task.task_id, self._budget, job.ledger, self._stop))
            with self._lock:
                written = self._record(task, answer, started)
            self._account_for(written)
            if self._budget.blind:
                self._halt(self._why_blind(answer.fields))
            if self._paid:  # outside the lock, so that the workers share one wait for the disk
                job.sync()
        except Stopped as stopped:
            self._halt(str(stopped))
        finally:
            self._budget.release()

    def _why_blind(self, last: Row) -> str:
        if last["status"] == FAILED:
            return (
                f"The calls to {self._job.name} may be billed, but fail before they report a cost ({last['error']}), "
                f"so no cap can be kept. Mend the cause or raise `timeout_s`, then {self._job.retry_advice}."
            )
        return f"{self._job.name} reports no token usage or charge, so no cap can be kept. Run without one."

    def _record(self, task: Task, answer: Answer, started: int) -> list[Task]:
        """Writes an answer or holds it back, and returns the tasks whose rows were written."""
        if answer.denial and not self._is_about_the_task(task):
            self._held.append(_Held(task, answer.fields, answer.denial, next(self._ticks)))
            self._denials += 1
            if self._denials >= _DENIALS_IN_A_ROW:
                self._halt(answer.denial)
            return []
        self._write(task, answer.fields)
        if answer.fields["status"] != FAILED:
            self._replies += 1
            self._denials = self._failures = 0
            return [task, *self._write_held(started)]
        if task.task_id not in self._job.failed:
            self._count_failure(answer.fields)
        return [task]

    def _is_about_the_task(self, task: Task) -> bool:
        """Tells whether a task was denied before while others succeed. Its denial is recorded, so the run can end."""
        job = self._job
        denied_before = task.task_id in job.suspect or task.task_id in job.failed
        return denied_before and bool(self._replies or job.has_answers)

    def _write_held(self, started: int) -> list[Task]:
        """Writes the denials that came before a call that worked, since they were not the account's."""
        cleared = [entry for entry in self._held if entry.tick < started]
        self._held = [entry for entry in self._held if entry.tick > started]
        for entry in cleared:
            self._write(entry.task, entry.fields)
        return [entry.task for entry in cleared]

    def _count_failure(self, fields: Row) -> None:
        self._failures += 1
        if self._failures >= _FAILURES_IN_A_ROW:
            self._halt(
                f"{self._failures} calls to {self._job.name} failed in a row, the last with: {fields['error']}. "
                f"Mend the cause{'' if fields.get('is_final') else ' or wait for the provider'}, "
                f"then {self._job.retry_advice}."
            )

    def _write(self, task: Task, fields: Row) -> None:
        self._largest_row = max(self._largest_row, self._job.write(task, fields))
        self.written += 1

    def _account_for(self, written: list[Task]) -> None:
        """Clears tasks from the ledger, since their rows now hold what they cost."""
        for task in written if self._paid else ():
            self._job.ledger.note(task.task_id, Charge())

    def _halt(self, reason: str) -> None:
        if not self._stop.is_set():
            self.stop_reason = reason
            self._stop.set()
