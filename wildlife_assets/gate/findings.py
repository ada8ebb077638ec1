"""A finding is one thing that the gate noticed. The outcome follows from the findings alone."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from wildlife_assets.core.ways_out import WayOut

Outcome = Literal["passed", "regressed", "incomplete", "ungated"]
EXIT_CODES: dict[str, int] = {"passed": 0, "ungated": 0, "regressed": 1, "incomplete": 2}
Effect = Literal["blocks", "undecided", "note"]
"""`blocks` makes the verdict `regressed`, and `undecided` keeps it from being `passed`."""


@dataclass(frozen=True)
class Finding:
    """What a rule found. It holds data only, which `verdicts/sentences.py` words by its `kind`."""

    kind: str
    effect: Effect = "note"
    species: tuple[str, ...] = ()
    numbers: Mapping[str, float] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    """Anything else that its sentence needs, as JSON values."""
    way_out: WayOut | None = None

    @property
    def blocks(self) -> bool:
        return self.effect == "blocks"


class CannotJudge(Exception):
    """Two runs cannot be compared at all, for the reason that the finding gives."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


def outcome_of(findings: Iterable[Finding], *, was_compared: bool) -> Outcome:
    effects = {finding.effect for finding in findings}
    if "blocks" in effects:
        return "regressed"
    if "undecided" in effects:
        return "incomplete"
    return "passed" if was_compared else "ungated"
