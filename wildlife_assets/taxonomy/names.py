"""Comparing names, and matching a model's classes to a suite's."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from wildlife_assets.core.records import Label

_BINOMIAL = re.compile(r"[A-Z][a-z]+(?: [a-z][a-z-]+){1,2}")


def fold(text: str) -> str:
    """Wildlife CSI's comparison: case and spacing do not count."""
    return " ".join(text.casefold().split())


def name_key(text: str) -> str:
    """Looser than `fold`: hyphens, spaces, apostrophes, accents and grey/gray do not count either."""
    plain = unicodedata.normalize("NFKD", text.casefold()).replace("grey", "gray")
    return re.sub(r"[\W_]", "", plain)


def parse_label(text: str) -> Label:
    """Splits BirdNET's `Scientific name_Common name`. Any other text, `american_crow` too, is one name."""
    scientific, _, common = (part.strip() for part in text.partition("_"))
    if common and (scientific == common or _BINOMIAL.fullmatch(scientific) or (" " in scientific and " " in common)):
        return Label(scientific, scientific, common)
    return Label(text.strip())


class LabelIndex:
    """Finds which of a suite's classes a name stands for. It never picks the nearest."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self._by_key: dict[str, Label | None] = {}
        labels = list(labels)
        for label in labels:
            for key in {name_key(label.common), name_key(label.code)} - {""}:
                self._by_key[key] = None if key in self._by_key else label
        self._by_key.update({name_key(label.name): label for label in labels})

    def find(self, name: str) -> Label | None:
        return self._by_key.get(name_key(name))

    def match(self, other: Label) -> Label | None:
        if found := self.find(other.name):
            return found
        found = self.find(other.common)
        if found and found.scientific and other.scientific:
            # A shared common name bridges a move to another genus, but not a split into two species.
            return found if _epithet(found.scientific) == _epithet(other.scientific) else None
        return found


def _epithet(scientific: str) -> str:
    # The ending follows the gender of the genus.
    return re.sub(r"(us|um|is|a|e)$", "", scientific.casefold().split()[:2][-1])
