"""The types that all containers share: a file's content, and the parts of it that hold sound."""

from __future__ import annotations

import io
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, BinaryIO, Union, cast

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media.faults import Fault, Faults

Piece = Union[range, bytes]
"""A stretch of the file, or bytes that stand in for one."""
STEP = 1 << 18
"""How many bytes a search holds at a time."""


class Content:
    """A file's bytes, read by position."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.size = file, file.seek(0, io.SEEK_END)

    def at(self, position: int, count: int) -> bytes:
        if not 0 <= position < self.size or count <= 0:
            return b""
        self.file.seek(position)
        return self.file.read(count)

    def find_all(self, mark: bytes, start: int) -> Iterator[int]:
        for position in range(start, self.size, STEP):
            data, found = self.at(position, STEP + len(mark) - 1), -1
            while (found := data.find(mark, found + 1)) >= 0:
                yield position + found

    def before_filler(self, start: int, end: int) -> int:
        """Returns where the run of 0x00 or 0xFF that ends a stretch begins, as left in space that was never written."""
        filler = self.at(end - 1, 1)
        while end > start and filler in (b"\0", b"\xff"):
            first = max(start, end - STEP)
            if kept := len(self.at(first, end - first).rstrip(filler)):
                return first + kept
            end = first
        return end


@dataclass(frozen=True)
class Part:
    """One stream that a decoder can read to its end."""

    pieces: Sequence[Piece] = ()
    """There are none if it is the file as it is."""
    frames: int | None = None
    """How many samples a channel must have, where the container shows that."""
    seconds: float | None = None
    """Its length, where that was counted."""
    is_whole: bool = False
    """Whether the length that it states was checked."""
    needs_ffmpeg: bool = False
    """Whether libsndfile would stop early."""

    def open(self, file: BinaryIO) -> BinaryIO:
        file.seek(0)
        return cast(BinaryIO, io.BufferedReader(_Spliced(file, self.pieces))) if self.pieces else file


@dataclass(frozen=True)
class Layout:
    """A file's parts, in the order in which they are heard, and its faults."""

    parts: Sequence[Part] = (Part(),)
    faults: Faults = field(default_factory=set)


def joined(layouts: Sequence[Layout]) -> Layout:
    """Joins the layouts of files that were put end to end, of which a decoder would read only the first."""
    faults = {fault for layout in layouts for fault in layout.faults}
    parts = [part for layout in layouts for part in layout.parts]
    return Layout(parts, faults | {Fault.UNDERSTATED} if layouts[1:] else faults)


def stretch(content: Content, start: int, end: int) -> list[Piece]:
    """Returns the pieces of a part that needs no mending."""
    return [] if (start, end) == (0, content.size) else [range(start, end)]


def patched(start: int, end: int, patches: Mapping[int, bytes]) -> list[Piece]:
    """Returns the pieces of a stretch with other bytes at some positions."""
    pieces: list[Piece] = []
    for position, patch in sorted(patches.items()):
        pieces += [range(start, position), patch]
        start = position + len(patch)
    return [*pieces, range(start, end)]


def cut_off(evidence: str) -> WildlifeError:
    return WildlifeError(f"is cut off: {evidence}. Copy it again, or leave it out.")


class _Spliced(io.RawIOBase):
    """A file made of pieces, so that a header can be mended without a copy and without a write."""

    def __init__(self, file: BinaryIO, pieces: Sequence[Piece]) -> None:
        self._file, self._pieces, self._position = file, pieces, 0
        self._starts = [0, *accumulate(map(len, pieces))]

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._starts[-1])[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._starts[-1]:
            return 0
        index = bisect_right(self._starts, self._position) - 1
        wanted = self._pieces[index][self._position - self._starts[index] :][: len(buffer)]
        if isinstance(wanted, range):
            self._file.seek(wanted.start)
            wanted = self._file.read(len(wanted))
        buffer[: len(wanted)] = wanted
        self._position += len(wanted)
        return len(wanted)
