"""What a person's answers on a random few detections say of the change in F1, or in precision.

The detections fall into three groups whose sizes are exact: those that both models make, those that the update lost
and those that it gained. Only the number of right ones in each is unknown. It gets a beta-binomial posterior, which is
integrated on a fixed grid, so the same answers always give the same finding.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.config.gate import Policy
from wildlife_assets.stats.comparison import SpeciesFinding, allowed_fall
from wildlife_assets.stats.interval import Interval
from wildlife_assets.stats.noise import Floats

GROUPS = ("both", "lost", "gained")
_TAIL = 0.025
# The figures below are set by `benchmarks/field_errors.py`. They keep the error rates with a look after every answer.
_CLEAR_FALL, _DOUBT_OF_A_PASS = 1.3, 0.0005
"""A pass needs its interval to be within the threshold, and a fall this many times as large to be this unlikely."""
_REAL_FALL, _DOUBT_OF_A_BLOCK = 0.25, 0.002
"""A fall is real from this share of the threshold up. A block leaves this much doubt of that, over all figures."""

_TO_RULE_OUT = 10
"""A new species is not there if so many of its detections, drawn at random, were false and none was real."""
_UNSURE_TO_GIVE_UP = 20
_SCORES = np.linspace(-4, 4, 21)
_LEVELS = np.array([NormalDist().cdf(score) for score in _SCORES])
_WEIGHTS = np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_FINEST = 4000
_COUNTLESS = 1e9
_ROUNDING = 1e-12


class Votes(NamedTuple):
    yes: int = 0
    no: int = 0
    unsure: int = 0


class Group(NamedTuple):
    """One group's size and answers. Only those that were `drawn` are a random sample of it."""

    size: int
    drawn: Votes = Votes()
    others: Votes = Votes()

    @property
    def answers(self) -> int:
        return sum(self.drawn) + sum(self.others)

    @property
    def unanswered(self) -> int:
        return self.size - self.answers

    @property
    def share(self) -> float:
        """The likeliest share that is right, drawn toward a half while the answers are few."""
        return (self.drawn.yes + 1) / (self.drawn.yes + self.drawn.no + 2)

    @property
    def right(self) -> float | None:
        """An estimate of how many are right, or None if no answer says anything of that."""
        yes, no = self.drawn.yes + self.others.yes, self.drawn.no + self.others.no
        if yes + no == self.size:
            return yes
        sample = self.drawn.yes + self.drawn.no
        return min(max(self.size * self.drawn.yes / sample, yes), self.size - no) if sample else None


Groups = tuple[Group, Group, Group]


@dataclass(frozen=True)
class Evidence:
    """The evidence on one species' F1. With no `species`, it is on the precision of all detections."""

    groups: Groups
    policy: Policy
    species: str | None = None
    rivals: int = 1
    """How many figures need answers, each of which chance could make look worse."""

    @cached_property
    def finding(self) -> SpeciesFinding:
        if self.is_invented:
            return "worse"
        return "cannot tell" if self._awaits_a_sign else self._of_the_fall

    @property
    def is_invented(self) -> bool:
        """Whether the update adds a species that is not there. No F1 shows that, since it is 0 in both models."""
        gained = self.groups[2]
        is_ruled_out = gained.drawn.no >= _TO_RULE_OUT or gained.drawn.no + gained.others.no == gained.size
        return self._is_new_and_unheard and is_ruled_out

    @property
    def _is_new_and_unheard(self) -> bool:
        """Whether the baseline hardly reports the species, the update often does, and nobody has said yes to it."""
        both, lost, gained = (group.size for group in self.groups)
        is_new = both + lost < max(self.policy.min_samples, _TO_RULE_OUT) <= gained - lost
        return bool(self.species) and is_new and not any(each.drawn.yes + each.others.yes for each in self.groups)

    @property
    def _awaits_a_sign(self) -> bool:
        """Whether all that is left to learn is if a new species is there at all."""
        return self._is_new_and_unheard and self._of_the_fall in ("no worse", "better")

    @cached_property
    def _of_the_fall(self) -> SpeciesFinding:
        worst = self._at_worst
        if worst.chance_past(1) <= _TAIL and worst.chance_past(_CLEAR_FALL) <= _DOUBT_OF_A_PASS:
            return "better" if worst.chance_of_no_rise <= _TAIL / 10 else "no worse"
        best = self._at_best
        if best.chance_past(1) > 0.5 and 1 - best.chance_of_a_real_fall <= _DOUBT_OF_A_BLOCK / self.rivals:
            return "worse"
        return "cannot tell"

    @cached_property
    def interval(self) -> Interval:
        """The 95% interval of the change. It also spans whatever the `unsure` answers and the unasked groups hide."""
        return Interval(-self._at_worst.quantile(1 - _TAIL), -self._at_best.quantile(_TAIL))

    @property
    def answers(self) -> int:
        return sum(group.answers for group in self.groups)

    @cached_property
    def can_be_settled(self) -> bool:
        """Whether it is open, and more answers could change that. They cannot if too many have been `unsure`."""
        if self.finding != "cannot tell" or not any(group.unanswered for group in self.groups):
            return False
        has_patience = sum(group.drawn.unsure for group in self.groups) < _UNSURE_TO_GIVE_UP
        if self._awaits_a_sign:
            return has_patience and self.groups[2].unanswered > 0
        if has_patience:
            return True
        return self._at_worst.chance_past(1) < 1 - _TAIL or self._at_best.chance_past(1) > _TAIL

    @property
    def likeliest(self) -> tuple[float, float]:
        """The figure in the baseline and in the update, with half of an unasked group taken for right."""
        rights = [each.size / 2 if each.right is None else each.right for each in self.groups]
        before, after = self._figures(*np.array(rights, np.float64))
        return float(before[0]), float(after[0])

    def estimate(self) -> tuple[float, float] | None:
        """Returns the figure in the baseline and in the update, if every group has an answer."""
        return None if any(group.right is None for group in self.groups) else self.likeliest

    def next_groups(self, count: int) -> list[int]:
        """Gives each of the next questions to the group in which it narrows the interval most."""
        if self._awaits_a_sign:
            return [GROUPS.index("gained")] * min(count, self.groups[2].unanswered)
        asked, chosen = [sum(group.drawn) for group in self.groups], []
        left = [group.unanswered for group in self.groups]
        for _ in range(min(count, sum(left))):
            gains = [
                spread**2 / (n + 1) / (n + 2) if rest else -1 for spread, n, rest in zip(self._spreads, asked, left)
            ]
            best = gains.index(max(gains))
            asked[best] += 1
            left[best] -= 1
            chosen.append(best)
        return chosen

    @cached_property
    def answers_left(self) -> int:
        """A rough number of further answers, if they go on as they have so far. It is a normal approximation."""
        if not self.can_be_settled:
            return 0
        if self._awaits_a_sign:
            return min(_TO_RULE_OUT - self.groups[2].drawn.no, self.groups[2].unanswered)
        before, after = self._figures(*np.array([group.size * group.share for group in self.groups]))
        fall = float((before - after)[:2].max())
        allowed = float(np.max(allowed_fall(self.policy, before, self.species)))
        if fall > allowed:
            gap, doubt = fall - allowed * _REAL_FALL, _DOUBT_OF_A_BLOCK / self.rivals
        else:
            gap, doubt = max(allowed * _CLEAR_FALL - fall, allowed * 0.75, 1e-3), _DOUBT_OF_A_PASS
        # While the fall is barely known, it is unlikely to lie just where it is hardest to settle.
        variance = sum(spread**2 / (sum(group.drawn) + 1) for spread, group in zip(self._spreads, self.groups))
        needed = (NormalDist().inv_cdf(doubt) * sum(self._spreads)) ** 2 / (gap**2 + variance / 2)
        unanswered, drawn = sum(each.unanswered for each in self.groups), sum(sum(each.drawn) for each in self.groups)
        needed /= 1 + needed / sum(group.size for group in self.groups)
        return min(max(math.ceil(needed) - drawn, 3), unanswered)

    @cached_property
    def _spreads(self) -> list[float]:
        """How far one answer's randomness in each group moves the fall, on the side on which a pass is in doubt."""
        sizes = np.array([group.size for group in self.groups], np.float64)
        shares = np.array([group.share for group in self.groups])
        deviations = np.sqrt(shares * (1 - shares))
        errors = deviations / np.sqrt([group.drawn.yes + group.drawn.no + 1 for group in self.groups])
        doubted = np.clip(shares + errors * [0, 1, -1], 0, 1)
        # Row k has group k all wrong and then all right, with the other two as they are doubted to be.
        ends = np.where(np.eye(3, dtype=bool)[:, None], np.array([0, 1])[:, None], doubted) * sizes
        before, after = self._figures(ends[..., 0], ends[..., 1], ends[..., 2])
        falls = (before - after)[:2].max(axis=0)
        return [float(each) for each in np.abs(falls[:, 1] - falls[:, 0]) * deviations]

    @cached_property
    def _at_worst(self) -> _Falls:
        """The falls if whatever is unknown counts against the update: lost calls are real, and gained ones false."""
        return self._falls(is_worst=True)

    @cached_property
    def _at_best(self) -> _Falls:
        is_known = all(np.array_equal(_rights(each, False), _rights(each, True)) for each in self.groups)
        return self._at_worst if is_known else self._falls(is_worst=False)

    def _falls(self, *, is_worst: bool) -> _Falls:
        both, lost, gained = self.groups
        # More right ones among `both` can raise the fall or lower it, so values between its extremes are tried.
        fewest, most = _rights(both, False), _rights(both, True)
        tried = 1 if np.array_equal(fewest, most) else 17 if len(fewest) == 1 else 2
        shared = np.linspace(fewest, most, tried)[:, :, None, None]
        rights = _rights(lost, is_worst)[:, None], _rights(gained, not is_worst)
        before, after = self._figures(shared, *rights)
        of_both, of_lost, of_gained = (_WEIGHTS if len(each) > 1 else np.ones(1) for each in (fewest, *rights))
        weights = of_both[:, None, None] * of_lost[:, None] * of_gained
        return _Falls(before - after, allowed_fall(self.policy, before, self.species), weights, is_worst)

    def _figures(self, both: Any, lost: Any, gained: Any) -> tuple[Floats, Floats]:
        """Turns each group's right detections into both runs' figure. A new first axis has the cases that are tried.

        F1 depends on the calls that both models missed. Its fall is largest with none, with countless, or with the
        number at which its slope is zero.
        """
        old, new = np.broadcast_arrays(both + lost, both + gained)
        old_size, new_size = (max(self.groups[0].size + own.size, 1) for own in self.groups[1:])
        if self.species is None:
            return old[None] / old_size, new[None] / new_size
        found, old_root, new_root = old + gained, np.sqrt(old), np.sqrt(new)
        level = (new_root * old_size - old_root * new_size) / np.maximum(old_root - new_root, _ROUNDING)
        calls = np.stack([found, np.where(old > new, np.maximum(level, found), found), found + _COUNTLESS])
        return 2 * old / (old_size + calls), 2 * new / (new_size + calls)


@dataclass(frozen=True)
class _Falls:
    """The fall at each point of the grid, with shape [missed calls, values of `both`, both, lost, gained]."""

    falls: Floats
    allowed: Floats
    weights: Floats
    is_worst: bool

    def chance_past(self, share_of_threshold: float) -> float:
        return self._chance(self.falls > self.allowed * share_of_threshold + _ROUNDING)

    @property
    def chance_of_a_real_fall(self) -> float:
        """A small fall counts only with no missed calls, or any trade of recall for precision would be one."""
        is_real = self.falls > self.allowed * _REAL_FALL + _ROUNDING
        return self._chance(is_real[:1] | (self.falls > self.allowed + _ROUNDING))

    @property
    def chance_of_no_rise(self) -> float:
        return self._chance(self.falls >= 0)

    def _chance(self, holds: NDArray[np.bool_]) -> float:
        for_some_calls = holds.any(axis=0)
        return float(
            (self.weights * (for_some_calls.any(axis=0) if self.is_worst else for_some_calls.all(axis=0))).sum()
        )

    def quantile(self, level: float) -> float:
        largest = self.falls[:2].max(axis=0)
        values = (largest.max(axis=0) if self.is_worst else largest.min(axis=0)).ravel()
        order = np.argsort(values)
        return float(values[order[np.searchsorted(np.cumsum(self.weights.ravel()[order]), level)]])


def _rights(group: Group, unknown_is_right: bool) -> Floats:
    """Returns how many of a group's detections are right, at each level of the grid or as one certain number.

    An `unsure` is unknown. So is all that is unanswered, until the group has a drawn yes or no.
    """
    drawn, others = (votes.yes + votes.unsure * unknown_is_right for votes in (group.drawn, group.others))
    if not (group.unanswered and group.drawn.yes + group.drawn.no):
        return np.array([drawn + others + group.unanswered * unknown_is_right], np.float64)
    sample = sum(group.drawn)
    # Answers that were not drawn only bound the estimate, since whoever gave them may have picked the easy ones.
    return drawn + np.clip(_quantiles(group.size - sample, drawn, sample - drawn), others, others + group.unanswered)


@lru_cache(maxsize=4096)
def _quantiles(rest: int, right: int, wrong: int) -> Floats:
    """Returns the quantiles of how many of the `rest` are right, under Jeffreys' prior. Many are taken in steps."""
    steps = min(rest, _FINEST)
    counts = np.arange(steps, dtype=np.float64)
    ratios = (steps - counts) * (counts + right + 0.5) / ((counts + 1) * (steps - counts + wrong - 0.5))
    logs = np.concatenate([[0], np.cumsum(np.log(ratios))])
    cumulative = np.cumsum(np.exp(logs - logs.max()))
    return np.asarray(np.searchsorted(cumulative, _LEVELS * cumulative[-1]) * (rest / steps))
