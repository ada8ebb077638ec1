"""Relates an answer to a true label by their lineages, so that `canine family` for a fox is coarse but not wrong."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cache

from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.taxonomy.ebird import load_ebird
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.kinds import ANIMAL, Kind, kind_of, rank_in_name
from wildlife_assets.taxonomy.names import LabelIndex

Lineage = Mapping[str, str]
"""A taxon's `rank`, and its name at each rank that is known."""
RANKS = (ANIMAL, "class", "order", "family", "group", "genus", "species")
"""From the coarsest. A group is one of Nighthawk's sets of species that sound alike."""


def _higher_ranks(lineages: Collection[Lineage]) -> dict[tuple[str, str], Lineage]:
    """Returns the names above each rank and name, so that one species' family is known of its whole genus."""
    return {
        (rank, lineage[rank]): {higher: lineage[higher] for higher in RANKS[:depth] if higher in lineage}
        for lineage in lineages
        for depth, rank in enumerate(RANKS)
        if rank in lineage and rank != "group"
    }


def _lies_within(inner: Lineage, outer: Lineage) -> bool | None:
    """The finest rank that both know decides, since taxonomies differ most in their higher names."""
    shared = [rank for rank in RANKS[: RANKS.index(outer["rank"]) + 1] if rank in outer and rank in inner]
    if shared and outer[shared[-1]] != inner[shared[-1]]:
        return False
    return True if outer["rank"] in shared else None


class Lineages:
    """What is known of each name's lineage: from the models' results, the set's labels, eBird, and the name itself.

    The earlier of these wins, so that a roll-up and a species are compared within one taxonomy where that can be.
    """

    def __init__(self, tasks: TaskSet, of_models: Mapping[str, Lineage]) -> None:
        self._tasks = tasks
        self._ebird = load_ebird(tasks.taxonomy) if tasks.taxonomy else None
        self._of_models: dict[str, Lineage] = {}
        labels = list(map(parse_label, of_models))
        matches = LabelIndex(tasks.labels.values(), tasks.synonyms).match_all(labels)
        for (line, lineage), label, match in zip(of_models.items(), labels, matches):
            self._of_models.update(dict.fromkeys([line, label.name, (match or label).name], lineage))
        self._above = _higher_ranks([*tasks.taxa.values(), *of_models.values()])
        self.of, self.kind, self.contains = cache(self._of), cache(self._kind), cache(self._contains)
        self.coarse_labels = frozenset(name for name, each in tasks.taxa.items() if each.get("rank") in RANKS[:-1])
        """The set's labels that it states to be above the species."""

    def _label(self, name: str) -> Label:
        return self._tasks.labels.get(name) or parse_label(name)

    def _kind(self, name: str) -> Kind:
        return kind_of(self._label(name))

    def _of(self, name: str) -> Lineage:
        label = self._label(name)
        known = {
            "rank": "species",
            **({"genus": label.scientific.partition(" ")[0]} if " " in label.scientific else {}),
            **rank_in_name(label.name),
            **(self._ebird.lineage(label.name) if self._ebird else {}),
            **self._tasks.taxa.get(name, {}),
            **self._of_models.get(name, {}),
        }
        for rank in reversed(RANKS):
            known = {**self._above.get((rank, known.get(rank, "")), {}), **known}
        return known

    def is_roll_up(self, name: str) -> bool:
        return self.kind(name) == "animal" and self.of(name)["rank"] != "species"

    def depth(self, name: str) -> int:
        return RANKS.index(self.of(name)["rank"])

    def _contains(self, coarse: str, fine: str) -> bool | None:
        """Tells whether an animal lies within a taxon above the species. It is None if too little is known."""
        if not (self.is_roll_up(coarse) and self.kind(fine) == "animal") or self.depth(fine) < self.depth(coarse):
            return False
        outer = self.of(coarse)
        if outer["rank"] == ANIMAL or (outer["rank"] == "genus" and fine.startswith(f"{outer.get('genus')} ")):
            return True
        return _lies_within(self.of(fine), outer)

    def meets(self, answer: str, truth: str) -> bool:
        """Tells whether an answer is a hit: the label itself, or anything within a label above the species."""
        return answer == truth or (truth in self.coarse_labels and bool(self.contains(truth, answer)))

    def excuses(self, answer: str, truth: str) -> bool:
        """Tells whether another answer than the label is no false alarm, since it is or may be true as well.

        A class of the set is protected by its F1, so doubt does not excuse that.
        """
        within = self.contains(answer, truth)
        if within or (within is None and answer not in self._tasks.labels):
            return True
        return truth in self.coarse_labels and self.contains(truth, answer) is not False

    def finest_right(self, answers: Collection[str], truth: str) -> int:
        """Returns the depth in `RANKS` down to which one of the answers is right about an animal, or else -1."""
        return max((self._right_down_to(each, truth) for each in answers if self.kind(each) == "animal"), default=-1)

    def _right_down_to(self, answer: str, truth: str) -> int:
        if self.meets(answer, truth):
            return self.depth(truth)
        if self.contains(answer, truth):
            return self.depth(answer)
        said, true = self.of(answer), self.of(truth)
        shared = [rank for rank in ("genus", "family") if rank in said and said[rank] == true.get(rank)]
        return RANKS.index(shared[0]) if shared else 0
