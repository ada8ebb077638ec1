"""Simulates chat models as recorded runs. Their replies, prices and timings are drawn at random."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import jsonl_text, write_atomic
from wildlife_assets.core.predictions import ANSWERED
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.demo.configs import configured, write_config
from wildlife_assets.runs.run import Run, row_heading


@dataclass(frozen=True)
class Simulated:
    id: str
    skill: float
    """Roughly its accuracy."""
    price_usd: float
    latency_s: float

    def record(self, workspace: Workspace, tasks: TaskSet, replies: Mapping[str, str]) -> Run:
        """Writes the replies as a recorded run, and the model's config."""
        rng, folder = random.Random(f"{self.id} calls"), f"recorded/{self.id}"
        rows = [
            {
                **row_heading(task, tasks, self.id),
                "status": ANSWERED,
                "predictions": [{"score": 1.0, "taxon": replies[task.task_id]}],
                "latency_s": round(self.latency_s * rng.lognormvariate(0, 0.4), 3),
                "estimated_cost_usd": round(self.price_usd * rng.uniform(0.7, 1.3), 8),
            }
            for task in tasks.tasks
        ]
        run = Run(workspace.demo / folder / "predictions.jsonl")
        write_atomic(run.path, jsonl_text(rows))
        notes = "simulated: its replies, prices and timings are drawn at random"
        write_config(workspace, "models", self.id, adapter="recorded", path=configured(workspace, folder), notes=notes)
        return run
