"""This module checks the length that a FLAC states against the number that its last frame carries."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from wildlife_assets.media.containers.layout import Content, Layout, Part, cut_off, joined, stretch
from wildlife_assets.media.containers.tags import before_tags
from wildlife_assets.media.faults import Fault

_START = b"fLaC"
_STREAM_INFO = (b"\0\0\0\x22", b"\x80\0\0\x22")
_SYNC = re.compile(rb"\xff[\xf8\xf9]")
_LONGEST_HEADER = 16


class _Frame(NamedTuple):
    position: int
    first: int
    """The number of its first sample."""
    after: int


def begins(head: bytes) -> bool:
    return head[:4] == _START and head[4:8] in _STREAM_INFO


def layout(content: Content, start: int) -> Layout:
    starts = [at for at in content.find_all(_START, start) if begins(content.at(at, 8))]
    return joined([_layout(content, *span) for span in zip(starts, [*starts[1:], content.size])])


def _layout(content: Content, start: int, end: int) -> Layout:
    pieces, info = stretch(content, start, end), content.at(start + 8, 18).ljust(18, b"\0")
    block, packed = int.from_bytes(info[2:4], "big"), int.from_bytes(info[10:], "big")
    rate, channels, bits, stated = packed >> 44, (packed >> 41 & 7) + 1, (packed >> 36 & 31) + 1, packed % 2**36
    sound, is_last = start + 4, False
    while not is_last:
        if sound + 4 > end:
            raise cut_off("it ends before its sound begins")
        header = content.at(sound, 4)
        sound, is_last = sound + 4 + int.from_bytes(header[1:], "big"), header[0] >= 0x80
    if not rate or not (first := _frame(content.at(sound, _LONGEST_HEADER), sound, block)):
        return Layout([Part(pieces)])

    end = before_tags(content, sound, end)
    written = content.before_filler(sound, end)
    tail = max(sound, written - 3 * (block * channels * (bits + 1) // 8 + 64))
    data = content.at(tail, min(end, written + _LONGEST_HEADER) - tail)
    headers = ((each.start(), data[each.start() : each.start() + _LONGEST_HEADER]) for each in _SYNC.finditer(data))
    frames = [frame for at, header in headers if (frame := _frame(header, tail + at, block))]
    # Sound can look like a header, but hardly like one that follows on from another.
    ends = {frame.after for frame in frames}
    last = next((frame for frame in reversed(frames) if frame.first in ends or frame == first), None)
    if last is None or last.after - first.first == stated:
        return Layout([Part(pieces, frames=stated or None)])

    # Zeros after a frame leave its checksum at zero.
    is_torn = bool(_crc(data[last.position - tail :], 0x8005, 16))
    there = (last.first if is_torn else last.after) - first.first
    if there < stated:
        if is_torn:
            raise cut_off(f"it holds {there / rate:.1f} of the {stated / rate:.1f} s that its header states")
        return Layout([Part(pieces)], {Fault.OVERSTATED})
    # The checksum's two bytes may look like filler. Any more of that, and FFmpeg 7 drops the frame.
    whole = range(start, last.position if is_torn else min(end, written + 2))
    part = Part([whole], frames=there, seconds=there / rate or None, needs_ffmpeg=True)
    return Layout([part], {Fault.UNDERSTATED if stated else Fault.UNSTATED, *[Fault.UNFINISHED] * is_torn})


def _frame(header: bytes, position: int, block: int) -> _Frame | None:
    """Reads a frame's header, if it is one. Frames are numbered as UTF-8 numbers its characters."""
    if len(header) < 6 or not _SYNC.match(header) or not (code := header[2] >> 4):
        return None
    ones = 8 - (header[4] ^ 0xFF).bit_length()
    number, at = header[4] & 0x7F >> ones, 4 + max(ones, 1)
    for byte in header[5:at]:
        number = number << 6 | byte & 0x3F
    if code in (6, 7):
        samples, at = int.from_bytes(header[at : at + code - 5], "big") + 1, at + code - 5
    else:
        samples = 192 if code == 1 else 144 << code if code < 6 else 1 << code
    at += {12: 1, 13: 2, 14: 2}.get(header[2] & 15, 0)
    if at >= len(header) or _crc(header[: at + 1], 0x07, 8):
        return None
    first = number if header[1] & 1 else number * block
    return _Frame(position, first, first + samples)


def _crc(data: bytes, polynomial: int, bits: int) -> int:
    table, mask, crc = _crc_table(polynomial, bits), 2**bits - 1, 0
    for byte in data:
        crc = table[crc >> bits - 8 ^ byte] ^ crc << 8 & mask
    return crc


@cache
def _crc_table(polynomial: int, bits: int) -> list[int]:
    table = [byte << bits - 8 for byte in range(256)]
    for _ in range(8):
        table = [(crc << 1 ^ polynomial * (crc >> bits - 1)) % 2**bits for crc in table]
    return table
