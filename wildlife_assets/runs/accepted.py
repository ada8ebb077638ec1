"""The file in which a person accepts one model's falls against one baseline. It is meant to be committed."""

from __future__ import annotations

import json
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from wildlife_assets.config.defaults import ACCEPTED_FILE
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_json, read_text, write_atomic
from wildlife_assets.core.tasks import TaskSet

FORMAT_VERSION = 1
_ROUNDING = 1e-12


class Fall(BaseModel):
    """One figure in the baseline and in the candidate."""

    before: float = Field(ge=0, le=1)
    after: float = Field(ge=0, le=1)

    def covers(self, other: Fall) -> bool:
        return other.before - other.after <= self.before - self.after + _ROUNDING


class Acceptance(BaseModel):
    """An acceptance holds only for the weights, settings and baseline that it names, and for falls no larger."""

    reason: str = Field(min_length=1)
    model: str
    accepted_at: str
    model_sha256: str
    """Of the weights and settings."""
    baseline: str
    baseline_sha256: str
    f1: dict[str, Fall]
    """By species."""
    overall: dict[str, Fall]
    """Overall precision and recall, where their fall blocks."""

    @property
    def runs(self) -> tuple[str, str]:
        return self.model_sha256, self.baseline_sha256


def read_accepted(path: Path | None) -> list[Acceptance]:
    if not (path and path.exists() and path.stat().st_size):
        return []
    saved = read_json(path, read_text)
    if saved.get("format_version") not in (None, FORMAT_VERSION):
        raise WildlifeError(f"{path} is of another kind, or of a later release. Give another file, or upgrade.")
    try:
        return [Acceptance.model_validate(each) for each in saved["accepted"]]
    except (ValidationError, KeyError, TypeError):
        raise WildlifeError(
            f"{path} is no list of accepted falls. Restore it, or delete it and accept again."
        ) from None


def record(path: Path, entry: Acceptance) -> None:
    """Adds an acceptance to the file, in place of any earlier one for the same two runs."""
    kept = [each for each in read_accepted(path) if each.runs != entry.runs]
    entries = [each.model_dump() for each in (*kept, entry)]
    write_atomic(path, json.dumps({"format_version": FORMAT_VERSION, "accepted": entries}, indent=2) + "\n")


def accepted_path(workspace: Workspace, suite_id: str, tasks: TaskSet | None = None) -> Path:
    """Returns a suite's file: beside the manifest of a local golden set, and else under accepted/ in the workspace."""
    beside = (path for path in (tasks.sources if tasks else ()) if path.name == ACCEPTED_FILE)
    return next(beside, workspace.root / "accepted" / f"{suite_id}.json")
