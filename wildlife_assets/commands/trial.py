"""Tries a model on a few of a suite's tasks. A trial has no verdict, and the warehouse never sees it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from wildlife_assets.config.model import RecordedConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.predictions import Prediction
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.stages.catalog import detects
from wildlife_assets.stages.chain import Chain
from wildlife_assets.stages.evaluation import Evaluation
from wildlife_assets.stages.predict import RunOptions
from wildlife_assets.stages.reuse import TRIALS
from wildlife_assets.suites.experiment import with_tasks


@dataclass(frozen=True)
class Tried:
    """One task of a trial, with its reply and its row of `scores`."""

    task: Task
    prediction: Prediction
    score: Row


def trial_of(whole: Evaluation, limit: int) -> Evaluation:
    """Returns the evaluation of a seeded few tasks. A higher limit has the same ones, and more."""
    suite, config, workspace = whole.suite, whole.config, whole.workspace
    if detects(suite.task):
        raise WildlifeError("--limit is for tasks with one answer, and a detection suite costs nothing to run whole.")
    if isinstance(config, RecordedConfig):
        raise WildlifeError(f"{config.id} is a recorded run, which is asked nothing. Leave out --limit for it.")
    trial = Evaluation(workspace, suite, config, workspace.data / TRIALS / suite.id / config.id)
    trial.tasks, trial.is_trial = _few(whole.tasks, limit, suite.seed or 0), True
    return trial


def _few(tasks: TaskSet, limit: int, seed: int) -> TaskSet:
    questions = [task for task in tasks.tasks if task.repeat == 1]
    chosen = sorted(questions, key=lambda task: sha256(f"{seed}:trial:{task.task_id}"))[:limit]
    return replace(with_tasks(tasks, tuple(chosen), [task.task_id for task in chosen]), repeats=1)


def try_out(trial: Evaluation, options: RunOptions) -> tuple[list[Tried], Row]:
    """Asks and grades a trial's tasks, and returns them with the run's summary."""
    run = trial.run_without_verdict(options)
    with run.locked():
        scores, replies = Chain(trial.grading(run)).scores(), run.replies(trial.tasks).by_task
    tried = [Tried(trial.tasks.by_id[row["task_id"]], replies[row["task_id"]], row) for row in scores.rows]
    return tried, scores.summary
