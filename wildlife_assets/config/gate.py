"""The keys under a suite's `gate`, which are also the options of `orpheus-model-eval`."""

from __future__ import annotations

import re
from decimal import Decimal, InvalidOperation
from typing import Annotated, Optional

from pydantic import BeforeValidator, Field, field_validator

from wildlife_assets.config.defaults import DEFAULT_THRESHOLD
from wildlife_assets.config.loading import ID_PATTERN, Config


def share(given: object) -> float:
    """Reads a number from 0 to 1, or a percentage."""
    text = str(given).strip()
    try:
        number = Decimal(text.removesuffix("%").strip())
    except InvalidOperation:
        number = Decimal("NaN")
    if number.is_finite() and not text.endswith("%") and (1 < number <= 100 or text == "1"):
        raise ValueError(
            f"{text} is ambiguous. For {text} points write {text}% or {number / 100:f}"
            + "; for all, 100%" * (text == "1")
        )
    number = number / 100 if text.endswith("%") and number.is_finite() else number
    if not number.is_finite() or not 0 <= number <= 1:
        raise ValueError(f"{text!r} is no number between 0 and 1. Write it like 0.05 or 5%")
    return float(number)


Share = Annotated[float, BeforeValidator(share)]


class Policy(Config):
    """A policy says how far a species' F1 may fall, and which falls block."""

    threshold: Share = DEFAULT_THRESHOLD
    thresholds: dict[str, Share] = Field(default_factory=dict)
    """By species, in place of `threshold`."""
    relative: bool = False
    require_significance: bool = False
    min_samples: int = Field(default=1, ge=0)
    min_accuracy: Optional[Share] = None
    max_size_mb: Optional[float] = Field(default=None, gt=0, allow_inf_nan=False)
    max_slowdown: Optional[float] = Field(default=None, gt=0, allow_inf_nan=False)


class GateConfig(Policy):
    """A suite's gate is a policy, and the baseline that its models are held to."""

    baseline: str = Field(min_length=1)

    @field_validator("baseline")
    @classmethod
    def _is_no_model_file(cls, baseline: str) -> str:
        if baseline.lower().endswith((".tflite", ".onnx", ".yaml", ".yml", ".csv", ".py")):
            raise ValueError("give the id of a model in configs/models, or the path of a saved baseline")
        return baseline

    @property
    def baseline_model(self) -> str | None:
        """The baseline, if it is a model's id and not the path of a saved one."""
        is_id = re.fullmatch(ID_PATTERN, self.baseline) and not self.baseline.endswith(".json")
        return self.baseline if is_id else None

    def baseline_file(self, model_id: str) -> str | None:
        """Returns the path of the saved baseline that a model is held to, or None if the baseline is a model."""
        return None if self.baseline_model else self.baseline.replace("{model}", model_id)
