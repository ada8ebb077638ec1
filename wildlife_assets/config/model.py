"""This module reads a model's YAML file, and holds the keys of the models that run on this machine."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Literal, Optional, Union

from pydantic import Field, field_validator, model_validator

from wildlife_assets.config.gate import share
from wildlife_assets.config.hosted import HostedConfig, hosted_config
from wildlife_assets.config.loading import ID_PATTERN, read_yaml, suggestion, validate
from wildlife_assets.config.named import Named
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.limits import LOWEST_CUT_OFF


def cut_off(given: object) -> float:
    """Reads a cut-off, as a share or a percentage. A decimal comma is taken too."""
    if (value := share(str(given).replace(",", "."))) < LOWEST_CUT_OFF:
        raise ValueError(f"{given} is below {LOWEST_CUT_OFF}, under which scores are not kept. Raise the cut-off")
    return value


class ClassifierConfig(Named):
    """These keys describe a TFLite or ONNX model that runs on this machine."""

    adapter: Literal["tflite", "onnx"]
    path: str
    labels: Optional[str] = None
    sample_rate: int = Field(default=48_000, gt=0)
    window_s: Optional[float] = Field(default=None, gt=0)
    hop_s: Optional[float] = Field(default=None, gt=0)
    min_window_s: float = Field(default=1.0, ge=0)
    pooling: Literal["max", "mean"] = "max"
    activation: Literal["sigmoid", "softmax", "none"] = "sigmoid"
    output: Optional[str] = None
    restrict_to_suite: bool = False
    head: Optional[str] = None
    train: Optional[str] = None
    min_confidence: Union[float, str, None] = None
    """A cut-off, or the path of a table with one for each species."""
    species_list: Optional[str] = None

    @field_validator("min_confidence", mode="before")
    @classmethod
    def _number_or_path(cls, given: Any) -> Any:
        is_path = isinstance(given, str) and not re.fullmatch(r"[-+\d.,e\s]*%?", given)
        return given if given is None or is_path else cut_off(given)

    @model_validator(mode="before")
    @classmethod
    def _encoder_defaults(cls, values: Any) -> Any:
        if values.get("train") and (values.get("head") or values.get("labels")):
            raise ValueError(
                "give either `train` (a manifest to fit a head from) or `head` (a saved one) with its labels"
            )
        aves = {"sample_rate": 16_000, "pooling": "mean", "activation": "softmax"}
        return {**aves, **values} if values.get("head") or values.get("train") else values

    @property
    def is_encoder(self) -> bool:
        return bool(self.head or self.train)


class RecordedConfig(Named):
    """These keys name a run that was made elsewhere."""

    adapter: Literal["recorded"]
    path: Optional[str] = None
    published: Optional[str] = Field(default=None, pattern=ID_PATTERN)

    @model_validator(mode="after")
    def _one_source(self) -> RecordedConfig:
        if (self.path is None) == (self.published is None):
            raise ValueError("give either `path` (a run's folder) or `published` (the id of a published run)")
        return self


ModelConfig = Union[ClassifierConfig, RecordedConfig, HostedConfig]

_ADAPTERS: dict[str, type[ModelConfig]] = {
    "tflite": ClassifierConfig,
    "onnx": ClassifierConfig,
    "recorded": RecordedConfig,
    "openai-compatible": HostedConfig,
    "bedrock-converse": HostedConfig,
}


def load_model_config(path: Path) -> ModelConfig:
    values = {"id": path.stem, **read_yaml(path)}
    adapter = str(values.get("adapter") or "openai-compatible")
    if adapter not in _ADAPTERS:
        raise WildlifeError(f"{path}: unknown adapter {adapter}. {suggestion(adapter, list(_ADAPTERS))}")
    if "path" in values and not values.get("adapter"):
        raise WildlifeError(f"{path} has a `path` but no `adapter`. Add `adapter: tflite`, `onnx` or `recorded`.")
    kind = _ADAPTERS[adapter]
    return hosted_config(values, path) if kind is HostedConfig else validate(kind, values, path)


def load_hosted_config(path: Path) -> HostedConfig:
    config = load_model_config(path)
    if not isinstance(config, HostedConfig):
        raise WildlifeError(f"{path} must describe a hosted model, not `adapter: {config.adapter}`.")
    return config
