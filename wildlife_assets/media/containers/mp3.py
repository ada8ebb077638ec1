"""Counts the frames of an MP3, whose Xing header may be absent, stale or that of only its first part."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

from wildlife_assets.media.containers.layout import STEP, Content, Layout, Part, Piece, cut_off, joined, patched
from wildlife_assets.media.containers.tags import after_tags, before_tags
from wildlife_assets.media.faults import Fault, Faults
from wildlife_assets.media.quiet import quiet

_KBPS: dict[tuple[bool, int], Sequence[int]] = {
    (True, 1): range(32, 449, 32),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    **dict.fromkeys(((False, 2), (False, 3)), (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)),
}
"""The bit rates, by whether the version is MPEG-1 and by layer."""
_SYNC = re.compile(rb"\xff(?=[\xe2-\xff])")
_LONGEST_FRAME = 2881
_SPARE_FRAMES = 2
"""Encoders disagree on whether the header's own frame and the last one count."""
_SPARE_S = 0.1
"""By so much libsndfile's guess at the length of a file of constant rate may fall short."""
_IN_A_ROW = 3
_AT_ONCE = (128, 8, 1)


class _Format(NamedTuple):
    """What all the frames of a stream share."""

    version: int
    layer: int
    rate: int
    is_mono: bool

    @property
    def samples(self) -> int:
        return 384 if self.layer == 1 else 1152 if self.layer == 2 or self.version == 3 else 576

    @property
    def xing_at(self) -> int:
        return 4 + ((17 if self.is_mono else 32) if self.version == 3 else 9 if self.is_mono else 17)


@dataclass
class _Stream:
    """The frames of one encoding, in runs with tags or stray bytes between them."""

    format: _Format
    runs: list[range] = field(default_factory=list)
    count: int = 0
    has_strays: bool = False


def adds_up(content: Content, start: int) -> bool:
    """Tells whether this is an MP3 of constant rate that is as long as its header's frames, with one at its end."""
    if not (first := _frame(head := content.at(start, 52))):
        return False
    format, end = first[0], before_tags(content, start, content.size)
    header = head[format.xing_at :].ljust(16, b"\0")
    count, size = struct.unpack_from(">II", header, 8)
    if header[:4] != b"Info" or header[7] & 3 != 3 or size != end - start:
        return False
    last = _next_run(content, max(start + first[1], end - 2 * _LONGEST_FRAME), end)
    if last is None or _run(content, format, last, end)[0] != end:
        return False
    kbps = _KBPS[format.version == 3, format.layer][(content.at(last + 2, 1)[0] >> 4) - 1]
    frames: float = (size - first[1]) * format.rate / (format.samples * kbps * 125)
    return abs(frames - int(count)) < 0.5


def layout(content: Content, start: int) -> Layout:
    """Returns the layout of an MP3. Any other file is left as it is."""
    end = before_tags(content, start, content.size)
    streams = _all_streams(content, start, end)
    if not streams:
        return Layout()
    last = streams[-1].runs[-1].stop
    is_torn = bool(_frame(content.at(last, 4))) or 0 < end - last < 4
    is_padded = not is_torn and after_tags(content, last) < end
    if is_torn or is_padded:
        _refuse_if_short(content, streams[-1])
    is_plain = not any([streams[1:], is_padded, streams[0].has_strays])
    found = joined([_layout(content, stream, is_plain) for stream in streams])
    return replace(found, faults=found.faults | {Fault.PADDED}) if is_padded else found


def _all_streams(content: Content, start: int, end: int) -> list[_Stream]:
    """Lists the streams, or none if the file does not begin as an MP3. Only after a tag may stray bytes come first."""
    head = content.at(start, 1 << 14)
    first = start + len(head) - len(head.lstrip(b"\0"))
    if _is_run(content, first, end) or (start and _next_run(content, first, min(end, first + STEP)) is not None):
        return list(_streams(content, first, end))
    return []


def _refuse_if_short(content: Content, stream: _Stream) -> None:
    stated = _stated(content, stream) or _stated_by_vbri(content, stream)
    if stated and stream.count + _SPARE_FRAMES < stated:
        each_s = stream.format.samples / stream.format.rate
        raise cut_off(f"it holds {stream.count * each_s:.1f} of the {stated * each_s:.1f} s that its header states")


def _layout(content: Content, stream: _Stream, is_plain: bool) -> Layout:
    """Lays out one stream. If it `is_plain`, the file holds nothing else but tags."""
    faults = {Fault.INTERRUPTED} if stream.has_strays else set()
    pieces: list[Piece] = [] if is_plain else [*stream.runs]
    stated = _stated(content, stream)
    if not stated:
        return _without_a_count(content, stream, pieces, faults)
    if stream.count - _SPARE_FRAMES > stated:
        return Layout([_with_true_count(content, stream)], faults | {Fault.UNDERSTATED})
    if stream.count + _SPARE_FRAMES < stated:
        faults.add(Fault.OVERSTATED)
    return Layout([Part(pieces, is_whole=stream.count > stated)], faults)


def _with_true_count(content: Content, stream: _Stream) -> Part:
    first, *others = stream.runs
    at = first.start + stream.format.xing_at + 7
    has_bytes = content.at(at, 1)[0] & 2
    true = struct.pack(">II", stream.count - 1, sum(map(len, stream.runs)))[: 8 if has_bytes else 4]
    return Part([*patched(first.start, first.stop, {at + 1: true}), *others], is_whole=True)


def _without_a_count(content: Content, stream: _Stream, pieces: list[Piece], faults: Faults) -> Layout:
    """Lays out a stream whose length libsndfile guesses from the first frame's size, and where it then stops."""
    by_vbri, rate = _stated_by_vbri(content, stream), stream.format.rate
    if stream.count + _SPARE_FRAMES < (by_vbri or 0):
        faults.add(Fault.OVERSTATED)
    has_header = (_stated(content, stream), by_vbri) != (None, None)
    frames, guessed = (stream.count - has_header) * stream.format.samples, _guessed(content, Part())
    if guessed is None:
        return Layout([_for_ffmpeg(content, stream, frames, has_header)], faults) if pieces else Layout()
    if guessed < frames - min(_SPARE_S * rate, frames / 100):
        faults.add(Fault.UNDERSTATED)
    elif not pieces or (_guessed(content, Part(pieces)) or 0) >= frames:
        heard = frames if pieces else min(guessed, frames)
        return Layout([Part(pieces, seconds=None if has_header else heard / rate)], faults)
    return Layout([_for_ffmpeg(content, stream, frames, has_header)], faults)


def _for_ffmpeg(content: Content, stream: _Stream, frames: int, has_header: bool) -> Part:
    first, *others = stream.runs
    if has_header and (frame := _frame(content.at(first.start, 4))):
        first = first[frame[1] :]
    return Part([first, *others], seconds=frames / stream.format.rate, needs_ffmpeg=True)


def _guessed(content: Content, part: Part) -> int | None:
    import soundfile

    with suppress(soundfile.SoundFileError), quiet, soundfile.SoundFile(part.open(content.file)) as sound:
        return int(sound.frames)
    return None


def _stated(content: Content, stream: _Stream) -> int | None:
    """Returns the number of frames in the stream's Xing header: 0 if that has none, and None if there is no header."""
    header = content.at(stream.runs[0].start + stream.format.xing_at, 12)
    if header[:4] not in (b"Xing", b"Info") or len(header) < 12:
        return None
    return int.from_bytes(header[8:], "big") if header[7] & 1 else 0


def _stated_by_vbri(content: Content, stream: _Stream) -> int | None:
    """Returns the number of frames in the header that Fraunhofer's encoder writes, which libsndfile ignores."""
    header = content.at(stream.runs[0].start + 36, 18)
    return int.from_bytes(header[14:], "big") if header[:4] == b"VBRI" else None


def _streams(content: Content, position: int, end: int) -> Iterator[_Stream]:
    stream: _Stream | None = None
    while (start := _next_run(content, position, end)) is not None:
        frame = _frame(head := content.at(start, 48))
        assert frame, "a run begins with one"
        format, size = frame
        if not stream or format != stream.format or head[format.xing_at :][:4] in (b"Xing", b"Info"):
            if stream:
                yield stream
            stream = _Stream(format)
        else:
            stream.has_strays |= after_tags(content, position) < start
        position, count = _run(content, format, start + size, end)
        stream.runs.append(range(start, position))
        stream.count += count + 1
    if stream:
        yield stream


def _run(content: Content, format: _Format, position: int, end: int) -> tuple[int, int]:
    """Returns the end and the number of the whole frames that follow one another, up to the next Xing header."""
    count, patterns = 0, _patterns(format)
    while True:
        data, taken = content.at(position, min(STEP, end - position)), 0
        for frames, pattern in zip(_AT_ONCE, patterns):
            while found := pattern.match(data, taken):
                taken, count = found.end(), count + frames
        position += taken
        if len(data) < STEP or len(data) - taken > _LONGEST_FRAME:
            return position, count


@cache
def _patterns(format: _Format) -> list[re.Pattern[bytes]]:
    """Returns patterns for so many frames in a row, which count them several times faster than a loop does."""
    second = 0xE0 | format.version << 3 | (4 - format.layer) << 1
    fourth = rb"[\xc0-\xff]" if format.is_mono else rb"[\x00-\xbf]"
    frames = {third: _frame(bytes([0xFF, second, third, 0xC0 * format.is_mono])) for third in range(0, 256, 2)}
    bodies = b"|".join(
        rb"[\x%02x\x%02x].{%d}" % (third, third + 1, frame[1] - 3)
        for third, frame in frames.items()
        if frame and frame[0] == format
    )
    one = rb"\xff[\x%02x\x%02x](?=.%s.{%d}(?!Xing|Info))(?:%s)" % (
        second,
        second + 1,
        fourth,
        format.xing_at - 4,
        bodies,
    )
    return [re.compile(rb"(?s)(?:%s){%d}" % (one, count)) for count in _AT_ONCE]


def _next_run(content: Content, position: int, end: int) -> int | None:
    """Finds the next frames, past any tags and stray bytes."""
    for start in range(after_tags(content, position), end, _LONGEST_FRAME):
        for found in _SYNC.finditer(data := content.at(start, _LONGEST_FRAME + 3)):
            if _frame(data[found.start() : found.start() + 4]) and _is_run(content, start + found.start(), end):
                return start + found.start()
    return None


def _is_run(content: Content, position: int, end: int) -> bool:
    """Tells whether several frames follow one another here. Any bytes may look like one."""
    formats = set()
    for _ in range(_IN_A_ROW):
        if not (frame := _frame(content.at(position, 4))) or (position := position + frame[1]) > end:
            return False
        formats.add(frame[0][:3])
    return len(formats) == 1


def _frame(header: bytes) -> tuple[_Format, int] | None:
    """Returns the format and the size in bytes of the frame that begins so."""
    if len(header) < 4 or header[0] != 0xFF or header[1] < 0xE0:
        return None
    version, layer, bits, rate = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3), header[2] >> 4, header[2] >> 2 & 3
    if version == 1 or layer == 4 or bits in (0, 15) or rate == 3:
        return None
    format = _Format(version, layer, (44_100, 48_000, 32_000)[rate] >> (2, 0, 1, 0)[version], header[3] >= 0xC0)
    slot = 4 if layer == 1 else 1
    slots = format.samples * _KBPS[version == 3, layer][bits - 1] * 125 // (format.rate * slot)
    return format, (slots + (header[2] >> 1 & 1)) * slot
