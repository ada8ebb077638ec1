"""The keys of a suite's YAML file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Optional

from pydantic import BeforeValidator, Field, model_validator

from wildlife_assets.config.defaults import DEFAULT_WORKERS
from wildlife_assets.config.gate import GateConfig
from wildlife_assets.config.loading import ID_PATTERN, Config, read_yaml, validate
from wildlife_assets.core.hashing import SHA256_PATTERN

Rules = Literal["published", "improved"]
FIELD = "field"
"""The kind of a dataset that has no labels, and the name of detection on it."""


def is_free_id(id: str) -> bool:
    """Tells whether an id clashes with nothing.

    Dagster writes a range of partitions with three dots, and a suite's folder lies beside the report's home page.
    """
    return "..." not in id and id.lower() != "index.html"


class LabelRule(Config):
    """How a cough dataset's columns become labels. docs/benchmarks.md gives each reader's defaults."""

    source: Optional[Literal["expert", "self-reported"]] = None
    worrying: Optional[list[str]] = None
    not_worrying: Optional[list[str]] = None
    agreement: Literal["unanimous", "majority"] = "unanimous"
    min_quality: Literal["poor", "ok", "good"] = "ok"


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


class DatasetConfig(Config):
    """The keys under a suite's `dataset`, which say where its files and labels are."""

    kind: Literal["golden", "field", "wildlife-csi", "birdclef", "coughvid", "coswara"]
    path: Optional[str] = None
    tasks_hash: Optional[str] = Field(default=None, pattern=SHA256_PATTERN)
    images: Optional[str] = None
    taxonomy: Optional[str] = None
    synonyms: Optional[str] = None
    rule: LabelRule = LabelRule()
    exclude: list[str] = Field(default_factory=list)
    missing_audio: Optional[Literal["error", "skip"]] = None
    verifications: Annotated[list[str], BeforeValidator(_as_list)] = Field(default_factory=list)
    """A field set's answers. The page writes to the first, and any others were checked in other tools."""

    @model_validator(mode="after")
    def _keys_fit_the_kind(self) -> DatasetConfig:
        if self.path is None and self.kind != "wildlife-csi":
            raise ValueError(f"a {self.kind} dataset needs a `path`")
        if self.kind == "field" and not self.verifications:
            raise ValueError("a field dataset needs `verifications`, the table for its answers. It need not exist yet")
        stray = self.model_fields_set - {"kind", "path", "tasks_hash"} - _DATASET_KEYS[self.kind]
        if stray:
            raise ValueError(f"a {self.kind} dataset takes no {', '.join(sorted(stray))}. Remove it")
        return self


_DATASET_KEYS = {
    "golden": {"taxonomy", "synonyms", "exclude", "missing_audio"},
    "field": {"taxonomy", "synonyms", "exclude", "missing_audio", "verifications"},
    "wildlife-csi": {"images"},
    "birdclef": {"taxonomy", "synonyms", "exclude", "missing_audio"},
    "coughvid": {"rule", "exclude", "missing_audio"},
    "coswara": {"rule", "exclude", "missing_audio"},
}
SEGMENT_KEYS = {"segment_s", "min_overlap_s", "min_overlap_share", "annotated_species", "ignore"}
_SAMPLING_KEYS = ("limit", "per_species", "per_person", "seed", "options", "label")


class ScheduleConfig(Config):
    """The keys under a suite's `schedule`, which say when it reruns and what that may cost."""

    cron: str
    timezone: str = "UTC"
    fresh: bool = False
    max_cost: Optional[float] = Field(default=None, ge=0, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _cron_alone(cls, value: Any) -> Any:
        if not isinstance(value, (str, dict, cls)) or re.fullmatch(r"(?i)[\d.:]+|true|false|yes|no|on|off", str(value)):
            raise ValueError("give a cron line in quotes, as in '0 3 * * *', or the keys `cron` and `timezone`")
        return {"cron": value} if isinstance(value, str) else value


def _implied_task(values: dict[str, Any], kind: object) -> dict[str, str]:
    if kind == FIELD and values.get("task", "detection") == "detection":
        return {"task": FIELD}
    return {"task": "detection"} if values.get("per") == "sequence" and "task" not in values else {}


class SuiteConfig(Config):
    """A suite is a dataset, a task, the models to run on it and their gate."""

    id: str = Field(pattern=ID_PATTERN)
    dataset: DatasetConfig
    task: str = "naming"
    models: list[Annotated[str, Field(pattern=ID_PATTERN)]] = Field(default_factory=list)
    gate: Optional[GateConfig] = None
    limit: Optional[int] = Field(default=None, ge=1)
    per_species: Optional[int] = Field(default=None, ge=1)
    per_person: Optional[int] = Field(default=None, ge=1)
    seed: Optional[int] = None
    options: bool = True
    label: Optional[Literal["species", "worrying", "type", "severity"]] = None
    segment_s: Optional[float] = Field(default=None, ge=0.1, allow_inf_nan=False)
    min_overlap_s: float = Field(default=0.25, ge=0, allow_inf_nan=False)
    min_overlap_share: Optional[float] = Field(default=0.5, gt=0, le=1)
    annotated_species: list[str] = Field(default_factory=list)
    ignore: list[str] = Field(default_factory=list)
    prompt: Optional[str] = None
    system_prompt: Optional[str] = None
    repeats: int = Field(default=1, ge=1, le=100)
    per: Optional[Literal["photo", "sequence"]] = None
    slices: list[str] = Field(default_factory=list)
    grading: Rules = "published"
    offline: bool = False
    extractor: Optional[str] = None
    max_cost: Optional[float] = Field(default=None, ge=0, allow_inf_nan=False)
    max_workers: int = Field(default=DEFAULT_WORKERS, ge=1)
    schedule: Optional[ScheduleConfig] = None

    @model_validator(mode="before")
    @classmethod
    def _defaults(cls, values: Any) -> Any:
        dataset = values.get("dataset")
        if not isinstance(dataset, dict):
            return values
        # Sampling reads as well under `dataset` as beside it.
        moved = {key: dataset[key] for key in _SAMPLING_KEYS if key in dataset and key not in values}
        extractor = {"extractor": "answer"} if dataset.get("kind") == "wildlife-csi" else {}
        moved.update(_implied_task(values, dataset.get("kind")))
        return {**extractor, **values, **moved, "dataset": {k: v for k, v in dataset.items() if k not in moved}}

    @model_validator(mode="after")
    def _ids_are_free(self) -> SuiteConfig:
        if taken := [id for id in (self.id, *self.model_ids) if not is_free_id(id)]:
            raise ValueError(f"{taken[0]} cannot be an id, since Dagster or the report has a use for it. Rename it")
        return self

    @model_validator(mode="after")
    def _keys_fit_the_task(self) -> SuiteConfig:
        if not self.options and self.task != "type":
            raise ValueError("`options: false` is only for `task: type`. Remove it")
        if self.slices and self.dataset.kind not in ("golden", FIELD):
            raise ValueError("`slices` are columns of a golden set's manifest. Remove the key")
        if self.label and self.task != "pairs":
            raise ValueError("`label` is only for `task: pairs`. Remove it")
        if self.dataset.kind == "wildlife-csi" and (self.task != "naming" or self.model_fields_set & {*_SAMPLING_KEYS}):
            raise ValueError("a wildlife-csi suite is frozen: its task is `naming`, and it takes no sampling keys")
        return self

    @model_validator(mode="after")
    def _can_be_offline(self) -> SuiteConfig:
        if self.offline and self.dataset.kind == "wildlife-csi":
            raise ValueError("`offline` is for your own photos, since Wildlife CSI is graded by iNaturalist. Remove it")
        return self

    @model_validator(mode="after")
    def _field_sets_only_detect(self) -> SuiteConfig:
        if (self.dataset.kind == FIELD) != (self.task == FIELD):
            raise ValueError("a field set is judged by detection. Set `dataset.kind: field`, and leave `task` out")
        return self

    @model_validator(mode="after")
    def _nothing_is_lacking(self) -> SuiteConfig:
        if "gate" in self.model_fields_set and self.gate is None:
            raise ValueError("`gate` is empty. Give it a `baseline`, or remove the line")
        if "prompt" in self.model_fields_set and not (self.prompt or "").strip():
            raise ValueError("`prompt` is empty. Write one, or remove the line")
        if self.schedule and self.schedule.fresh and not (self.gate and "{model}" in self.gate.baseline):
            raise ValueError(
                "`schedule.fresh` holds each model to its own promoted run. "
                f'Add `gate: {{baseline: "baselines/{self.id}/{{model}}.json"}}`'
            )
        return self

    @property
    def is_varied(self) -> bool:
        """Whether the suite has prompts or repeats of its own."""
        return (self.prompt, self.system_prompt, self.repeats) != (None, None, 1)

    @property
    def attribute(self) -> str | None:
        """The kind of label that the task asks about, or None where the dataset's own default applies."""
        return {"pairs": self.label, "worrying": "worrying", "type": "type"}.get(self.task, "species")

    @property
    def model_ids(self) -> list[str]:
        """The listed models, after the baseline if that is one."""
        baseline = self.gate and self.gate.baseline_model
        return list(dict.fromkeys([baseline, *self.models] if baseline else self.models))


def load_suite_config(path: Path) -> SuiteConfig:
    return validate(SuiteConfig, {**read_yaml(path), "id": path.stem}, path)
