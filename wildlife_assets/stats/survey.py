"""Draws the questions on a field set, and keeps the evidence in step with the answers.

A detection is known here only by its key, a hash that fixes its place in every draw. The answers at the front of a
group, up to its first unanswered detection, are a random sample of it whoever asked for them. All others are not.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from random import Random

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.config.gate import Policy
from wildlife_assets.stats.field import Evidence, Group, Votes

Keys = NDArray[np.uint64]
_AT_ONCE = 6
_FIGURES_AT_ONCE = 3


class Draw:
    """One group's detections in the order in which they are asked about, and the answers so far."""

    def __init__(self, keys: Keys) -> None:
        self.keys = np.sort(keys)
        self.answers: dict[int, str] = {}
        """By position."""

    def position(self, key: int) -> int | None:
        at = int(self.keys.searchsorted(np.uint64(key)))
        return at if at < len(self.keys) and int(self.keys[at]) == key else None

    def unanswered(self) -> Iterator[int]:
        return (int(self.keys[at]) for at in range(len(self.keys)) if at not in self.answers)

    def group(self) -> Group:
        front = next(at for at in count() if at not in self.answers)
        drawn = Counter(present for at, present in self.answers.items() if at < front)
        return Group(len(self.keys), Votes(**drawn), Votes(**(Counter(self.answers.values()) - drawn)))


class Figure:
    """One species' F1, or with no species the precision of all detections, with a draw for each of its groups."""

    def __init__(self, species: str | None, groups: list[Keys], policy: Policy) -> None:
        self.species, self._policy = species, policy
        self.draws = [Draw(keys) for keys in groups]
        self.both, self.lost, self.gained = map(len, groups)
        self.is_judged = species is None or self.both + max(self.lost, self.gained) >= max(policy.min_samples, 1)
        self.rivals = 1
        self._evidence: Evidence | None = None

    @property
    def evidence(self) -> Evidence:
        if self._evidence is None or self._evidence.rivals != self.rivals:
            both, lost, gained = (draw.group() for draw in self.draws)
            self._evidence = Evidence((both, lost, gained), self._policy, self.species, self.rivals)
        return self._evidence

    def has(self, key: int) -> bool:
        return any(draw.position(key) is not None for draw in self.draws)

    def record(self, key: int, present: str | None) -> None:
        for draw in self.draws:
            at = draw.position(key)
            if at is not None:
                draw.answers.pop(at, None)
                draw.answers.update({at: present} if present else {})
                self._evidence = None

    def questions(self) -> list[int]:
        """Returns the next few keys. The groups are shuffled, or a listener could tell them apart by their turns."""
        shuffle = Random(self.evidence.answers).random
        waiting = [draw.unanswered() for draw in self.draws]
        return [next(waiting[group]) for group in sorted(self.evidence.next_groups(_AT_ONCE), key=lambda _: shuffle())]


class Survey:
    """All figures of one comparison. Overall precision has draws of its own, across the species.

    Adding up the species' estimates instead would let many unasked species seem to cancel out.
    """

    def __init__(self, groups: Mapping[str, list[Keys]], policy: Policy) -> None:
        """Takes each species' keys: of the detections that both models make, the lost ones and the gained ones."""
        self.species = {name: Figure(name, own, policy) for name, own in groups.items()}
        pooled = [np.concatenate([np.zeros(0, np.uint64), *(own[at] for own in groups.values())]) for at in range(3)]
        self.precision = Figure(None, pooled, policy)
        judged = [figure for figure in (*self.species.values(), self.precision) if figure.is_judged]
        self.in_doubt = sorted((each for each in judged if each.evidence.finding == "cannot tell"), key=_at_stake)
        """The figures that the counts alone do not settle, in the order in which they are asked about."""
        for figure in self.in_doubt:
            figure.rivals = len(self.in_doubt)

    def record(self, species: str, key: int, present: str | None) -> None:
        """Takes an answer, or with None takes one back."""
        for figure in (self.species[species], self.precision):
            figure.record(key, present)

    def having(self, finding: str) -> list[Figure]:
        """Lists the judged figures with this finding, those with most at stake first."""
        judged = (figure for figure in (*self.species.values(), self.precision) if figure.is_judged)
        return sorted((figure for figure in judged if figure.evidence.finding == finding), key=_at_stake)

    def to_ask(self) -> list[Figure]:
        return [figure for figure in self.having("cannot tell") if figure.evidence.can_be_settled]

    def questions(self, skipped: Collection[str] = ()) -> list[tuple[str | None, int]]:
        """Returns the next keys to ask about, each with its species unless it was drawn for overall precision."""
        figures = [figure for figure in self.to_ask() if figure.species not in skipped]
        # Overall precision waits for its turn, since the answers about species often settle it too.
        first = figures[:1] + [figure for figure in figures[1:] if figure.species]
        found = {key: figure.species for figure in first[:_FIGURES_AT_ONCE] for key in figure.questions()}
        return [(species, key) for key, species in found.items()]

    def answers_left(self) -> int:
        """Adds up the species' needs. Their answers serve overall precision too, so that adds only what is beyond."""
        of_species = sum(figure.evidence.answers_left for figure in self.to_ask() if figure.species)
        return max(of_species, self.precision.evidence.answers_left)


def _at_stake(figure: Figure) -> tuple[int, bool, int, str]:
    """Sorts first the species that lost most on balance. For overall precision the danger is in what was gained."""
    net = figure.gained - figure.lost if figure.species else figure.lost - figure.gained
    return min(net, 0), figure.species is None, -figure.lost - figure.gained, figure.species or ""
