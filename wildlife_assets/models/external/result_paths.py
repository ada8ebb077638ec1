"""This module finds the recording that a result file's path means, though that path is of another machine."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from wildlife_assets.core.files import folded_path
from wildlife_assets.core.tasks import Media
from wildlife_assets.media.kinds import AUDIO_SUFFIXES, PHOTO_SUFFIXES

Parts = tuple[str, ...]
_SUFFIXES = AUDIO_SUFFIXES | PHOTO_SUFFIXES


class Match(NamedTuple):
    """A match is a recording whose path ends as a given one does."""

    media: Media
    strength: tuple[int, bool]
    """How many parts of the two paths agree, and whether their types of file do."""
    roots: tuple[Parts, Parts]
    """What comes before those parts, in the given path and in the recording's."""


def _split(path: str) -> tuple[Parts, str]:
    """Returns a path's folders and its name, and apart from them an ending such as .wav."""
    folded = folded_path(path)
    stem, suffix = posixpath.splitext(folded)
    stem, suffix = (stem, suffix) if suffix in _SUFFIXES else (folded, "")
    return tuple(part for part in stem.split("/") if part not in ("", ".")), suffix


class Recordings:
    """This finds recordings by the longest ending that their paths share with another."""

    def __init__(self, files: Iterable[Media]) -> None:
        self._by_ending: dict[Parts, list[tuple[Media, Parts, str]]] = defaultdict(list)
        for media in files:
            parts, suffix = _split(media.source)
            for length in range(1, len(parts) + 1):
                self._by_ending[parts[-length:]].append((media, parts, suffix))

    def matches(self, given: str) -> list[Match]:
        """Returns the recordings that fit best. There are several if the path is ambiguous."""
        parts, suffix = _split(given)
        for length in range(len(parts), 0, -1):
            if found := self._by_ending.get(parts[-length:]):
                alike = [each for each in found if each[2] == suffix] or found
                return [
                    Match(media, (length, own == suffix), (parts[:-length], path[:-length]))
                    for media, path, own in alike
                ]
        return []

    def paired_with(self, table: Path) -> list[Match]:
        """Finds the recording whose name a table's own begins with, as in dawn.wav and dawn.BirdNET.results.txt."""
        cuts = [found.start() for found in re.finditer(r"\.|(?i:[-_](results?|labels|predictions)\.)", table.name)]
        names = (str(table.parent / table.name[:cut]) for cut in reversed(cuts))
        return next(filter(None, map(self.matches, names)), [])


def is_elsewhere(match: Match, roots: Collection[tuple[Parts, Parts]]) -> bool:
    """Tells whether better matches show that a path is of another folder's file with the same name.

    Once survey/a/1.wav is known to be golden/a/1.wav, survey/b/2.wav is not golden/a/2.wav.
    """
    theirs, ours = match.roots
    return any((theirs[:-up], ours[:-up]) in roots for up in range(1, min(len(theirs), len(ours)) + 1))
