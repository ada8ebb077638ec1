"""This module steps over the ID3, APE and Lyrics3 tags that taggers put around the sound of any container."""

from __future__ import annotations

from wildlife_assets.media.containers.layout import Content

_ID3V1, _APE = 128, 32


def after_tags(content: Content, position: int) -> int:
    """Returns where the tags that begin at a position end."""
    while True:
        head = content.at(position, _APE)
        if head[:3] == b"ID3" and len(head) >= 10 and head[3] in (2, 3, 4) and max(head[6:10]) < 0x80:
            size = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
            position += size + (20 if head[5] & 0x10 else 10)
        elif head[:8] == b"APETAGEX" and len(head) == _APE:
            position += _APE + (int.from_bytes(head[12:16], "little") if head[23] & 0x20 else 0)
        elif head[:3] == b"TAG":
            position += _ID3V1
        else:
            return min(position, content.size)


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
