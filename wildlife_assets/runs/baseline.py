"""This module holds a run's answers as the gate needs them, and saves and loads them as a baseline."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, json_text, read_json, write_atomic
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.pointers import awaits_dvc

FORMAT_VERSION = 1
Answers = Mapping[str, Any]
"""What a run answered to each task, in the form that its way of grading counts."""
ONE_ANSWER = (
    "has only one class to name, so it gives that answer whatever it hears. "
    "Judge its scores with `task: detection`, or with `--task detection`."
)
_NUMBER, _RANGES, _CURVE = r"-?[\d.]+(e[-+]\d+)?", r"(\d{1,6}(-\d{1,6})?( |$))*", r"[\d.]+ [\d.]+( [\d.]+:\d+:\d+)+"
SETTINGS = (
    *("sample_rate", "window_s", "hop_s", "min_window_s", "pooling", "output", "restrict_to_suite"),
    *("temperature", "reasoning_effort", "max_output_tokens", "normalize_audio", "max_audio_s"),
    "method_revision",
)
"""How a model was run, as opposed to which model it is."""


@dataclass(frozen=True)
class AnswerSheet:
    """An answer sheet is what one run answered to each task, and how that run was made."""

    model: str
    run_id: str
    tasks_hash: str
    grading: str | None
    answers: Answers
    settings: Row = field(default_factory=dict)
    classes: Mapping[str, str] = field(default_factory=dict)
    """By task, the model's own name for its answer, so that it can be matched again under other synonyms."""
    gaps: str | None = None
    """Why some answers are not the model's own, if so."""
    unknown: tuple[str, ...] = ()
    """The suite's species that the model has no class for."""
    moved: bool = False
    """The model's config now names an endpoint that gave none of these replies."""
    task: str | None = None
    """The suite's task. A file that does not say has one answer for each task."""
    evidence: Mapping[str, str] = field(default_factory=dict)
    """What its way of grading keeps of the model's scores, to explain a verdict."""
    has_one_answer: bool = False

    @property
    def digest(self) -> str:
        return sha256_json(self.answers)

    def save(self, path: Path, mend: str) -> bool:
        """Saves the sheet as a baseline, and returns whether the file changed."""
        if self.gaps:
            raise WildlifeError(f"The run of {self.model} has {self.gaps}, so it cannot be a baseline. {mend}")
        if self.has_one_answer:
            raise WildlifeError(f"{self.model} {ONE_ANSWER}")
        if self.moved:
            raise WildlifeError(f"The replies of {self.model} came from another endpoint. Ask this one with `--fresh`.")
        if path.exists() and path.stat().st_size and not _may_be_replaced(path):
            raise WildlifeError(f"{path} is no baseline, and is not replaced. Save to another .json file.")
        fields = ("model", "run_id", "tasks_hash", "grading", "answers", "settings", "classes", "task", "evidence")
        return write_atomic(
            path, json_text({"format_version": FORMAT_VERSION, **{name: getattr(self, name) for name in fields}})
        )

    @classmethod
    def load(cls, path: Path) -> AnswerSheet:
        saved = read_json(path)
        version = saved.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise WildlifeError(f"{path} was saved by a later release of wildlife-assets. Upgrade to read it.")
        answers, classes, settings = saved.get("answers"), saved.get("classes", {}), saved.get("settings", {})
        task, evidence = saved.get("task"), saved.get("evidence", {})
        if task == "detection":
            heard = list(answers.values()) if isinstance(answers, dict) else [None]
            readable = all(_has_texts(each, _RANGES) for each in heard) and _has_texts(evidence, _CURVE)
        else:
            readable = _has_texts(answers) and _has_texts(evidence, _NUMBER)
        readable &= isinstance(settings, dict) and _has_texts(classes)
        if version != FORMAT_VERSION or not readable or not isinstance(saved.get("tasks_hash"), str):
            raise WildlifeError(f"{path} is not a saved baseline.")
        model, run_id = str(saved.get("model")), str(saved.get("run_id"))
        sheet = cls(model, run_id, saved["tasks_hash"], saved.get("grading"), saved["answers"], settings, classes)
        return replace(sheet, task=task, evidence=evidence)


def _has_texts(values: object, pattern: str | None = None) -> bool:
    """Tells whether these are texts by name. Without a pattern to fit, one may be null."""
    return isinstance(values, dict) and all(
        re.fullmatch(pattern or "(?s).*", text) if isinstance(text, str) else text is None and not pattern
        for text in values.values()
    )


def _may_be_replaced(path: Path) -> bool:
    """Tells whether a file is a baseline, or a .json file that a merge or a cut has damaged."""
    with suppress(ValueError):
        stored = json.loads(path.read_bytes())
        return not stored or (isinstance(stored, dict) and {"answers", "tasks_hash"} <= stored.keys())
    return path.suffix == ".json" and bool(re.search(rb'"answers"|^version https|<<<<<<<', path.read_bytes()))


def saved_baseline(path: Path) -> AnswerSheet:
    if not path.exists():
        pull = awaits_dvc(path) if path.with_name(path.name + ".dvc").exists() else None
        raise WildlifeError(f"{path} {pull}" if pull else f"There is no baseline at {path}.")
    return AnswerSheet.load(path)
