"""Checks the size that a WebM or Matroska file states, and finds files that were put end to end."""

from __future__ import annotations

from wildlife_assets.media.containers.layout import Content, Layout, Part, cut_off, joined, patched, stretch
from wildlife_assets.media.faults import Fault

_START, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_SLACK = 1024


def begins(head: bytes) -> bool:
    return head.startswith(_START)


def layout(content: Content, start: int) -> Layout:
    starts = [at for at in content.find_all(_START, start) if content.at(_after(content, at), 4) == _SEGMENT]
    spans = zip(starts, [*starts[1:], content.size])
    return joined([_layout(content, *span) for span in spans]) if starts else Layout()


def _layout(content: Content, start: int, end: int) -> Layout:
    segment = _after(content, start)
    body, size = _element(content, segment)
    if size is not None and body + size > end:
        raise cut_off(f"it holds {max(0, end - body):,} of the {size:,} bytes that its header states")
    if size is not None and next(content.find_all(_CLUSTER, body + size), end) < end:
        width = body - segment - 4
        unknown = (2 ** (7 * width + 1) - 1).to_bytes(width, "big")
        return Layout([Part(patched(start, end, {segment + 4: unknown}))], {Fault.UNDERSTATED})
    # A download that reserved its space and then stopped leaves filler. So may an editor, so it proves no cut.
    stated_end = end if size is None else body + size
    is_unwritten = stated_end - content.before_filler(body, stated_end) > _SLACK
    return Layout([Part(stretch(content, start, end))], {Fault.UNFINISHED} if is_unwritten else set())


def _after(content: Content, position: int) -> int:
    body, size = _element(content, position)
    return body + (size or 0)


def _element(content: Content, position: int) -> tuple[int, int | None]:
    """Returns where the body of a top-level element begins, and its size. A live recording states none."""
    coded = content.at(position + 4, 8).ljust(8, b"\0")
    width = min(8, 9 - coded[0].bit_length())
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(coded[:width], "big") & unknown
    return position + 4 + width, None if size == unknown else size
