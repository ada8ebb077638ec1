"""This module is the one runner, which asks a model its tasks and journals each reply as it arrives."""

from __future__ import annotations

import itertools
import shutil
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from wildlife_assets.core.files import Row, write_atomic
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.pool import each
from wildlife_assets.core.records import ANSWERED, FAILED, Task, TaskSet, cost_of
from wildlife_assets.models.base import Answer, Model, Stopped
from wildlife_assets.runs.run import Replies, Run, row_heading
from wildlife_assets.stages.budget import Budget

_DENIALS_IN_A_ROW = 5
_FAILURES_IN_A_ROW = 50
_ROW_BYTES = 16_000


@dataclass(frozen=True)
class _Held:
    row: Row
    reason: str
    tick: int


class Runner:
    """A runner asks tasks in parallel. It holds back a failure that may be the account's until a later call works."""

    def __init__(
        self, run: Run, tasks: TaskSet, model: Model, budget: Budget, before: Replies, suspect: set[str]
    ) -> None:
        """Prepares one start.

        `before` has the run's rows so far; `suspect` tasks were denied when it stopped earlier.
        """
        self._run, self._tasks, self._model, self._budget = run, tasks, model, budget
        self._retried, self._suspect = before.by_task, suspect
        self._answered_before = any(prediction.status != FAILED for prediction in before.by_task.values())
        self._stop, self._lock, self._ticks = threading.Event(), threading.Lock(), itertools.count()
        self._held: list[_Held] = []
        self._denials = self._failures = self._replies = 0
        self._workers, self._largest_row = 1, _ROW_BYTES
        self.written = 0
        self.stop_reason: str | None = None
        self.denied: list[str] = []

    def ask_all(self, todo: Sequence[Task], workers: int) -> None:
        self._workers = workers
        ordered = sorted(self._model.in_order(todo), key=lambda task: task.task_id in self._suspect)
        try:
            each(f"Asking {self._model.id}", ordered, self._ask, workers, self._stop)
            if self._held and not self._replies:
                self._halt(self._held[-1].reason)
        finally:
            with self._lock:
                held, self._held = self._held, []
                for entry in held:
                    if self._stop.is_set():
                        self.denied.append(entry.row["task_id"])
                        self._keep_cost(entry.row["task_id"], cost_of(entry.row))
                    else:
                        self._write(entry.row)
            self._sync()

    def _sync(self) -> None:
        for journal in (self._run.journal, self._run.retries) if self._retried else (self._run.journal,):
            journal.sync()

    def _disk_is_full(self) -> bool:
        """Tells whether the replies in flight might find no room. Some network file systems report no size at all."""
        disk = shutil.disk_usage(self._run.folder)
        return disk.total > 0 and disk.free < 2 * self._workers * self._largest_row

    def _ask(self, task: Task) -> None:
        if self._model.paid and self._disk_is_full():
            self._halt(f"The disk of {self._run.folder} is full, so no more calls are made. Free space and run again.")
            return
        if self._model.paid and not self._budget.admit(self._stop):
            self._stop.set()
            return
        started = next(self._ticks)
        cost, status, metered = 0.0, FAILED, False
        try:
            answer = self._model.ask(task, self._stop)
            if answer.attachment:
                write_atomic(self._run.attachment(sha256(answer.attachment)), answer.attachment)
            cost, status = cost_of(answer.fields), answer.fields["status"]
            metered = status != FAILED and (cost > 0 or answer.fields["provider"].get("cost_source") == "provider")
            with self._lock:
                self._record(task, answer, started)
            if self._model.paid:  # outside the lock, so that the workers share one wait for the disk
                self._sync()
        except Stopped as stopped:
            cost = stopped.billed_usd
            self._keep_cost(task.task_id, cost)
            self._halt(str(stopped))
        finally:
            if self._model.paid:
                self._budget.release(
                    cost, answered=status == ANSWERED, metered=metered, billed=status in ("truncated", "empty")
                )
        if self._budget.blind:
            self._halt(f"{self._model.id} reports no token usage or charge, so no cap can be kept. Run without one.")

    def _record(self, task: Task, answer: Answer, started: int) -> None:
        row = {**answer.fields, **row_heading(task, self._tasks, self._model.id)}
        # Denied before, in a run that has answers: the task is the cause, or it would wedge the run for good.
        denied_before = task.task_id in self._suspect or task.task_id in self._retried
        if answer.denial and not (denied_before and (self._replies or self._answered_before)):
            self._held.append(_Held(row, answer.denial, next(self._ticks)))
            self._denials += 1
            if self._denials >= _DENIALS_IN_A_ROW:
                self._halt(answer.denial)
            return
        self._write(row)
        if row["status"] != FAILED:
            self._replies += 1
            self._denials = self._failures = 0
            cleared = [entry for entry in self._held if entry.tick < started]
            self._held = [entry for entry in self._held if entry.tick > started]
            for entry in cleared:
                self._write(entry.row)
        elif task.task_id not in self._retried:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                self._halt(
                    f"{self._failures} calls to {self._model.id} failed in a row, the last with: {row['error']}. "
                    "Mend the cause or wait for the provider, then run again with --retry-failed."
                )

    def _write(self, row: Row) -> None:
        journal = self._run.retries if row["task_id"] in self._retried else self._run.journal
        self._largest_row = max(self._largest_row, journal.append(row, sync=False))
        self.written += 1

    def _keep_cost(self, task_id: str, billed_usd: float) -> None:
        if billed_usd:
            self._run.archive.append({"task_id": task_id, "status": "stopped", "failed_attempts_cost_usd": billed_usd})

    def _halt(self, reason: str) -> None:
        if not self._stop.is_set():
            self.stop_reason = reason
            self._stop.set()
