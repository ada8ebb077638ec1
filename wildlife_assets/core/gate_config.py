"""The keys under a suite's `gate`."""

from __future__ import annotations

import re

from pydantic import Field, field_validator

from wildlife_assets.core.config import ID_PATTERN, Config

DEFAULT_THRESHOLD = 0.05


class GateConfig(Config):
    baseline: str = Field(min_length=1)
    threshold: float = Field(default=DEFAULT_THRESHOLD, ge=0, le=1)

    @field_validator("baseline")
    @classmethod
    def _is_no_model_file(cls, baseline: str) -> str:
        if baseline.lower().endswith((".tflite", ".onnx", ".yaml", ".yml")):
            raise ValueError("give the id of a model in configs/models, or the path of a saved baseline")
        return baseline

    @property
    def baseline_model(self) -> str | None:
        """The baseline, if it is a model's id and not the path of a saved one."""
        is_id = re.fullmatch(ID_PATTERN, self.baseline) and not self.baseline.endswith(".json")
        return self.baseline if is_id else None
