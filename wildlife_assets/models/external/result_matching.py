"""Gives each of a set's recordings its rows, out of result files whose paths are another machine's."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wildlife_assets.core.errors import WildlifeError, listing, plural, some
from wildlife_assets.formats.recordings import Match, Parts, Recordings, is_elsewhere
from wildlife_assets.formats.results import Floats, ResultFile, Rows
from wildlife_assets.taxonomy.keys import keys_of

_ROUNDING = 6e-4
"""Nighthawk's labels for Audacity have three decimals."""


class Entry(NamedTuple):
    """The rows that one file has for one path."""

    table: Path
    file: ResultFile
    given: str
    matches: list[Match]

    @property
    def rows(self) -> Rows:
        return self.file.rows[self.given]

    @property
    def place(self) -> str:
        return f"{self.given} in {self.table}" if self.given else str(self.table)


def by_recording(files: Mapping[Path, ResultFile], names: Mapping[str, str]) -> dict[str, Entry]:
    """Returns the entry of each recording that has one, by its source. `names` gives their names for messages."""
    entries = _entries(files, Recordings(names))
    roots = {entry.matches[0].roots for entry in entries if len(entry.matches) == 1}
    found: dict[str, Entry] = {}
    problems = []
    for entry in entries:
        if _is_of_another_file(entry, found, roots):
            continue
        if len(entry.matches) > 1:
            problems.append(f"{entry.place} may be {some([names[match.path] for match in entry.matches], 3)}.")
            continue
        source = entry.matches[0].path
        rival = found.setdefault(source, entry)
        if rival is not entry and not _agree(rival.rows, entry.rows):
            problems.append(f"{names[source]} has different results as {rival.place} and as {entry.place}.")
    if problems:
        heading = (
            f"It is ambiguous which results are of which recording ({plural(len(problems), 'case')}). Give the "
            "results of one model only, with as many of each path's folders as tell the recordings apart:"
        )
        raise WildlifeError(listing(heading, problems))
    return found


def _entries(files: Mapping[Path, ResultFile], recordings: Recordings) -> list[Entry]:
    """Lists the entries that match anything: the best matches first, and of equals, those that tell most of a label."""
    ranked = []
    for table, file in files.items():
        labels = next(iter(file.rows.values())).labels if file.rows else ()
        tells_more = bool(file.taxa) or any(label.scientific for label in labels)
        for given in file.rows:
            matches = recordings.matches(given) if given else recordings.paired_with(table.as_posix())
            if matches:
                ranked.append(((matches[0].strength, tells_more), Entry(table, file, given, matches)))
    return [entry for _, entry in sorted(ranked, key=lambda each: each[0], reverse=True)]


def _is_of_another_file(entry: Entry, found: Mapping[str, Entry], roots: Collection[tuple[Parts, Parts]]) -> bool:
    """Tells whether its path lies outside the set, or each recording that it fits has a better match already."""
    if all(is_elsewhere(match, roots) for match in entry.matches):
        return True
    length = entry.matches[0].strength[0]
    return all(match.path in found and found[match.path].matches[0].strength[0] > length for match in entry.matches)


def _agree(one: Rows, other: Rows) -> bool:
    """Tells whether two sets of rows are one result, as when a tool writes it in several forms."""
    class_of = {key: number for number, label in enumerate(one.labels) for key in keys_of(label)}

    def figures(rows: Rows) -> Floats:
        # Two forms may share only one of a species' names.
        known = [max((class_of.get(key, -1) for key in keys_of(label)), default=-1) for label in rows.labels]
        windows, classes, scores = rows.flat()
        columns = scores, np.array(known, float)[classes], np.nan_to_num(rows.spans[windows, 0]).round(2)
        return np.array(columns)[:, np.lexsort(columns)]

    return one.scores.size == other.scores.size and np.allclose(figures(one), figures(other), rtol=0, atol=_ROUNDING)
