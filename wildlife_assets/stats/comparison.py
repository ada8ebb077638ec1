"""Compares two runs' counts species by species, under a policy, and says how far that can be trusted."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.config.gate import Policy
from wildlife_assets.stats import noise
from wildlife_assets.stats.interval import Interval, Pairs, change_interval, pairs_by_species
from wildlife_assets.stats.metrics import Counts, Tally, overall, pooled, totals
from wildlife_assets.stats.power import more_units_needed

Status = Literal["regressed", "accepted", "unconfirmed", "too_few", "fell", "improved", "unchanged"]
"""`fell` is a drop within the threshold. The three before it are drops past it that are let through."""

SpeciesFinding = Literal["worse", "no worse", "better", "cannot tell"]
"""What can be said of a species beyond the files that it was judged on."""

PAST_THRESHOLD = ("regressed", "accepted", "unconfirmed", "too_few")
_COLLAPSE = Fraction(1, 4)
"""A run that keeps less than this share of the baseline's hits has collapsed, whatever the thresholds."""
_ROUNDING = 1e-12
_ANY_CHANGE = Interval(-1, 1)
_Figure = TypeVar("_Figure", Fraction, noise.Floats)


@dataclass(frozen=True)
class Change:
    """One species' counts in both runs, and what the gate makes of them."""

    species: str
    baseline: Counts
    candidate: Counts
    status: Status
    p_value: float
    """The probability that chance alone gives some species a fall this large."""
    lost: bool
    """The candidate can never report it, so its fall is no matter of chance."""
    fragile: bool
    """One more miss would trip the gate."""
    units: int
    """Its independent recordings or groups."""
    can_fall: bool = True
    """Whether losing all of the baseline's hits would be past the threshold."""
    more_needed: int | None = None
    """Roughly how many more units would confirm a fall past the threshold that could be noise."""
    finding: SpeciesFinding = "cannot tell"
    interval: Interval = _ANY_CHANGE
    """The 95% interval of the change in F1."""
    fell_in: int = 0
    """In how many of its units the candidate makes more mistakes."""

    @property
    def delta(self) -> Fraction:
        return self.candidate.f1 - self.baseline.f1

    @property
    def confirmed(self) -> bool:
        return self.delta < 0 and (self.lost or self.p_value <= noise.ALPHA)


@dataclass(frozen=True)
class Precision:
    """The precision of all of each run's detections, those of species that are not in the set included."""

    counts: tuple[Counts, Counts]
    p_value: float
    is_past: bool
    blocks: bool

    @property
    def baseline(self) -> Fraction:
        return self.counts[0].precision

    @property
    def candidate(self) -> Fraction:
        return self.counts[1].precision


@dataclass(frozen=True)
class Kept:
    """The animals that each run does not call blank, as its hits, and those that it does, as its misses."""

    counts: tuple[Counts, Counts]
    is_past: bool = False
    confirmed: bool = False
    blocks: bool = False


@dataclass(frozen=True)
class Comparison:
    """Every species' change between two runs, under one policy."""

    policy: Policy
    changes: list[Change]
    """Worst first."""
    false_alarm_rate: float
    """How often an equally good run, differing from the baseline on the same tasks, would trip this policy."""
    overall_p_value: float
    units: int
    precision: Precision | None = None
    accepted: frozenset[str] = frozenset()
    """The overall figures whose fall a person has accepted: `precision`, `recall` or `animals_kept`."""
    kept: Kept | None = None

    @property
    def fell_as_a_whole(self) -> bool:
        """Whether the loss of hits is beyond doubt, and is a collapse or includes falls that a policy would excuse."""
        old, new = self.recall
        is_large = new < old * _COLLAPSE or bool(self.having("unconfirmed", "too_few"))
        return self.overall_p_value <= noise.ALPHA and is_large and "recall" not in self.accepted

    @property
    def recall(self) -> tuple[Fraction, Fraction]:
        """The share of all true cases that the baseline found, and that the candidate did."""
        return pooled(c.baseline for c in self.changes).recall, pooled(c.candidate for c in self.changes).recall

    @property
    def unprovable(self) -> list[Change]:
        """Species that `require_significance` leaves unprotected."""
        return [c for c in self.changes if self.policy.require_significance and c.units < noise.FEWEST_UNITS]

    def having(self, *statuses: str) -> list[Change]:
        return [change for change in self.changes if change.status in statuses]

    @property
    def too_few(self) -> list[Change]:
        return [c for c in self.changes if c.fragile or c.baseline.sample_count < self.policy.min_samples]


def exact(share: float) -> Fraction:
    # From the decimal text: in floats 0.90 - 0.85 exceeds 0.05 and 0.85 - 0.80 does not.
    return Fraction(str(share))


def allowed_fall(policy: Policy, before: _Figure, species: str | None = None) -> _Figure:
    """Returns how far a figure may fall from `before`. An overall figure has no `species`."""
    threshold = policy.thresholds.get(species or "", policy.threshold)
    allowed: Any = exact(threshold) if isinstance(before, Fraction) else threshold
    fall: _Figure = allowed * before if policy.relative else allowed
    return fall


def is_past(policy: Policy, before: Fraction, after: Fraction, species: str | None = None) -> bool:
    """Tells whether a fall is past the threshold."""
    return before - after > allowed_fall(policy, before, species)


def compare(
    baseline: Tally, candidate: Tally, policy: Policy, lost: Collection[str] = (), *, with_precision: bool = False
) -> Comparison:
    """Compares two runs' counts of the same units. `lost` are the species that the candidate can never report."""
    before, after = totals(baseline), totals(candidate)
    pairs = pairs_by_species(baseline, candidate)
    test = noise.swap_test(baseline, candidate, _trips(before, policy, with_precision), with_precision=with_precision)
    changes = []
    for name in before:
        lost_hits = _lost_hits(pairs[name])
        change = _change(name, before[name], after[name], policy, test.p_values[name], name in lost, len(lost_hits))
        if change.status in PAST_THRESHOLD and not change.confirmed:
            change = replace(change, more_needed=more_units_needed(lost_hits, test.critical))
        changes.append(_with_finding(change, pairs[name], policy))
    order = (*PAST_THRESHOLD, "fell", "improved", "unchanged")
    changes.sort(key=lambda change: (order.index(change.status), change.delta, change.species))
    rate = test.tripped_and_confirmed if policy.require_significance else test.tripped
    precision = _precision(baseline, candidate, policy, test) if with_precision else None
    return Comparison(policy, changes, rate, test.overall_p_value, len(baseline), precision)


def compare_kept(baseline: Tally, candidate: Tally, policy: Policy) -> Kept:
    """Judges the share of animals that are kept as a species' F1 is judged. Each tally has one class."""
    old, new = overall(baseline), overall(candidate)
    if not is_past(policy, old.recall, new.recall):
        return Kept((old, new))
    (p_value,) = noise.swap_test(baseline, candidate, _trips(totals(baseline), policy, False)).p_values.values()
    confirmed = p_value <= noise.ALPHA
    may_be_excused = policy.require_significance or old.sample_count < policy.min_samples
    return Kept((old, new), True, confirmed, confirmed or not may_be_excused)


def _lost_hits(pairs: Pairs) -> list[int]:
    """Returns how many hits the candidate lost in each unit that holds the species."""
    return [old.true_positives - new.true_positives for old, new in pairs.elements() if old.sample_count]


def _with_finding(change: Change, pairs: Pairs, policy: Policy) -> Change:
    interval = change_interval(pairs)
    finding: SpeciesFinding = "cannot tell"
    if change.confirmed:  # the test has ruled out a rise, which the interval must not then allow
        interval = Interval(interval.low, min(interval.high, 0))
    if change.confirmed and change.status in PAST_THRESHOLD:
        finding = "worse"
    elif interval.low > 0:
        finding = "better"
    elif -interval.low <= allowed_fall(policy, change.baseline.f1, change.species):
        finding = "no worse"
    fell_in = sum(count for (old, new), count in pairs.items() if old.sample_count and new.mistakes > old.mistakes)
    return replace(change, finding=finding, interval=interval, fell_in=fell_in)


def _precision(baseline: Tally, candidate: Tally, policy: Policy, test: noise.Noise) -> Precision:
    old, new = overall(baseline), overall(candidate)
    past = is_past(policy, old.precision, new.precision)
    is_excused = policy.require_significance and test.precision_p_value > noise.ALPHA
    return Precision((old, new), test.precision_p_value, past, past and not is_excused)


def _change(
    species: str, before: Counts, after: Counts, policy: Policy, p_value: float, lost: bool, units: int
) -> Change:
    status: Status = "fell" if after.f1 < before.f1 else "improved" if after.f1 > before.f1 else "unchanged"
    if is_past(policy, before.f1, after.f1, species):
        status, is_in_doubt = "regressed", not lost and p_value > noise.ALPHA
        if is_in_doubt and before.sample_count < policy.min_samples:
            status = "too_few"
        elif is_in_doubt and policy.require_significance:
            status = "unconfirmed"
    start = before if before.true_positives else Counts(before.sample_count, 0, 0)
    one_miss = Counts(start.true_positives - 1, start.false_positives, start.false_negatives + 1)
    fragile = is_past(policy, start.f1, one_miss.f1, species)
    can_fall = is_past(policy, before.f1, Fraction(0), species)
    return Change(species, before, after, status, p_value, lost, fragile, units, can_fall)


def _trips(before: Mapping[str, Counts], policy: Policy, with_precision: bool) -> noise.Trips:
    """Applies the threshold and `min_samples` to many swaps at once. The last column may be overall precision."""
    columns: list[str | None] = [*before, None] if with_precision else list(before)
    judged = np.array([name is None or before[name].sample_count >= policy.min_samples for name in columns])

    def trips(old: noise.Floats, new: noise.Floats) -> NDArray[np.bool_]:
        allowed = np.empty_like(old)
        for column, name in enumerate(columns):
            allowed[:, column] = allowed_fall(policy, old[:, column], name)
        return np.asarray(judged & (old - new > allowed + _ROUNDING))

    return trips
