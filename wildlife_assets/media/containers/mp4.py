"""Checks that the boxes of an M4A or MP4 file are whole, and finds files that were put end to end."""

from __future__ import annotations

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media.containers.layout import Content, Layout, Part, cut_off, joined, stretch

_NEEDED = (b"mdat", b"moov", b"moof")


def begins(head: bytes) -> bool:
    return head[4:8] == b"ftyp"


def layout(content: Content, start: int) -> Layout:
    starts, names, position = [], set(), start
    while len(header := content.at(position, 16)) >= 8:
        size, name = int.from_bytes(header[:4], "big"), header[4:8]
        size = int.from_bytes(header[8:], "big") if size == 1 else size
        if name in _NEEDED and size > (there := content.size - position):
            raise cut_off(f"it holds {there:,} of the {size:,} bytes that its last box states")
        names.add(name)
        starts += [position] if begins(header) else []
        if size < 8:
            break
        position += size
    if b"mdat" in names and b"moov" not in names:
        raise WildlifeError(
            "is cut off: it lacks the index that a recorder writes last. Copy it again, repair it, or leave it out."
        )
    return joined([Layout([Part(stretch(content, *span))]) for span in zip(starts, [*starts[1:], content.size])])
