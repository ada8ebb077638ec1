"""Checks the length that a FLAC states against the number that its last frame carries."""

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
_BLOCK_SAMPLES = {1: 192, **{code: 144 << code for code in range(2, 6)}, **{code: 1 << code for code in range(8, 16)}}
"""By the code in a frame's header. Under codes 6 and 7 the number itself follows."""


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
    sound = _after_metadata(content, start, end)
    first = _frame(content.at(sound, _LONGEST_HEADER), sound, block)
    if not (rate and first):
        return Layout([Part(pieces)])

    end = before_tags(content, sound, end)
    written = content.before_filler(sound, end)
    tail = max(sound, written - 3 * (block * channels * (bits + 1) // 8 + 64))
    data = content.at(tail, min(end, written + _LONGEST_HEADER) - tail)
    last = _last_frame(data, tail, block, first)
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
    return _longer_than_stated(whole, there, rate, stated, is_torn)


def _longer_than_stated(whole: range, samples: int, rate: int, stated: int, is_torn: bool) -> Layout:
    faults = {Fault.UNDERSTATED if stated else Fault.UNSTATED}
    if is_torn:
        faults.add(Fault.UNFINISHED)
    return Layout([Part([whole], frames=samples, seconds=samples / rate or None, needs_ffmpeg=True)], faults)


def _after_metadata(content: Content, start: int, end: int) -> int:
    position, is_last = start + 4, False
    while not is_last:
        if position + 4 > end:
            raise cut_off("it ends before its sound begins")
        header = content.at(position, 4)
        position, is_last = position + 4 + int.from_bytes(header[1:], "big"), header[0] >= 0x80
    return position


def _last_frame(data: bytes, position: int, block: int, first: _Frame) -> _Frame | None:
    """Finds the last frame in a file's tail, which begins at `position`."""
    starts = (found.start() for found in _SYNC.finditer(data))
    frames = list(filter(None, (_frame(data[at : at + _LONGEST_HEADER], position + at, block) for at in starts)))
    # Sound can look like a header, but hardly like one that follows on from another.
    ends = {frame.after for frame in frames}
    return next((frame for frame in reversed(frames) if frame.first in ends or frame == first), None)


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
        samples = _BLOCK_SAMPLES[code]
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
