"""Counts what a run does short of naming the species: the blanks that it finds, and the ranks that it gets right."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from wildlife_assets.core.predictions import Prediction
from wildlife_assets.core.tasks import Task
from wildlife_assets.grading.lineages import RANKS, Lineages
from wildlife_assets.stats.metrics import Counts, Tally
from wildlife_assets.taxonomy.kinds import ANIMAL, is_person

REPORTED_RANKS = ("species", "genus", "family", ANIMAL)
SHOWS_PERSON = "shows_person"
"""The column of `scores` that marks a photo which no report may show."""


class Case(NamedTuple):
    """A photo, a sequence or a segment, with the classes that are in it and those that a run reported."""

    task: Task
    present: frozenset[str]
    reported: frozenset[str]
    is_blank: bool = False
    """Whether it is known to hold nothing at all."""
    is_called_blank: bool = False


class Share(NamedTuple):
    part: int
    total: int


@dataclass(frozen=True)
class Animals:
    """One run's figures. People and vehicles are neither animals nor blanks."""

    blanks_removed: Share
    animals_lost: Share
    """The cases with an animal that were called blank."""
    lost: Sequence[str]
    """Their tasks."""
    kept: Tally
    """The same by independent unit, in which an animal that is not called blank is a hit."""
    right_at: Mapping[str, Share]
    """For each of `REPORTED_RANKS`, the labelled animals that an answer gets right at that rank."""
    roll_ups: int
    unchecked: int
    """The roll-ups that no lineage could confirm or refute."""

    @property
    def has_blanks(self) -> bool:
        return bool(self.blanks_removed.total or self.animals_lost.part)


def count_animals(cases: Sequence[Case], lineages: Lineages) -> Animals:
    has_animal = cache(lambda names: any(lineages.kind(name) == "animal" for name in names))
    with_animal = [case for case in cases if has_animal(case.present)]
    blanks = [case.is_called_blank for case in cases if case.is_blank]
    lost = [case.task.task_id for case in with_animal if case.is_called_blank]
    alike = Counter((case.present, case.reported) for case in cases)
    roll_ups, unchecked = _roll_ups(alike, lineages)
    return Animals(
        blanks_removed=Share(sum(blanks), len(blanks)),
        animals_lost=Share(len(lost), len(with_animal)),
        lost=lost,
        kept=_kept(with_animal),
        right_at=_right_at(alike, lineages),
        roll_ups=roll_ups,
        unchecked=unchecked,
    )


def _kept(with_animal: Iterable[Case]) -> Tally:
    units: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for case in with_animal:
        units[case.task.unit][case.is_called_blank] += 1
    return {unit: {ANIMAL: Counts(kept, 0, lost)} for unit, (kept, lost) in units.items()}


_Alike = Mapping[tuple[frozenset[str], frozenset[str]], int]
"""How many cases have these classes present, and these reported."""


def _right_at(alike: _Alike, lineages: Lineages) -> dict[str, Share]:
    """A label above the species counts only at the ranks that it reaches."""
    depths: Counter[tuple[int, int]] = Counter()
    for (present, reported), count in alike.items():
        for name in (each for each in present if lineages.kind(each) == "animal"):
            depths[lineages.depth(name), lineages.finest_right(reported, name)] += count

    def share(depth: int) -> Share:
        known = [(right, count) for (labelled, right), count in depths.items() if labelled >= depth]
        return Share(sum(count for right, count in known if right >= depth), sum(count for _, count in known))

    return {rank: share(RANKS.index(rank)) for rank in REPORTED_RANKS}


def _roll_ups(alike: _Alike, lineages: Lineages) -> tuple[int, int]:
    roll_ups = unchecked = 0
    for (present, reported), count in alike.items():
        for name in filter(lineages.is_roll_up, reported - present):
            within = {lineages.contains(name, truth) for truth in present}
            roll_ups += count
            unchecked += count * (None in within and True not in within)
    return roll_ups, unchecked


def shows_person(task: Task, prediction: Prediction | None, answers: Iterable[str | None] = ()) -> bool:
    """Tells whether a photo's labels, a model's answers or one of its boxes name a person."""
    boxes = [box["label"] for box in prediction.boxes] if prediction else []
    return any(map(is_person, {task.truth, *task.labelled, *answers, *boxes}))
