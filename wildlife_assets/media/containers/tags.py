"""Steps over the ID3, APE and Lyrics3 tags that taggers put around the sound of any container."""

from __future__ import annotations

import re

from wildlife_assets.media.containers.layout import Content

_ID3V1, _APE = 128, 32


def after_tags(content: Content, position: int) -> int:
    """Returns where the tags that begin at a position end."""
    while size := _size_of_tag(content.at(position, _APE)):
        position += size
    return min(position, content.size)


def _size_of_tag(head: bytes) -> int:
    """Returns the size of the tag that begins with these bytes, or 0 if none does."""
    if re.match(rb"(?s)ID3[\2\3\4]..[\0-\x7f]{4}", head):
        size = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
        return size + (20 if head[5] & 0x10 else 10)
    if head[:8] == b"APETAGEX" and len(head) == _APE:
        return _APE + (int.from_bytes(head[12:16], "little") if head[23] & 0x20 else 0)
    return _ID3V1 if head[:3] == b"TAG" else 0


def before_tags(content: Content, start: int, end: int) -> int:
    """Returns where the tags that end a stretch begin."""
    while True:
        foot = content.at(end - _APE, _APE)
        if foot[:8] == b"APETAGEX":
            size = int.from_bytes(foot[12:16], "little") + (_APE if foot[23] & 0x80 else 0)
        elif foot[-9:] == b"LYRICS200" and foot[-15:-9].isdigit():
            size = int(foot[-15:-9]) + 15
        else:
            size = _ID3V1 if content.at(end - _ID3V1, 3) == b"TAG" else 0
        if not 0 < size <= end - start:
            return end
        end -= size
