"""Decodes recordings, cuts them into windows, and encodes them for chat models.

Recordings pass through in blocks of a few seconds, so memory does not grow with their length.
"""

from __future__ import annotations

import io
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, Union

import numpy as np
import soundfile
import soxr

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.limits import CHAT_AUDIO_MINUTES
from wildlife_assets.media import decoders
from wildlife_assets.media.containers import layout_of
from wildlife_assets.media.containers.layout import Part
from wildlife_assets.media.faults import Fault, Faults
from wildlife_assets.media.kinds import CHAT_RATE
from wildlife_assets.media.mixing import Mixer, Samples
from wildlife_assets.media.quiet import quiet

Source = Union[Path, bytes]
Block = tuple[Samples, int]
"""Mono samples, shape [frames], and their rate."""

PAIR_GAP_S = 2
_PEAK = 0.95
_SILENCED = 1e-3
"""Resampling has silenced a recording if it keeps less than this of its energy."""


def decode(source: Source, faults: Faults | None = None) -> Iterator[Block]:
    """Yields a recording's mono blocks, and after the last adds to `faults` what it had to mend.

    The format is told from the content, not the name.
    """
    seconds, mixer = 0.0, Mixer()
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        layout = layout_of(file)
        for block, rate in (each for part in layout.parts for each in decoders.blocks(file, part)):
            decoders.refuse_too_long(seconds := seconds + len(block) / rate)
            if not np.isfinite(samples := mixer.mono(block, rate)).all():
                raise WildlifeError("holds samples that are not numbers. Export it again.")
            yield samples, rate
    if not seconds:
        raise WildlifeError("holds no sound. Replace the file.")
    if faults is not None:
        faults.update(layout.faults, [Fault.CANCELLED] * mixer.has_cancelled)


def seconds(path: Path, faults: Faults | None = None, if_ordinary: float | None = None) -> float:
    """Measures what `decode` would yield, and adds the container's faults to `faults`. It seldom needs to decode.

    `if_ordinary` is an earlier measure, which holds if there are no such faults.
    """
    with path.open("rb") as file:
        layout = layout_of(file, to_measure=True)
        if if_ordinary and not layout.faults:
            return if_ordinary
        lengths = [part.seconds or _stated_seconds(path, file, part) for part in layout.parts]
    if faults is not None:
        faults.update(layout.faults)
    if all(lengths):
        decoders.refuse_too_long(total := sum(lengths))
        return total
    frames = Counter[int]()
    for samples, rate in decode(path):
        frames[rate] += len(samples)
    return sum(count / rate for rate, count in frames.items())


def _stated_seconds(path: Path, file: BinaryIO, part: Part) -> float:
    """Returns the length that a part states if there is sound up to its end, and otherwise 0."""
    source = part.open(file) if part.pieces else os.fsencode(path)
    with suppress(soundfile.SoundFileError), quiet, soundfile.SoundFile(source) as sound:
        if 0 < sound.frames < decoders.UNKNOWN_FRAMES and not part.needs_ffmpeg:
            decoders.refuse_too_long(stated := float(sound.frames / sound.samplerate))
            last = min(sound.frames, sound.samplerate)
            if part.is_whole or sound.seek(sound.frames - last) + len(sound.read(last)) == sound.frames:
                return stated
    return 0


def check(source: Source) -> Faults:
    """Decodes a whole recording, and returns its faults."""
    faults: Faults = set()
    for _ in decode(source, faults):
        pass
    return faults


def faults_unheard(path: Path) -> Faults | None:
    """Returns a recording's faults without decoding it, or None if it may have channels that cancel."""
    with path.open("rb") as file, suppress(soundfile.SoundFileError):
        layout = layout_of(file)
        with quiet, soundfile.SoundFile(layout.parts[0].open(file)) as sound:
            if sound.channels == len(layout.parts) == 1:
                return layout.faults
    return None


def stream(
    source: Source, rate: int, max_seconds: float | None = None, faults: Faults | None = None
) -> Iterator[Samples]:
    """Yields a recording's mono blocks at `rate`. Files that were put end to end may each have their own."""
    left_s, given, kept = max_seconds, 0.0, 0.0
    for native, blocks in groupby(decode(source, faults), key=lambda block: block[1]):
        wanted = None if left_s is None else max(1, round(left_s * native))
        for samples, heard in _resampled(_first(blocks, wanted), native, rate):
            yield heard
            wanted = None if wanted is None else wanted - len(samples)
            if native > rate:
                given, kept = given + _energy(samples, native), kept + _energy(heard, rate)
        left_s = None if wanted is None else wanted / native
        if wanted == 0:
            break
    if faults is not None and kept < given * _SILENCED:
        faults.add(Fault.TOO_HIGH)


def _first(blocks: Iterable[Block], count: int | None) -> Iterator[Samples]:
    """Yields the first `count` samples, or all of them, and decodes no further."""
    for samples, _ in blocks:
        yield samples[:count]
        if count is not None:
            count -= len(samples)
            if count <= 0:
                return


def _resampled(blocks: Iterable[Samples], native: int, rate: int) -> Iterator[tuple[Samples, Samples]]:
    """Yields each block together with what the resampler makes of it."""
    if native == rate:
        yield from ((samples, samples) for samples in blocks)
        return
    resampler, nothing = soxr.ResampleStream(native, rate, 1, quality="HQ"), np.zeros(0, np.float32)
    for samples in blocks:
        yield samples, resampler.resample_chunk(samples)
    yield nothing, resampler.resample_chunk(nothing, last=True)


def _energy(samples: Samples, rate: int) -> float:
    return float(np.einsum("i,i", samples, samples)) / rate


def load(source: Source, rate: int, max_seconds: float | None = None, faults: Faults | None = None) -> Samples:
    return np.concatenate(list(stream(source, rate, max_seconds, faults)))


def native_rate(path: Path) -> int:
    return next(decode(path))[1]


def by_seeking(path: Path, start_s: float, end_s: float, rate: int) -> Samples | None:
    """Reads a stretch without decoding what lies before it. It returns None for a file in which that is not exact."""
    with path.open("rb") as file, suppress(soundfile.SoundFileError):
        layout = layout_of(file, to_measure=True)
        part = layout.parts[0]
        if layout.parts[1:] or layout.faults or part.needs_ffmpeg:
            return None
        with quiet, soundfile.SoundFile(part.open(file)) as sound:
            first, native = round(start_s * sound.samplerate), sound.samplerate
            if not first < sound.frames < decoders.UNKNOWN_FRAMES:
                return None
            sound.seek(first)
            block = sound.read(round((end_s - start_s) * native), dtype="float32", always_2d=True)
        if len(block):
            return np.asarray(soxr.resample(Mixer().mono(block, native), native, rate), np.float32)
    return None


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
    if len(window) >= length:
        return window
    samples = np.zeros(length, window.dtype)
    samples[: len(window)] = window
    return samples


def chat_clip(source: Source, normalize: bool, max_seconds: float | None, faults: Faults | None = None) -> Samples:
    most_s = CHAT_AUDIO_MINUTES * 60
    samples = load(source, CHAT_RATE, min(max_seconds or most_s + 1, most_s + 1), faults)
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
