"""Matches a model's classes and answers to a suite's species."""

from __future__ import annotations

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from wildlife_assets.core.labels import Label, Synonym
from wildlife_assets.taxonomy.keys import EMPTY_WORDS, name_key
from wildlife_assets.taxonomy.kinds import PERSON_KEYS, VEHICLE_KEYS
from wildlife_assets.taxonomy.spellings import is_negated, readings
from wildlife_assets.taxonomy.synonyms import Synonyms

_SUGGESTIONS = 3
_NOTHING_THERE = ("empty", "blank", "nocall", *EMPTY_WORDS)


class LabelIndex:
    """Finds which of a suite's classes a name stands for. It never picks the nearest."""

    def __init__(self, labels: Iterable[Label], synonyms: Sequence[Synonym] = ()) -> None:
        self._by_key: dict[str, Label | None] = {}
        labels = list(labels)
        for label in labels:
            for key in {name_key(label.common), name_key(label.code)} - {""}:
                self._by_key[key] = None if key in self._by_key else label
        self._by_key.update({name_key(label.name): label for label in labels})
        self._synonyms = Synonyms(synonyms)
        self._reached_by: dict[str, set[Label]] = defaultdict(set)
        for label in labels if synonyms else []:
            for key in self._synonyms.reach(label):
                self._reached_by[key].add(label)

    def find(self, name: str) -> Label | None:
        return self.match(Label(name))

    def match(self, other: Label) -> Label | None:
        return self._by_own_names(other) or self._by_synonym(other)

    def match_all(self, classes: Sequence[Label]) -> list[Label | None]:
        """Matches a model's classes. If it has the daughter itself, a name that was split no longer stands for it."""
        direct = [self._directly(each) for each in classes]
        known = set(direct)
        matches = []
        for each, own in zip(classes, direct):
            other = None if own or not self._reached_by or is_negated(each) else self._by_synonym(each)
            matches.append(None if other and other in known and self._synonyms.was_split(each) else own or other)
        return matches

    def named_twice(self, other: Label) -> tuple[Label, Label] | None:
        """Finds two of the suite's labels that are the scientific and the common name of this one class."""
        second = self._by_key.get(name_key(other.common))
        first = self._by_key.get(name_key(other.name)) if second and not second.scientific else None
        return (first, second) if first and second and first != second else None

    def _by_own_names(self, other: Label) -> Label | None:
        if found := self._by_key.get(name_key(other.name)):
            return found
        found = self._by_key.get(name_key(other.common)) if other.common else None
        if found and found.scientific and other.scientific:
            # A shared common name bridges a move to another genus, but not a split into two species.
            return found if _epithet(found.scientific) == _epithet(other.scientific) else None
        return found

    def _directly(self, other: Label) -> Label | None:
        own = self._by_own_names(other)
        if (found := own or self._by_a_part(other)) and is_negated(other):
            return own if own and is_negated(own) else None
        return found

    def _by_a_part(self, other: Label) -> Label | None:
        """Matches a class by its code, by a part of its label, or as the suite's own word for what is no animal."""
        for alike in (_NOTHING_THERE, PERSON_KEYS, VEHICLE_KEYS):
            if name_key(other.name) in alike:
                return next((self._by_key[key] for key in alike if key in self._by_key), None)
        found = set(map(self._by_own_names, readings(other) + ([Label(other.code)] if other.code else []))) - {None}
        return found.pop() if len(found) == 1 else None

    def _by_synonym(self, other: Label) -> Label | None:
        if not self._reached_by:
            return None
        found = {
            label for key in self._synonyms.reach(other) if key in self._synonyms for label in self._reached_by[key]
        }
        return found.pop() if len(found) == 1 else None


def likely_matches(label: Label, classes: Sequence[Label]) -> list[str]:
    """Lists classes that may be this species under another name, the likeliest first. They are only ever shown."""
    names = [name.casefold() for name in (label.name, label.common) if name]
    close = _spelled_alike(names, classes)
    moved = [each for each in classes if " " in each.scientific and _epithet(each.scientific) == _epithet(label.name)]

    def likeness(each: Label) -> float:
        theirs = (each.name.casefold(), each.common.casefold())
        best = max(difflib.SequenceMatcher(None, ours, other).ratio() for ours in names for other in theirs)
        return best + (0.2 if each in moved else 0)

    ranked = sorted({*close, *moved}, key=lambda each: (-likeness(each), each.name))
    return [each.display for each in ranked[:_SUGGESTIONS]]


def _spelled_alike(names: Sequence[str], classes: Sequence[Label]) -> list[Label]:
    by_name = {name.casefold(): each for each in classes for name in (each.common, each.name) if name}
    return [by_name[found] for name in names for found in difflib.get_close_matches(name, by_name, _SUGGESTIONS, 0.8)]


def _epithet(scientific: str) -> str:
    # The ending follows the gender of the genus.
    return re.sub(r"(us|um|is|a|e)$", "", scientific.casefold().split()[:2][-1])
