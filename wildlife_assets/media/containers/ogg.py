"""Finds the streams that are chained in an Ogg file, and checks that the last one is finished."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from wildlife_assets.media.containers.layout import Content, Layout, Part, cut_off, joined, stretch
from wildlife_assets.media.containers.tags import before_tags
from wildlife_assets.media.faults import Fault

_START = b"OggS\0"
_HEADER = struct.Struct("<5xBqI8xB")
_BEGINS, _ENDS = 2, 4
_TWO_PAGES = 2 * 65_307


class _Page(NamedTuple):
    flags: int
    granule: int
    """How far the stream has come, or -1."""
    serial: int
    end: int


def begins(head: bytes) -> bool:
    return head.startswith(_START)


def layout(content: Content, start: int) -> Layout:
    starts, after = [start], start
    for position in content.find_all(_START + bytes([_BEGINS]), start):
        # Streams that begin together, such as sound and pictures, play together.
        starts += [position] if position != after else []
        after = _page(content, position).end
    found = joined([_layout(content, *span) for span in zip(starts, [*starts[1:], content.size])])
    # A file with a tag in front goes to FFmpeg, whose rounding its stored results have.
    return Layout() if start and not found.faults else found


def _layout(content: Content, start: int, end: int) -> Layout:
    pages = list(_last_pages(content, start, end))
    whole = [page for page in pages if page.end <= end]
    if not whole or not whole[-1].flags & _ENDS:
        if end == content.size and pages and pages[-1].end not in (end, before_tags(content, start, end)):
            raise cut_off("it ends in the middle of a page, before the mark that ends its stream")
        return Layout([Part(stretch(content, start, end))], {Fault.UNFINISHED})
    last = whole[-1]
    # libsndfile takes the length from the last page.
    if _lags_behind(last, whole):
        return Layout([Part([range(start, last.end)], needs_ffmpeg=True)], {Fault.UNDERSTATED})
    return Layout([Part(stretch(content, start, last.end))])


def _lags_behind(last: _Page, pages: list[_Page]) -> bool:
    return any(page.serial == last.serial and page.granule > last.granule >= 0 for page in pages)


def _last_pages(content: Content, start: int, end: int) -> Iterator[_Page]:
    written = content.before_filler(start, end)
    first = max(start, written - _TWO_PAGES)
    data, at = content.at(first, written - first), 0
    while (at := data.find(_START, at)) >= 0:
        yield (page := _page(content, first + at))
        at = page.end - first


def _page(content: Content, position: int) -> _Page:
    header = content.at(position, _HEADER.size + 255).ljust(_HEADER.size, b"\0")
    flags, granule, serial, count = _HEADER.unpack_from(header)
    return _Page(flags, granule, serial, position + _HEADER.size + count + sum(header[_HEADER.size :][:count]))
