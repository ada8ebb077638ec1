"""The file in which a person accepts one model's falls against one baseline. It is meant to be committed."""

from __future__ import annotations

import json
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from wildlife_assets.config.defaults import ACCEPTED_FILE
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import editing, read_json, read_text, write_atomic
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
    """Falls that a person accepted. It holds only for these weights, settings and baseline, and for no larger fall."""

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
    """Adds an acceptance to the file, and keeps all that people wrote there.

    An earlier one for the same two runs is brought up to date, and its reason moves to `earlier_reasons`.
    """
    with editing(path) as target:
        runs = [each.runs for each in read_accepted(target)]
        saved = read_json(target, read_text) if target.exists() and target.stat().st_size else {}
        entries = saved.get("accepted", [])
        same = [each for each, its_runs in zip(entries, runs) if its_runs == entry.runs]
        for earlier in same:
            if earlier["reason"] != entry.reason:
                earlier["earlier_reasons"] = [*earlier.get("earlier_reasons", ()), earlier["reason"]]
            earlier.update(entry.model_dump())
        if not same:
            entries.append(entry.model_dump())
        content = {"format_version": FORMAT_VERSION, **saved, "accepted": entries}
        write_atomic(target, json.dumps(content, indent=2, ensure_ascii=False) + "\n")


def accepted_path(workspace: Workspace, suite_id: str, tasks: TaskSet | None = None) -> Path:
    """Returns a suite's file: beside the manifest of a local golden set, and else under accepted/ in the workspace."""
    beside = (path for path in (tasks.sources if tasks else ()) if path.name == ACCEPTED_FILE)
    return next(beside, workspace.root / "accepted" / f"{suite_id}.json")
