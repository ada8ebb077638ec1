"""This module records that a person accepts one model's falls against one baseline, in a file to commit."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from wildlife_assets.config.defaults import ACCEPTED_FILE
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import now, read_json, read_text, write_atomic
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.stats.comparison import Comparison

FORMAT_VERSION = 1
_ROUNDING = 1e-12


class Fall(BaseModel):
    """A fall is one figure in the baseline and in the candidate."""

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


def falls_of(comparison: Comparison) -> tuple[dict[str, Fall], dict[str, Fall]]:
    """Returns the falls that block: those of species' F1, and the overall ones."""

    def fall(before: Fraction, after: Fraction) -> Fall:
        return Fall(before=float(before), after=float(after))

    overall = {"recall": fall(*comparison.recall)} if comparison.fell_as_a_whole else {}
    if (precision := comparison.precision) and precision.blocks:
        overall["precision"] = fall(precision.baseline, precision.candidate)
    return {c.species: fall(c.baseline.f1, c.candidate.f1) for c in comparison.having("regressed")}, overall


def binding(baseline: AnswerSheet, candidate: AnswerSheet) -> dict[str, str]:
    return {
        "model_sha256": str(candidate.identity),
        "baseline_sha256": sha256_json([baseline.identity, baseline.digest]),
    }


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


def digest_of(accepted: Sequence[Acceptance]) -> str | None:
    return sha256_json([each.model_dump() for each in accepted])[:12] if accepted else None


def applied(
    accepted: Sequence[Acceptance], bound: Mapping[str, str], comparison: Comparison
) -> tuple[Comparison, Acceptance | None]:
    """Marks the falls that were accepted for this pair of runs, and returns the acceptance if it excuses any."""
    found = next((each for each in reversed(accepted) if each.model_dump(include=set(bound)) == bound), None)
    if found is None:
        return comparison, None
    species, overall = (
        {name for name, fall in falls.items() if name in known and known[name].covers(fall)}
        for falls, known in zip(falls_of(comparison), (found.f1, found.overall))
    )
    changes = [replace(each, status="accepted") if each.species in species else each for each in comparison.changes]
    precision = comparison.precision
    if precision and "precision" in overall:
        precision = replace(precision, blocks=False)
    marked = replace(comparison, changes=changes, precision=precision, accepted=frozenset(overall))
    return marked, found if species or overall else None


def record(path: Path, reason: str, comparison: Comparison, baseline: AnswerSheet, candidate: AnswerSheet) -> None:
    """Adds the falls of a comparison to the file, in place of any earlier entry for the same two runs."""
    bound, (species, overall) = binding(baseline, candidate), falls_of(comparison)
    names = {"model": candidate.model, "baseline": baseline.model, "reason": " ".join(reason.split())}
    entry = Acceptance(**names, **bound, accepted_at=now()[:10], f1=species, overall=overall)
    kept = [each for each in read_accepted(path) if each.model_dump(include=set(bound)) != bound]
    entries = [each.model_dump() for each in (*kept, entry)]
    write_atomic(path, json.dumps({"format_version": FORMAT_VERSION, "accepted": entries}, indent=2) + "\n")


def accepted_path(workspace: Workspace, suite_id: str, tasks: TaskSet | None = None) -> Path:
    """Returns a suite's file: beside the manifest of a local golden set, and else under accepted/ in the workspace."""
    beside = (path for path in (tasks.sources if tasks else ()) if path.name == ACCEPTED_FILE)
    return next(beside, workspace.root / "accepted" / f"{suite_id}.json")
