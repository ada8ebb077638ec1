"""Finds the recording or photo that a table means, by a path from another machine or by the table's own name."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple

from wildlife_assets.core.files import folded_path
from wildlife_assets.media.kinds import AUDIO_SUFFIXES, PHOTO_SUFFIXES

Parts = tuple[str, ...]
_SUFFIXES = AUDIO_SUFFIXES | PHOTO_SUFFIXES
_END_OF_NAME = re.compile(
    r"(?i)\.|[-_ ](results?|predictions|detections|labels?|annotations?|selections?|raven|audacity)(?=\.)"
)
"""Where a recording's name may end within the name of its table."""


class Match(NamedTuple):
    """A recording whose path ends as a given one does."""

    path: str
    strength: tuple[int, bool]
    """How many parts of the two paths agree, and whether their types of file do."""
    roots: tuple[Parts, Parts]
    """What comes before those parts, in the given path and in the recording's."""


class _File(NamedTuple):
    path: str
    parts: Parts
    suffix: str


class Recordings:
    """The paths of a set's files. Each method returns those that fit best, so several mean that it is ambiguous."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._files = [_File(path, *_split(path)) for path in paths]
        self._by_ending = cache(self._index)

    def _index(self, length: int) -> dict[Parts, list[_File]]:
        """Lists the files by the last so many parts of their paths. Most sets need only one or two lengths."""
        found: dict[Parts, list[_File]] = {}
        for file in self._files:
            found.setdefault(file.parts[-length:], []).append(file)
        return found

    def matches(self, given: str) -> list[Match]:
        """Finds the files whose paths share the longest ending with this one, and then the most other folders."""
        parts, suffix = _split(given)
        found, length = self._ending_like(parts)
        matches = [
            Match(file.path, (length, file.suffix == suffix), (parts[:-length], file.parts[:-length]))
            for file in [each for each in found if each.suffix == suffix] or found
        ]
        best = max(map(_likeness, matches)) if matches[1:] else None
        return [match for match in matches if best is None or _likeness(match) == best]

    def _ending_like(self, parts: Parts) -> tuple[list[_File], int]:
        found: list[_File] = []
        for length in range(1, len(parts) + 1):
            ending = parts[-length:]
            if len(found) == 1:
                longer = found if found[0].parts[-length:] == ending else None
            else:
                longer = self._by_ending(length).get(ending)
            if not longer:
                return found, length - 1
            found = longer
        return found, len(parts)

    def paired_with(self, table: str) -> list[Match]:
        """Finds the file whose name a table's own begins with, as in dawn.wav and dawn.Table.1.selections.txt."""
        folder, name = posixpath.split(table)
        for cut in reversed([found.start() for found in _END_OF_NAME.finditer(name)]):
            matches = self.matches(posixpath.join(folder, name[:cut])) if cut else []
            if matches:
                return matches
        return []

    def meant_by(self, given: str, table: str) -> list[Match]:
        """Finds the file that a table's row names, or that the table is named after if the row names none."""
        return (self.matches(given) or self.starting_with(given)) if given else self.paired_with(table)

    def starting_with(self, name: str) -> list[Match]:
        """Finds the files whose names go on after an underscore, as BirdCLEF's 7019_COR is 7019_COR_20190904.ogg."""
        start = folded_path(name) + "_"
        found = (file for file in self._files if file.parts and file.parts[-1].startswith(start))
        return [Match(file.path, (0, False), ((), file.parts[:-1])) for file in found]


def is_elsewhere(match: Match, roots: Collection[tuple[Parts, Parts]]) -> bool:
    """Tells whether better matches show that a path is of another folder's file with the same name.

    Once survey/a/1.wav is known to be golden/a/1.wav, survey/b/2.wav is not golden/a/2.wav.
    """
    theirs, ours = match.roots
    return any((theirs[:-up], ours[:-up]) in roots for up in range(1, min(len(theirs), len(ours)) + 1))


def file_name(path: str) -> str:
    return folded_path(path).rpartition("/")[2]


def _split(path: str) -> tuple[Parts, str]:
    """Returns a path's folders and its name, and apart from them an ending such as .wav."""
    folded = folded_path(path)
    stem, suffix = posixpath.splitext(folded)
    if suffix not in _SUFFIXES:
        stem, suffix = folded, ""
    return tuple([sys.intern(part) for part in stem.split("/") if part not in ("", ".")]), suffix


def _likeness(match: Match) -> int:
    """Counts the folders that both paths have further up, as site1/raven/ and site1/audio/ do."""
    theirs, ours = match.roots
    return len(set(theirs) & set(ours))
