"""Reads a model's YAML file, and holds the keys of the models that run on this machine."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Optional, Union

from pydantic import Field, field_validator, model_validator

from wildlife_assets.config.gate import share
from wildlife_assets.config.hosted import HostedConfig, hosted_config
from wildlife_assets.config.image import ImageConfig
from wildlife_assets.config.loading import ID_PATTERN, Config, read_yaml, suggestion, validate
from wildlife_assets.config.named import Named
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.limits import LOWEST_CUT_OFF

_OF_SOUND = {
    "sample_rate",
    "window_s",
    "hop_s",
    "min_window_s",
    "bandpass_hz",
    "peak",
    "location",
    "sensitivity",
    "software",
}


def cut_off(given: object) -> float:
    """Reads a cut-off, as a share or a percentage. A decimal comma is taken too."""
    if (value := share(str(given).replace(",", "."))) < LOWEST_CUT_OFF:
        raise ValueError(f"{given} is below {LOWEST_CUT_OFF}, under which scores are not kept. Raise the cut-off")
    return value


class ScoringConfig(Named):
    """These keys say how a model that gives scores is deployed."""

    min_confidence: Union[float, str, None] = None
    """A cut-off, or the path of a table with one for each species."""
    species_list: Optional[str] = None
    sensitivity: Optional[float] = Field(default=None, ge=0.5, le=1.5)
    """By default, the one that the software ships with."""
    software: Literal["birdnet-analyzer", "birdnet-pi", "birdnet-go"] = "birdnet-analyzer"

    @field_validator("min_confidence", mode="before")
    @classmethod
    def _number_or_path(cls, given: Any) -> Any:
        is_path = isinstance(given, str) and not re.fullmatch(r"[-+\d.,e\s]*%?", given)
        return given if given is None or is_path else cut_off(given)


class LocationConfig(Config):
    """These keys set up BirdNET's location filter. The defaults are BirdNET-Analyzer's."""

    model: str
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    week: int = -1
    threshold: float = Field(default=0.03, gt=0, lt=1)

    @field_validator("week")
    @classmethod
    def _four_a_month(cls, week: int) -> int:
        if week != -1 and not 1 <= week <= 48:
            raise ValueError("BirdNET counts four weeks a month. Give 1 to 48, or -1 for the whole year")
        return week


class ClassifierConfig(ScoringConfig):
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
    image: Optional[ImageConfig] = None
    location: Optional[LocationConfig] = None
    bandpass_hz: Optional[tuple[float, float]] = None
    peak: Optional[float] = Field(default=None, ge=0, le=1)
    """The level that each window is scaled to. 0 or null leaves it as recorded."""

    @field_validator("bandpass_hz")
    @classmethod
    def _low_then_high(cls, band: tuple[float, float] | None) -> tuple[float, float] | None:
        if band and not 0 <= band[0] < band[1]:
            raise ValueError("give the lowest frequency and then the highest, as in [500, 12000]")
        return band

    @model_validator(mode="before")
    @classmethod
    def _encoder_defaults(cls, values: Any) -> Any:
        if values.get("train") and (values.get("head") or values.get("labels")):
            raise ValueError(
                "give either `train` (a manifest to fit a head from) or `head` (a saved one) with its labels"
            )
        if "image" in values and (stray := sorted(values.keys() & _OF_SOUND)):
            raise ValueError(f"an image classifier takes no `{stray[0]}`. Remove it")
        aves = {"pooling": "mean", "activation": "softmax"}
        return {**aves, **values} if values.get("head") or values.get("train") else values

    @property
    def is_encoder(self) -> bool:
        return bool(self.head or self.train)

    @property
    def paths(self) -> dict[str, str]:
        return {**super().paths, **({"location.model": self.location.model} if self.location else {})}

    def with_paths(self, paths: Mapping[str, str]) -> ClassifierConfig:
        changes: dict[str, Any] = dict(paths)
        if self.location and "location.model" in changes:
            changes["location"] = self.location.model_copy(update={"model": changes.pop("location.model")})
        return self.model_copy(update=changes)


class ResultsConfig(ScoringConfig):
    """These keys name another tool's result file, or a folder of them."""

    adapter: Literal["results"]
    path: str
    absent_is_silent: bool = False
    """Whether a recording that the files do not name was analysed, and had no detections."""
    activation: Optional[Literal["sigmoid", "softmax", "none"]] = None
    """By default, scores are taken for logits if many lie outside 0 to 1 and some are negative."""


class PythonConfig(ScoringConfig):
    """These keys name a function that scores a file. Whoever can edit them can run code."""

    adapter: Literal["python"]
    entry: str
    files: list[str] = Field(default_factory=list)
    """The files and folders that its answers depend on. Without any, no answer is reused."""
    python: Optional[str] = None
    """The interpreter that runs it, as a path or a command. By default it is the product's own."""

    @field_validator("entry")
    @classmethod
    def _file_and_function(cls, entry: str) -> str:
        if not re.fullmatch(r".+\.py:\w+", entry):
            raise ValueError("give the file and the function in it, as in mine.py:predict")
        return entry

    @field_validator("files", mode="before")
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given or []

    @property
    def paths(self) -> dict[str, str]:
        listed = {f"files.{number}": path for number, path in enumerate(self.files)}
        return {**super().paths, "entry": self.entry.rpartition(":")[0], **listed}

    def with_paths(self, paths: Mapping[str, str]) -> PythonConfig:
        every = {**self.paths, **paths}
        entry = f"{every.pop('entry')}:{self.entry.rpartition(':')[2]}"
        files = [every.pop(f"files.{number}") for number in range(len(self.files))]
        return self.model_copy(update={**every, "entry": entry, "files": files})


class PythonInCheckout(PythonConfig):
    """A function whose YAML lies in another checkout, where it runs and finds its modules. No YAML has this key."""

    checkout: str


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


ModelConfig = Union[ClassifierConfig, ResultsConfig, PythonConfig, RecordedConfig, HostedConfig]

_ADAPTERS: dict[str, type[ModelConfig]] = {
    "tflite": ClassifierConfig,
    "onnx": ClassifierConfig,
    "results": ResultsConfig,
    "python": PythonConfig,
    "recorded": RecordedConfig,
    "openai-compatible": HostedConfig,
    "bedrock-converse": HostedConfig,
}


def load_model_config(path: Path) -> ModelConfig:
    values = {"id": path.stem, **read_yaml(path)}
    adapter = str(values.get("adapter") or "openai-compatible")
    if adapter not in _ADAPTERS:
        raise WildlifeError(f"{path}: unknown adapter {adapter}. {suggestion(adapter, list(_ADAPTERS))}")
    if (local := sorted(values.keys() & {"path", "entry"})) and not values.get("adapter"):
        raise WildlifeError(
            f"{path} has a `{local[0]}` but no `adapter`. "
            "Add `adapter: tflite`, `onnx`, `results`, `python` or `recorded`."
        )
    kind = _ADAPTERS[adapter]
    return hosted_config(values, path) if kind is HostedConfig else validate(kind, values, path)


def load_hosted_config(path: Path) -> HostedConfig:
    config = load_model_config(path)
    if not isinstance(config, HostedConfig):
        raise WildlifeError(f"{path} must describe a hosted model, not `adapter: {config.adapter}`.")
    return config
