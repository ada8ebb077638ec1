"""Reads a user's list of renames, splits and lumps. Each row leads from an old name to a new one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.labels import Label, Synonym
from wildlife_assets.tables.reader import read_table
from wildlife_assets.taxonomy.keys import keys_of, name_key, parse_label

_ALIASES = {
    "old": ["from", "old_name", "synonym", "alias", "name"],
    "new": ["to", "new_name", "accepted", "accepted_name", "canonical", "same_as", "species", "name", "label"],
}


def read_synonyms(path: Path, name: str = "") -> tuple[Synonym, ...]:
    rows = read_table(path, ["old", "new"], _ALIASES, pair=("old", "new"), name=name).records
    if lacking := [row.place for row in rows if not (name_key(row["old"]) and name_key(row["new"]))]:
        raise WildlifeError(
            listing(f"{name or path} has rows without both names. Fill them in or delete them:", lacking)
        )
    return tuple(sorted({(row["old"], row["new"]) for row in rows}))


class Synonyms:
    """Synonyms lead from old names to new ones.

    An old name with several new ones was split. Several old names with one new one were lumped.
    """

    def __init__(self, rows: Iterable[Synonym]) -> None:
        self._next: dict[str, set[str]] = defaultdict(set)
        self._labels: dict[str, Label] = {}
        for old, new in rows:
            label = parse_label(new)
            self._labels.setdefault(name_key(label.name), label)
            self._next[name_key(parse_label(old).name)].add(name_key(label.name))

    def __contains__(self, key: str) -> bool:
        return key in self._next or key in self._labels

    def reach(self, label: Label) -> set[str]:
        """Returns a label's own names and all that they became. Two daughters of a split share none."""
        reached = set(waiting := keys_of(label))
        while waiting:
            fresh = self._next.get(waiting.pop(), set()) - reached
            reached |= fresh
            waiting += fresh
        return reached

    def was_split(self, label: Label) -> bool:
        return any(len(self._next.get(key, ())) > 1 for key in keys_of(label))

    def today(self, label: Label) -> Label | None:
        """Returns the one species that it is now, if the list names it and it was not split."""
        keys = keys_of(label)
        key = next((key for known in (self._next, self._labels) for key in keys if key in known), None)
        if key is None:
            return None
        path = [key]
        while len(following := self._next.get(path[-1], set())) == 1:
            if (step := min(following)) in path:
                return self._labels[min(path[path.index(step) :])]
            path.append(step)
        return None if following else self._labels[path[-1]]
