"""This module does one start of a run: it finds what is left to ask, asks it, and notes that in the manifest."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable

from wildlife_assets.config.defaults import DEFAULT_WORKERS
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, now, read_bytes, write_atomic, write_json
from wildlife_assets.core.hashing import code_sha256
from wildlife_assets.core.progress import log
from wildlife_assets.core.records import FAILED, Task, TaskSet
from wildlife_assets.models.base import Model
from wildlife_assets.models.external.recorded import RecordedRun
from wildlife_assets.runs.run import Replies, Run
from wildlife_assets.stages.budget import Budget
from wildlife_assets.stages.runner import Runner


@dataclass(frozen=True)
class RunOptions:
    """These options limit and steer one start of a run."""

    max_cost: float | None = None
    max_workers: int | None = None
    retry_failed: bool = False
    fresh: bool = False


@dataclass(frozen=True)
class Progress:
    """Progress says how far one start took a run. `csi run` prints it as JSON."""

    model_id: str
    tasks_hash: str
    total: int
    already_done: int
    written: int
    stopped_at_max_cost: bool
    estimated_cost_usd: float


def predict(
    run: Run, tasks: TaskSet, model: Model, options: RunOptions, prepare: Callable[[], object] = lambda: None
) -> Progress:
    """Asks what the run lacks. `prepare` is called only if there is any, once the credentials are checked."""
    with run.locked():
        run.open(tasks, model.settings)
        if run.journal.tail():
            run.own(run.replies(tasks))
            run.journal.mend()
        before = run.replies(tasks)
        failed = {id for id, prediction in before.by_task.items() if prediction.status == FAILED}
        retried = failed if options.retry_failed else set()
        todo = [task for task in tasks.tasks if task.task_id not in before.by_task or task.task_id in retried]
        written, capped = 0, False
        if todo:
            with model.session():
                prepare()
                written, capped = _ask(run, tasks, model, options, before, todo)
        cost = run.cost_usd(run.replies(tasks))
    return Progress(model.id, tasks.tasks_hash, len(tasks.tasks), len(before.by_task), written, capped, cost)


def _ask(
    run: Run, tasks: TaskSet, model: Model, options: RunOptions, before: Replies, todo: list[Task]
) -> tuple[int, bool]:
    cap = options.max_cost if model.priced or options.max_cost == 0 else None
    if model.paid and cap != options.max_cost:
        log.warning("%s has no prices in its YAML, so the spending cap cannot limit it.", model.id)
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
    budget = Budget(cap, run.cost_usd(before), [p.cost_usd for p in before.by_task.values() if p.cost_usd])
    runner = Runner(run, tasks, model, budget, before, suspect)
    try:
        runner.ask_all(todo, workers)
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
        raise WildlifeError(runner.stop_reason)
    return runner.written, budget.exhausted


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
