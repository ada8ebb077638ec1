"""Finds the sound in the containers that are lists of chunks: WAV, RF64, Wave64, AIFF and CAF."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, NamedTuple

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media.containers.layout import Content, Layout, Part, Piece, cut_off, joined, patched, stretch
from wildlife_assets.media.containers.tags import after_tags, before_tags
from wildlife_assets.media.faults import Fault

# What ffmpeg, SoX, arecord and others write as the data's size when they cannot seek back.
_UNKNOWN_SIZES = (range(0x7FFF0000, 0x80000001), range(0xFFFFFF00, 0x100000000), range(2**63 - 256, 2**64))
_METADATA = re.compile(
    rb"LIST|list|id3 |ID3 |guan|wamd|bext|iXML|axml|_PMX|cue |smpl|inst|cart|acid|fact|PEAK|levl|JUNK|junk|PAD "
    rb"|COMM|COMT|NAME|AUTH|ANNO|MARK|INST|APPL|info|free|pakt|ID3[\2\3\4]\0"
)
_NAME = re.compile(rb"[ -~]{4}")
_SLACK = 1024
"""So few stray bytes after the sound are the rest of a disk's sector."""
_METADATA_BYTES = 1 << 22
"""How far from the end the chunks are looked for that follow sound of an unknown length."""


@dataclass(frozen=True)
class _Dialect:
    """How one container writes its chunks."""

    order: Literal["little", "big"]
    first: int = 12
    name_bytes: int = 4
    size_bytes: int = 4
    align: int = 2
    counted: int = 0
    """How much of a chunk's own header its size includes."""

    @property
    def header(self) -> int:
        return self.name_bytes + self.size_bytes


_DIALECTS = {
    **dict.fromkeys((b"RIFF", b"RF64"), _Dialect("little")),
    **dict.fromkeys((b"RIFX", b"FORM"), _Dialect("big")),
    b"riff": _Dialect("little", first=40, name_bytes=16, size_bytes=8, align=8, counted=24),
    b"caff": _Dialect("big", first=8, size_bytes=8, align=1),
}


class _Chunk(NamedTuple):
    name: bytes
    body: int
    size: int


def begins(head: bytes) -> bool:
    return head[:4] in (b"riff", b"caff") or (head[:4] in _DIALECTS and head[8:12] in (b"WAVE", b"AIFF", b"AIFC"))


def layout(content: Content, start: int) -> Layout:
    layouts, position = [], start
    while position < content.size:
        found, position = _File(content, position).layout()
        layouts.append(found)
    whole = joined(layouts)
    # For each byte of a tag before the header, libsndfile would drop one at the end.
    return Layout(whole.parts, whole.faults | {Fault.UNDERSTATED}) if start else whole


class _File:
    """One file of chunks, which another may follow."""

    def __init__(self, content: Content, start: int) -> None:
        self._content, self._start, self._kind = content, start, content.at(start, 4)
        self._dialect = _DIALECTS[self._kind]
        self._has_ds64 = content.at(start + 12, 4) == b"ds64"

    def layout(self) -> tuple[Layout, int]:
        """Returns its layout and its end."""
        content, start = self._content, self._start
        as_it_is = Layout([Part(stretch(content, start, content.size))]), content.size
        chunks = self._chunks(start + self._dialect.first)
        if not (data := next((chunk for chunk in chunks if chunk.name in (b"data", b"SSND")), None)):
            return as_it_is
        size = int.from_bytes(content.at(start + 28, 8), "little") if self._has_ds64 else data.size
        if size > content.size - data.body:
            return self._shorter_than_stated(data, size) or as_it_is
        return self._at_least_as_stated(data, size)

    def _shorter_than_stated(self, data: _Chunk, size: int) -> tuple[Layout, int] | None:
        """Lays out sound whose stated size reaches past the file's end. It returns None if that needs no mending."""
        content, length = self._content, self._content.size - self._start
        # Some recorders count the header in.
        if size not in (length, length - 8) and not any(size in sizes for sizes in _UNKNOWN_SIZES):
            raise cut_off(
                f"it holds {content.size - data.body:,} of the {size:,} bytes of sound that its header states"
            )
        end = self._end_of_sound(data.body)
        if end < content.size:
            return Layout([Part(self._mended(data, end))], {Fault.INTERRUPTED}), content.size
        return (Layout([Part(self._mended(data, end))]), end) if self._dialect.size_bytes == 8 else None

    def _at_least_as_stated(self, data: _Chunk, size: int) -> tuple[Layout, int]:
        """Lays out sound that may be followed by metadata, by more sound than is stated, or by another file."""
        content, start, stated_end = self._content, self._start, data.body + max(size, 0)
        following = self._after_metadata(stated_end, size)
        if following is None:
            end = self._end_of_sound(stated_end)
            if end - stated_end > min(size, _SLACK):
                return Layout([Part(self._mended(data, end))], {Fault.UNDERSTATED}), content.size
            following = content.size
        if self._kind == b"riff" and following - stated_end >= self._dialect.header:
            # libsndfile reads a Wave64 file to its last byte.
            return Layout([Part([range(start, stated_end)])], {Fault.INTERRUPTED}), following
        return Layout([Part(stretch(content, start, following))]), following

    def _chunk(self, position: int) -> _Chunk | None:
        dialect = self._dialect
        if len(header := self._content.at(position, dialect.header)) < dialect.header:
            return None
        size = int.from_bytes(header[dialect.name_bytes :], dialect.order) - dialect.counted
        return _Chunk(header[:4], position + dialect.header, size)

    def _chunks(self, position: int) -> Iterator[_Chunk]:
        while (chunk := self._chunk(position)) and any(chunk.name):
            yield chunk
            position = chunk.body + max(0, chunk.size + -chunk.size % self._dialect.align)

    def _after_padding(self, position: int, size: int) -> int:
        """Steps over the padding after a chunk, which some writers leave out."""
        count = -size % self._dialect.align
        is_next = _METADATA.match(head := self._content.at(position, 12)) or begins(head)
        return position if is_next else position + count

    def _after_metadata(self, position: int, size: int, *, is_known_end: bool = True) -> int | None:
        """Returns where the file ends, if only metadata or filler lies between a chunk's end and there.

        `is_known_end` says that the header puts the end of the sound here. Then all that follows is taken for metadata
        once one chunk has a well-known name, or lies within the file's stated size.
        """
        content, is_proven = self._content, False
        end = before_tags(content, position, content.size)
        while (position := self._after_padding(position, size)) < end:
            if begins(content.at(position, 12)) and is_known_end:
                return position
            if (after := after_tags(content, position)) >= end:
                break
            is_proven |= is_known_end and self._is_well_known(position, after)
            chunk = self._plausible_chunk(position)
            if chunk is None:
                return content.size if is_proven or content.before_filler(position, end) == position else None
            is_proven |= is_known_end and self._is_counted_in(chunk)
            position, size = chunk.body + chunk.size, chunk.size
        return content.size

    def _plausible_chunk(self, position: int) -> _Chunk | None:
        """Returns the chunk here if it has a printable name and fits in the file."""
        chunk = self._chunk(position)
        return (
            chunk if chunk and _NAME.match(chunk.name) and 0 <= chunk.size <= self._content.size - chunk.body else None
        )

    def _is_well_known(self, position: int, end_of_tags: int) -> bool:
        """Tells whether a long tag, or a chunk with a usual name, begins here."""
        return end_of_tags > position + 128 or bool(_METADATA.match(self._content.at(position, 5)))

    def _is_counted_in(self, chunk: _Chunk) -> bool:
        """Tells whether a small chunk lies within the size that the header states for the whole file."""
        stated = int.from_bytes(self._content.at(self._start + 4, 4), self._dialect.order)
        is_plain = self._dialect.size_bytes == 4 and not self._has_ds64
        return is_plain and 0 < chunk.size <= min(_METADATA_BYTES, self._start + 8 + stated - chunk.body)

    def _end_of_sound(self, earliest: int) -> int:
        """Finds the first of the chunks that end the file, for sound whose stated length is of no use."""
        content = self._content
        first = max(earliest, content.size - _METADATA_BYTES)
        end = before_tags(content, earliest, content.size)
        for found in _METADATA.finditer(content.at(first, end - first)):
            if self._after_metadata(first + found.start(), 0, is_known_end=False):
                return first + found.start() - self._is_padding(first + found.start() - 1)
        return end

    def _is_padding(self, position: int) -> bool:
        """Tells whether a last byte pads 8-bit mono sound, where it would click. Others drop a part of a frame."""
        chunks = takewhile(lambda chunk: chunk.name != b"data", self._chunks(self._start + self._dialect.first))
        sizes = [self._content.at(chunk.body + 12, 2) for chunk in chunks if chunk.name == b"fmt "]
        return sizes == [b"\1\0"] and self._content.at(position, 1) == b"\0"

    def _mended(self, data: _Chunk, end: int) -> list[Piece]:
        """Returns the file with a header that states its sound to end at `end`."""
        content, dialect, start = self._content, self._dialect, self._start
        size, length = end - data.body, end - start
        if self._has_ds64:
            return patched(start, end, {start + 20: struct.pack("<QQQ", length - 8, size, 0)})
        if length >> 8 * dialect.size_bytes:
            if self._kind != b"RIFF":
                raise WildlifeError("has over 4 GB of sound, more than its format can state. Convert it to FLAC.")
            ds64 = struct.pack("<4sI4s4sIQQQI", b"RF64", 2**32 - 1, b"WAVE", b"ds64", 28, length + 28, size, 0, 0)
            return [ds64, *patched(start + 12, end, {data.body - 4: b"\xff" * 4})]
        sizes = {data.body - dialect.size_bytes: size + dialect.counted}
        if self._kind != b"caff":
            sizes[start + dialect.name_bytes] = length - dialect.header + dialect.counted
        # AIFF and CAF may describe their sound after it.
        last = content.size if self._kind in (b"FORM", b"caff") else end
        return patched(start, last, {at: n.to_bytes(dialect.size_bytes, dialect.order) for at, n in sizes.items()})
