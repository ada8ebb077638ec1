"""One start of a run: finds what is left to ask, asks it, and notes that in the manifest."""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass
from typing import Callable

from wildlife_assets.config.defaults import DEFAULT_WORKERS
from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.files import Row, now, read_bytes, write_atomic, write_json
from wildlife_assets.core.hashing import code_sha256, sha256
from wildlife_assets.core.predictions import FAILED
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.models.base import Answer, Meter, Model, PaidModel
from wildlife_assets.models.budget import Budget
from wildlife_assets.models.external.recorded import RecordedRun
from wildlife_assets.models.runner import Job, Runner
from wildlife_assets.runs.bill import in_words
from wildlife_assets.runs.failures import errors_in_words, failures_of
from wildlife_assets.runs.run import Replies, Run, row_heading
from wildlife_assets.stages.reuse import EarlierReplies

_REPLIES_TO_PROJECT_FROM = 10


@dataclass(frozen=True)
class RunOptions:
    """Options that limit and steer one start of a run."""

    max_cost: float | None = None
    max_workers: int | None = None
    retry_failed: bool = False
    fresh: bool = False

    def checked(self) -> RunOptions:
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise WildlifeError(f"max_cost is {self.max_cost}. Give an amount in USD of 0 or more.")
        if self.max_workers is not None and self.max_workers < 1:
            raise WildlifeError(f"max_workers is {self.max_workers}. Give 1 or more.")
        return self


@dataclass(frozen=True)
class Progress:
    """How far one start took a run. `csi run` prints it as JSON."""

    model_id: str
    tasks_hash: str
    total: int
    already_done: int
    written: int
    stopped_at_max_cost: bool
    estimated_cost_usd: float


def left_to_ask(tasks: TaskSet, before: Replies, retry_failed: bool) -> list[Task]:
    kept = {id for id, prediction in before.by_task.items() if not (retry_failed and prediction.status == FAILED)}
    return [task for task in tasks.tasks if task.task_id not in kept]


def predict(
    run: Run,
    tasks: TaskSet,
    model: Model,
    options: RunOptions,
    prepare: Callable[[], object] = lambda: None,
    earlier: EarlierReplies | None = None,
    grading_usd: Callable[[], float] = float,
) -> Progress:
    """Asks what the run lacks. `prepare` is called only if there is any, once the credentials are checked.

    Replies that `earlier` has are not asked for. `grading_usd` gives what grading has spent under the same cap.
    """
    with run.locked():
        run.open(tasks, model.settings)
        if run.journal.tail():
            run.own(run.replies(tasks))
            run.journal.mend()
        before = run.replies(tasks)
        todo = left_to_ask(tasks, before, options.retry_failed)
        if todo and earlier and earlier.copy_into(run, todo, before):
            before = run.replies(tasks)
            todo = left_to_ask(tasks, before, options.retry_failed)
        written, capped = 0, False
        if todo:
            with model.session():
                prepare()
                budget = Budget(_cap(model, options), run.bill(before), grading_usd())
                written, capped = _ask(run, tasks, model, options, budget, before, todo), budget.exhausted
            _report_failures(run, tasks, model)
        cost = run.cost_usd(run.replies(tasks))
    return Progress(model.id, tasks.tasks_hash, len(tasks.tasks), len(before.by_task), written, capped, cost)


def _report_failures(run: Run, tasks: TaskSet, model: Model) -> None:
    """Quotes the provider at once, since a run with no gate has no verdict that would."""
    if count := sum(prediction.status == FAILED for prediction in run.replies(tasks).by_task.values()):
        log.warning("%s has %s. %s", model.id, plural(count, "failed call"), errors_in_words(failures_of(run)))


def stopped_at_cap(run: Run, tasks: TaskSet, model_id: str) -> str:
    """Says where its cap left a run, and what the whole run would cost."""
    replies = run.replies(tasks)
    bill, unasked = run.bill(replies), replies.unasked(tasks)
    sentences = [
        f"The spending cap stopped {model_id} at ${bill.paid_usd:.4f}, with {plural(unasked, 'task')} of "
        f"{len(tasks.tasks):,} unasked.",
        in_words({key: value for key, value in bill.caveats().items() if key.startswith("unmetered")}),
        f"The whole run will cost about ${bill.paid_usd + unasked * bill.mean_usd:.4f}." if bill.replies else "",
    ]
    return " ".join(filter(None, sentences))


def _cap(model: Model, options: RunOptions) -> float | None:
    cap = options.max_cost if model.priced or options.max_cost == 0 else None
    if model.paid and cap != options.max_cost:
        log.warning("%s has no prices in its YAML, so the spending cap cannot limit it.", model.id)
    return cap


def _project(model: Model, budget: Budget, left: int) -> None:
    """Tells a capped run's user what the whole run will cost, while there is time to change the cap."""
    if budget.cap_usd is not None and budget.bill.replies and left:
        total = budget.spent_usd + left * budget.bill.mean_usd
        fit = "over" if total > budget.cap_usd else "within"
        message = "At $%.4f a reply, the whole run of %s will cost about $%.4f, which is %s the cap of $%g."
        log.info(message, budget.bill.mean_usd, model.id, total, fit, budget.cap_usd)


def _ask(
    run: Run, tasks: TaskSet, model: Model, options: RunOptions, budget: Budget, before: Replies, todo: list[Task]
) -> int:
    """Asks the tasks as one session of the run, and returns how many rows that wrote."""
    workers = model.workers(options.max_workers or DEFAULT_WORKERS)
    run.own(before)
    manifest = run.manifest()
    sessions = manifest.setdefault("sessions", [])
    suspect = {id for earlier in sessions for id in earlier.get("denied_tasks", [])}
    session: Row = {
        "started_at_utc": now(),
        "already_done": len(before.by_task),
        "code_sha256": code_sha256(),
        **({"endpoint": model.settings["endpoint"]} if model.settings.get("endpoint") else {}),
        "settings": {**model.retry_settings, "max_cost": options.max_cost, "max_workers": workers},
    }
    sessions.append(session)
    write_json(run.manifest_path, manifest)
    metered = model if isinstance(model, PaidModel) else None

    def ask(task: Task, stop: threading.Event, meter: Meter) -> Answer:
        answer = metered.ask_metered(task, stop, meter) if metered else model.ask(task, stop)
        if answer.attachment:
            write_atomic(run.attachment(sha256(answer.attachment)), answer.attachment)
        return answer

    def write(task: Task, fields: Row) -> int:
        row = {**fields, **row_heading(task, tasks, model.id)}
        size = run.journal_for(task.task_id, before).append(row, sync=False)
        if runner.written + 1 == _REPLIES_TO_PROJECT_FROM:
            _project(model, budget, len(todo) - _REPLIES_TO_PROJECT_FROM)
        return size

    def sync() -> None:
        for journal in (run.journal, run.retries) if before.by_task else (run.journal,):
            journal.sync()

    has_answers = any(prediction.status != FAILED for prediction in before.by_task.values())
    # `orpheus-model-eval` always asks failed calls again, and has no such flag.
    advice = "run the same command again" if options.retry_failed else "run again with --retry-failed"
    job = Job(model.id, ask, write, sync, run.folder, run.ledger, before.by_task, suspect, has_answers, advice)
    runner = Runner(job, budget, paid=model.paid)
    try:
        with run.journal.kept_open():
            runner.ask_all(model.in_order(todo), workers)
    finally:
        run.settle()
        cost = run.cost_usd(run.replies(tasks))
        session.update(
            ended_at_utc=now(), written=runner.written, stopped_at_max_cost=budget.exhausted, estimated_cost_usd=cost
        )
        if runner.denied:
            session["denied_tasks"] = runner.denied
        write_json(run.manifest_path, manifest)
    if runner.stop_reason:
        # A refused key leaves no failed call, and the same command is then the way out.
        has_failed = any(each.status == FAILED for each in run.replies(tasks).by_task.values())
        raise WildlifeError(runner.stop_reason, WayOut("retry") if has_failed else None)
    return runner.written


def replay(run: Run, tasks: TaskSet, recorded: RecordedRun) -> Progress:
    """Copies a recorded run into the run's folder, so that the source is never written to."""
    with run.locked():
        source = Run(recorded.predictions).replies(tasks)
        run.open(tasks, recorded.settings)
        copied = not run.path.exists()
        if copied:
            for name, path in recorded.companions.items():
                write_atomic(run.folder / name, read_bytes(path))
            write_atomic(run.path, read_bytes(recorded.predictions))
    rows = len(source.by_task)
    return Progress(
        recorded.id,
        tasks.tasks_hash,
        len(tasks.tasks),
        0 if copied else rows,
        rows if copied else 0,
        False,
        run.cost_usd(source),
    )
