"""This module holds the keys of a model's YAML file. Those of hosted models are Wildlife CSI's, with a few more."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Any, Literal, Optional, Union

from pydantic import Field, field_validator, model_validator

from wildlife_assets.config.environment import env
from wildlife_assets.config.gate import share
from wildlife_assets.config.loading import ID_PATTERN, Config, read_yaml, suggestion, validate
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.limits import LOWEST_CUT_OFF
from wildlife_assets.core.progress import log
from wildlife_assets.core.records import Modality


def cut_off(given: object) -> float:
    """Reads a cut-off, as a share or a percentage. A decimal comma is taken too."""
    if (value := share(str(given).replace(",", "."))) < LOWEST_CUT_OFF:
        raise ValueError(f"{given} is below {LOWEST_CUT_OFF}, under which scores are not kept. Raise the cut-off")
    return value


class _Named(Config):
    id: str = Field(pattern=ID_PATTERN)
    display_name: Optional[str] = None
    notes: Optional[str] = None

    @property
    def files(self) -> dict[str, str]:
        """The paths that it gives, by key."""
        keys = ("path", "labels", "head", "train", "min_confidence", "species_list")
        return {key: given for key in keys if isinstance(given := getattr(self, key, None), str) and given}


class ClassifierConfig(_Named):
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


class RecordedConfig(_Named):
    """These keys name a run that was made elsewhere."""

    adapter: Literal["recorded"]
    path: Optional[str] = None
    published: Optional[str] = Field(default=None, pattern=ID_PATTERN)

    @model_validator(mode="after")
    def _one_source(self) -> RecordedConfig:
        if (self.path is None) == (self.published is None):
            raise ValueError("give either `path` (a run's folder) or `published` (the id of a published run)")
        return self


class HostedConfig(_Named):
    """These keys describe a chat model behind an API: how to reach it, and what it costs."""

    adapter: Literal["openai-compatible", "bedrock-converse"] = "openai-compatible"
    model: Optional[str] = None
    model_env: Optional[str] = None
    base_url: Optional[str] = None
    base_url_env: Optional[str] = None
    region: str = "us-east-1"
    region_env: Optional[str] = None
    api_key_env: Optional[str] = None
    max_output_tokens: int = Field(default=16_000, gt=0)
    token_param: str = "max_tokens"
    temperature: Optional[float] = None
    reasoning_effort: Optional[str] = None
    reasoning_api: str = "openai"
    reasoning_style: Literal["flat", "nested"] = "flat"
    timeout_s: float = Field(default=120.0, gt=0)
    cost_source: Literal["estimate", "provider"] = "estimate"
    price_per_1k_requests: float = Field(default=0.0, ge=0)
    price_input_1k_tokens: float = Field(default=0.0, ge=0)
    price_output_1k_tokens: float = Field(default=0.0, ge=0)
    price_cached_1k_tokens: Optional[float] = Field(default=None, ge=0)
    inputs: list[Modality] = Field(default=["image", "audio"])
    retries: int = Field(default=10, ge=0)
    backoff_s: float = Field(default=1.0, ge=0)
    delay_s: float = Field(default=0.0, ge=0)
    wait_out_rate_limits: bool = False
    normalize_audio: bool = False
    max_audio_s: Optional[float] = Field(default=None, gt=0)

    @field_validator("model_env", "base_url_env", "region_env", "api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        # The name appears in messages, so whatever looks like a pasted key must not pass for one.
        looks_like_a_key = name and len(name) >= 20 and not name.isupper() and re.search(r"\d", name)
        if looks_like_a_key or (name and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)):
            raise ValueError("must be the name of an environment variable, not its value")
        return name

    def resolved(self) -> HostedConfig:
        """Returns a copy in which non-empty environment variables override their settings."""
        variables = {"model": self.model_env, "base_url": self.base_url_env, "region": self.region_env}
        return self.model_copy(update={key: env(name) for key, name in variables.items() if env(name)})

    @property
    def priced(self) -> bool:
        """Whether its calls report a cost, so that a cap can hold."""
        prices = (self.price_per_1k_requests, self.price_input_1k_tokens, self.price_output_1k_tokens)
        return self.cost_source == "provider" or any(prices)

    @property
    def cached_price(self) -> float:
        return self.price_input_1k_tokens if self.price_cached_1k_tokens is None else self.price_cached_1k_tokens


ModelConfig = Union[ClassifierConfig, RecordedConfig, HostedConfig]

_ADAPTERS: dict[str, type[ModelConfig]] = {
    "tflite": ClassifierConfig,
    "onnx": ClassifierConfig,
    "recorded": RecordedConfig,
    "openai-compatible": HostedConfig,
    "bedrock-converse": HostedConfig,
}
_WITHOUT_EFFECT = {"structured_output", "api_version"}


def load_model_config(path: Path) -> ModelConfig:
    values = {"id": path.stem, **read_yaml(path)}
    adapter = str(values.get("adapter") or "openai-compatible")
    if adapter not in _ADAPTERS:
        raise WildlifeError(f"{path}: unknown adapter {adapter}. {suggestion(adapter, list(_ADAPTERS))}")
    if "path" in values and not values.get("adapter"):
        raise WildlifeError(f"{path} has a `path` but no `adapter`. Add `adapter: tflite`, `onnx` or `recorded`.")
    kind = _ADAPTERS[adapter]
    if kind is HostedConfig:
        for key in sorted(map(str, values.keys() - kind.model_fields.keys() - _WITHOUT_EFFECT)):
            _warn_once(f"{path}: unknown key `{key}` is ignored. {suggestion(key, list(kind.model_fields))}")
        values = {key: value for key, value in values.items() if key in kind.model_fields and value is not None}
    return validate(kind, values, path)


def load_hosted_config(path: Path) -> HostedConfig:
    config = load_model_config(path)
    if not isinstance(config, HostedConfig):
        raise WildlifeError(f"{path} must describe a hosted model, not `adapter: {config.adapter}`.")
    return config


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
