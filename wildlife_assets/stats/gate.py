"""The per-species F1 gate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, Optional

from wildlife_assets.stats.metrics import Counts, per_class

Outcome = Literal["passed", "regressed", "incomplete", "ungated"]
Answers = Mapping[str, Optional[str]]
"""The class that a run gave for each task id."""

EXIT_CODES: dict[str, int] = {"passed": 0, "ungated": 0, "regressed": 1, "incomplete": 2}


@dataclass(frozen=True)
class Change:
    species: str
    baseline: Counts
    candidate: Counts
    status: Literal["regressed", "fell", "improved", "unchanged"]
    """`fell` is a drop within the threshold."""

    @property
    def delta(self) -> Fraction:
        return self.candidate.f1 - self.baseline.f1


@dataclass(frozen=True)
class Flip:
    """A task that exactly one of the two runs got right."""

    task_id: str
    truth: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    """Worst first."""
    broke: list[Flip]
    fixed: list[Flip]

    def having(self, status: str) -> list[Change]:
        return [change for change in self.changes if change.status == status]


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str
    threshold: float | None = None
    baseline: str | None = None
    comparison: Comparison | None = None


def compare(truths: Mapping[str, str], baseline: Answers, candidate: Answers, threshold: float) -> Comparison:
    """Both runs must have an entry for every task."""
    before, after = (per_class((truth, run[task]) for task, truth in truths.items()) for run in (baseline, candidate))
    # Fractions, from the threshold's decimal text: in floats 0.90 - 0.85 exceeds 0.05 and 0.85 - 0.80 does not.
    allowed = Fraction(str(threshold))
    changes = [_change(species, before[species], after[species], allowed) for species in before]
    flips = [Flip(task, truth, baseline[task], candidate[task]) for task, truth in sorted(truths.items())]
    return Comparison(
        changes=sorted(changes, key=lambda change: (change.status == "unchanged", change.delta, change.species)),
        broke=[flip for flip in flips if flip.before == flip.truth != flip.after],
        fixed=[flip for flip in flips if flip.before != flip.truth == flip.after],
    )


def _change(species: str, before: Counts, after: Counts, allowed: Fraction) -> Change:
    drop = before.f1 - after.f1
    if drop > 0:
        return Change(species, before, after, "regressed" if drop > allowed else "fell")
    return Change(species, before, after, "improved" if drop < 0 else "unchanged")
