"""Offers the gate's recordings as multiple choice, to simulated models that state their confidence."""

from __future__ import annotations

import json
import random

from wildlife_assets.config.suite import load_suite_config
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.tasks import LETTERS, Task
from wildlife_assets.demo.configs import configured, write_config
from wildlife_assets.demo.simulated import Simulated
from wildlife_assets.stages.catalog import load_tasks

_CLASSIFIER = "demo-v2"
_OVERCONFIDENCE = 0.12


def write(workspace: Workspace, suite: str, models: list[Simulated]) -> list[str]:
    """Returns the suite's partition keys."""
    ids = [_CLASSIFIER, *(model.id for model in models)]
    dataset = {"kind": "golden", "path": configured(workspace, "manifest.csv")}
    config = write_config(workspace, "suites", suite, dataset=dataset, task="choice", models=ids)
    tasks = load_tasks(load_suite_config(config), workspace)
    for model in models:
        rng = random.Random(model.id)
        model.record(workspace, tasks, {task.task_id: _reply(task, model, rng) for task in tasks.tasks})
    return [f"{suite}/{id}" for id in ids]


def _reply(task: Task, model: Simulated, rng: random.Random) -> str:
    odds = model.skill + rng.choice((-0.25, -0.05, 0.15))
    answer = task.truth if rng.random() < odds else rng.choice([name for name in task.options if name != task.truth])
    confidence = round(min(0.99, odds + _OVERCONFIDENCE), 2)
    return json.dumps({"answer": LETTERS[task.options.index(answer)], "confidence": confidence})
