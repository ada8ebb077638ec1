"""This module decodes recordings, cuts them into windows, and encodes them for chat models.

Recordings pass through in blocks of a few seconds, so memory does not grow with their length.
"""

from __future__ import annotations

import io
import os
import re
import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Union

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.limits import AUDIO_HOURS, CHAT_AUDIO_MINUTES

Samples = NDArray[np.float32]
Source = Union[Path, bytes]
Block = tuple[Samples, int]
"""Mono samples, shape [frames], and their rate."""

CHAT_RATE = 16_000
PAIR_GAP_S = 2
_PEAK = 0.95
_BLOCK_S = 8
_BLOCK_VALUES = 1 << 21
_UNKNOWN_FRAMES = 1 << 40
# What ffmpeg, SoX, arecord and others write as the data's size when they cannot seek back.
_UNKNOWN_SIZES = (range(0x7FFF0000, 0x80000001), range(0xFFFFFF00, 0x100000000))


def decode(source: Source) -> Iterator[Block]:
    """Yields a recording's mono blocks. The format is told from the content, not the name."""
    seconds = 0.0
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        _refuse_cut_off_wav(file)
        for samples, rate in _blocks(file):
            _refuse_too_long(seconds := seconds + len(samples) / rate)
            if not np.isfinite(samples).all():
                raise WildlifeError("holds samples that are not numbers. Export it again.")
            yield samples, rate
    if not seconds:
        raise WildlifeError("holds no sound. Replace the file.")


def seconds(path: Path) -> float:
    """Measures a recording. The stated length of a compressed file holds only if there is sound up to its end."""
    with path.open("rb") as file, suppress(soundfile.SoundFileError):
        _refuse_cut_off_wav(file)
        with soundfile.SoundFile(os.fsencode(path)) as sound:
            if 0 < sound.frames < _UNKNOWN_FRAMES:
                _refuse_too_long(stated := float(sound.frames / sound.samplerate))
                last = min(sound.frames, sound.samplerate)
                if (sound.format == "MP3" and _is_whole_mp3(file)) or sound.seek(sound.frames - last) + len(
                    sound.read(last)
                ) == sound.frames:
                    return stated
    frames = Counter[int]()
    for samples, rate in decode(path):
        frames[rate] += len(samples)
    return sum(count / rate for rate, count in frames.items())


def _is_whole_mp3(file: BinaryIO) -> bool:
    """Tells whether an MP3 has about the size that its Xing header states. To seek its end reads every frame."""
    start, size = file.read(4096), file.seek(0, io.SEEK_END)
    header = re.search(rb"(?s)(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", start)
    return header is not None and 0 <= size - header.start() + 36 - int.from_bytes(header[1], "big") < 1024


def check(source: Source) -> None:
    for _ in decode(source):
        pass


def _refuse_too_long(seconds: float) -> None:
    if seconds > AUDIO_HOURS * 3600:
        raise WildlifeError(f"is longer than the limit of {AUDIO_HOURS} hours. Cut it into parts.")


def _refuse_cut_off_wav(file: BinaryIO) -> None:
    """Fails for a file that holds less than its header states.

    Decoders play what is left of such a file without a word.
    """
    start, length = file.read(36), file.seek(0, io.SEEK_END)
    order = {b"RIFF": "<", b"RF64": "<", b"RIFX": ">", b"FORM": ">"}.get(start[:4])
    position = 12 if order and start[8:12] in (b"WAVE", b"AIFF", b"AIFC") else length
    while position + 8 <= length:
        file.seek(position)
        name, size = struct.unpack(f"{order}4sI", file.read(8))
        position += 8
        if name in (b"data", b"SSND"):
            if start[12:16] == b"ds64":
                size = int.from_bytes(start[28:36], "little")
            # Some recorders count the header in.
            excused = size in (length, length - 8) or any(size in sizes for sizes in _UNKNOWN_SIZES)
            if size > length - position and not excused:
                raise WildlifeError(
                    f"is cut off: it holds {length - position:,} of the {size:,} bytes of sound that its header "
                    "states. Copy it again, or leave it out."
                )
            break
        position += size + size % 2
    file.seek(0)


def _blocks(file: BinaryIO) -> Iterator[Block]:
    given = 0
    try:
        with soundfile.SoundFile(file) as sound:
            if sound.frames < _UNKNOWN_FRAMES:
                _refuse_too_long(sound.frames / sound.samplerate)
            frames = min(_BLOCK_S * sound.samplerate, _BLOCK_VALUES // sound.channels)
            while len(block := sound.read(frames, dtype="float32", always_2d=True)):
                given += len(block)
                yield _mono(block), sound.samplerate
    except soundfile.SoundFileError:
        file.seek(0)
        # libsndfile can give up halfway through a streamed file.
        for samples, rate in _with_av(file):
            yield samples[given:], rate
            given = max(0, given - len(samples))


def _mono(block: Samples) -> Samples:
    """Mixes shape [frames, channels] down. Adding columns is many times faster than a mean along so short an axis."""
    first, *others = block.T
    return np.asarray(sum(others, first) / np.float32(block.shape[1]) if others else first)


def _with_av(file: BinaryIO) -> Iterator[Block]:
    import av

    try:
        # With no protocols, a playlist that poses as audio cannot name other files or hosts.
        with av.open(file, mode="r", options={"protocol_whitelist": "none"}) as container:
            to_float = av.AudioResampler(format="flt")
            for frame in container.decode(audio=0):
                for converted in to_float.resample(frame):
                    yield (
                        _mono(np.asarray(converted.to_ndarray(), np.float32).reshape(converted.samples, -1)),
                        converted.sample_rate,
                    )
    except (av.FFmpegError, IndexError, ValueError, OSError):
        raise WildlifeError(
            "is corrupt, or is not WAV, FLAC, OGG, MP3, M4A or WebM audio. Replace the file or leave it out."
        ) from None


def stream(source: Source, rate: int, max_seconds: float | None = None) -> Iterator[Samples]:
    """Yields a recording's mono blocks at `rate`."""
    resampler, read = None, 0
    for samples, native in decode(source):
        wanted = None if max_seconds is None else max(1, round(max_seconds * native)) - read
        read += len(samples)
        if native != rate:
            resampler = resampler or soxr.ResampleStream(native, rate, 1, quality="HQ")
        yield resampler.resample_chunk(samples[:wanted]) if resampler else samples[:wanted]
        if wanted is not None and wanted <= len(samples):
            break
    if resampler:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def load(source: Source, rate: int, max_seconds: float | None = None) -> Samples:
    return np.concatenate(list(stream(source, rate, max_seconds)))


def windows(blocks: Iterable[Samples], length: int, hop: int, shortest: int) -> Iterator[Samples]:
    """Yields windows of shape [length].

    A shorter last one is dropped if it is under `shortest` and not the only one.
    """
    held: list[Samples] = [np.zeros(0, np.float32)]
    start, size, unheard, first = 0, 0, 0, True
    for block in blocks:
        held.append(block)
        size += len(block)
        unheard += len(block)
        if size < start + length:
            continue
        samples = np.concatenate(held)
        while start + length <= size:
            yield samples[start : start + length]
            start, unheard, first = start + hop, size - start - length, False
        held = [samples[start:]]
        start, size = max(0, start - size), len(held[0])
    rest = np.concatenate(held)[start:]
    if first or (unheard and len(rest) >= max(1, min(shortest, length))):
        yield rest


def padded(window: Samples, length: int) -> Samples:
    return window if len(window) >= length else np.pad(window, (0, length - len(window)))


def chat_clip(source: Source, normalize: bool, max_seconds: float | None) -> Samples:
    most_s = CHAT_AUDIO_MINUTES * 60
    samples = load(source, CHAT_RATE, min(max_seconds or most_s + 1, most_s + 1))
    if len(samples) > most_s * CHAT_RATE:
        raise WildlifeError(
            f"is longer than the {CHAT_AUDIO_MINUTES} minutes that a chat model is sent. "
            "Set `max_audio_s` in the model's YAML, or leave it out."
        )
    peak = float(np.abs(samples).max(initial=0)) if normalize else 0
    return samples * np.float32(_PEAK / peak) if peak else samples


def chat_wav(clips: Sequence[Samples]) -> bytes:
    """Returns one mono 16-bit WAV, with silence between the clips."""
    parts = [part for clip in clips for part in (np.zeros(PAIR_GAP_S * CHAT_RATE, np.float32), clip)]
    wav = io.BytesIO()
    soundfile.write(wav, np.clip(np.concatenate(parts[1:]), -1, 1), CHAT_RATE, format="WAV", subtype="PCM_16")
    return wav.getvalue()
