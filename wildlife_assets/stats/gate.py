"""The per-species F1 gate, and how far its verdict can be trusted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, Optional

import numpy as np

from wildlife_assets.core.gate_config import Policy
from wildlife_assets.stats import noise
from wildlife_assets.stats.metrics import Counts, per_class

Outcome = Literal["passed", "regressed", "incomplete", "ungated"]
Status = Literal["regressed", "unconfirmed", "too_few", "fell", "improved", "unchanged"]
"""`fell` is a drop within the threshold. The two before it are drops past it that a policy lets through."""
Answers = Mapping[str, Optional[str]]
"""The class that a run gave for each task id."""

EXIT_CODES: dict[str, int] = {"passed": 0, "ungated": 0, "regressed": 1, "incomplete": 2}
PAST_THRESHOLD = ("regressed", "unconfirmed", "too_few")
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Change:
    species: str
    baseline: Counts
    candidate: Counts
    status: Status
    p_value: float
    """Of a fall this large in any species, between equally good runs."""
    lost: bool
    """The candidate has no class for it, so its fall is no matter of chance."""
    fragile: bool
    """One more miss would trip the gate."""
    units: int
    """Its independent recordings or groups."""

    @property
    def delta(self) -> Fraction:
        return self.candidate.f1 - self.baseline.f1

    @property
    def confirmed(self) -> bool:
        return self.delta < 0 and (self.lost or self.p_value <= noise.ALPHA)

    @property
    def evidence(self) -> str:
        return "confirmed" if self.confirmed else "could be noise"


@dataclass(frozen=True)
class Flip:
    """A task that the two runs answered differently."""

    task_id: str
    truth: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Comparison:
    policy: Policy
    changes: list[Change]
    """Worst first."""
    flips: list[Flip]
    false_alarm_rate: float
    """How often an equally good run, differing from the baseline on the same tasks, would trip this policy."""
    overall_p_value: float
    units: int

    @property
    def fell_as_a_whole(self) -> bool:
        """Falls that are each too small to confirm can be beyond doubt together."""
        return self.overall_p_value <= noise.ALPHA and bool(self.having("unconfirmed"))

    @property
    def unprovable(self) -> list[Change]:
        """Species that `require_significance` leaves unprotected."""
        return [c for c in self.changes if self.policy.require_significance and c.units < noise.FEWEST_UNITS]

    def having(self, *statuses: str) -> list[Change]:
        return [change for change in self.changes if change.status in statuses]

    @property
    def broke(self) -> list[Flip]:
        return [flip for flip in self.flips if flip.before == flip.truth]

    @property
    def fixed(self) -> list[Flip]:
        return [flip for flip in self.flips if flip.after == flip.truth]

    @property
    def too_few(self) -> list[Change]:
        return [c for c in self.changes if c.fragile or c.baseline.sample_count < self.policy.min_samples]

    def behind(self) -> dict[str, list[Flip]]:
        """For each species that fell past its threshold, the hits that it lost and the false alarms that it gained."""
        found: dict[str, list[Flip]] = {change.species: [] for change in self.having(*PAST_THRESHOLD)}
        for flip in self.flips:
            if flip.before == flip.truth and flip.truth in found:
                found[flip.truth].append(flip)
            if flip.after and flip.after != flip.truth and flip.after in found:
                found[flip.after].append(flip)
        return found


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str
    threshold: float | None = None
    baseline: str | None = None
    comparison: Comparison | None = None


def exact(share: float) -> Fraction:
    # From the decimal text: in floats 0.90 - 0.85 exceeds 0.05 and 0.85 - 0.80 does not.
    return Fraction(str(share))


def compare(
    truths: Mapping[str, str],
    baseline: Answers,
    candidate: Answers,
    policy: Policy,
    groups: Mapping[str, str] | None = None,
    lost: Collection[str] = (),
) -> Comparison:
    """Both runs must have an entry for every task. Tasks that share a group are not independent."""
    before, after = (per_class((truth, run[task]) for task, truth in truths.items()) for run in (baseline, candidate))
    flips = [Flip(t, truths[t], baseline[t], candidate[t]) for t in sorted(truths) if baseline[t] != candidate[t]]
    unit = {task: f"group {group}" if (group := (groups or {}).get(task)) else f"task {task}" for task in truths}
    units = Counter(truth for truth, _ in {(truths[task], unit[task]) for task in truths})
    differing = [(unit[flip.task_id], flip.truth, flip.before, flip.after) for flip in flips]
    test = noise.swap_test(before, after, differing, _trips(before, policy))
    changes = [
        _change(name, before[name], after[name], policy, test.p_values[name], name in lost, units[name])
        for name in before
    ]
    order = (*PAST_THRESHOLD, "fell", "improved", "unchanged")
    changes.sort(key=lambda change: (order.index(change.status), change.delta, change.species))
    rate = test.tripped_and_confirmed if policy.require_significance else test.tripped
    return Comparison(policy, changes, flips, rate, test.overall_p_value, len(set(unit.values())))


def _is_past(species: str, before: Counts, after: Counts, policy: Policy) -> bool:
    allowed = exact(policy.thresholds.get(species, policy.threshold))
    return before.f1 - after.f1 > allowed * (before.f1 if policy.relative else 1)


def _change(
    species: str, before: Counts, after: Counts, policy: Policy, p_value: float, lost: bool, units: int
) -> Change:
    status: Status = "fell" if after.f1 < before.f1 else "improved" if after.f1 > before.f1 else "unchanged"
    if _is_past(species, before, after, policy):
        status = "regressed"
        if not lost and before.sample_count < policy.min_samples:
            status = "too_few"
        elif not lost and policy.require_significance and p_value > noise.ALPHA:
            status = "unconfirmed"
    start = before if before.true_positives else Counts(before.sample_count, 0, 0)
    one_miss = Counts(start.true_positives - 1, start.false_positives, start.false_negatives + 1)
    return Change(species, before, after, status, p_value, lost, _is_past(species, start, one_miss, policy), units)


def _trips(before: Mapping[str, Counts], policy: Policy) -> noise.Trips:
    """`_is_past` and `min_samples`, for many swaps at once."""
    allowed = np.array([policy.thresholds.get(name, policy.threshold) for name in before])
    judged = np.array([counts.sample_count >= policy.min_samples for counts in before.values()])
    return lambda old, new: judged & (old - new > allowed * (old if policy.relative else 1) + _ROUNDING)
