"""Decodes one part of a recording to blocks of a few seconds, with libsndfile or else FFmpeg."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import soundfile

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.limits import AUDIO_HOURS
from wildlife_assets.media.containers.layout import Part
from wildlife_assets.media.mixing import Samples
from wildlife_assets.media.quiet import quiet

UNKNOWN_FRAMES = 1 << 40
_BLOCK_S = 8
_BLOCK_VALUES = 1 << 21


class _Undecodable(Exception):
    """FFmpeg has given up."""


def refuse_too_long(seconds: float) -> None:
    if seconds > AUDIO_HOURS * 3600:
        raise WildlifeError(f"is longer than the limit of {AUDIO_HOURS} hours. Cut it into parts.")


def blocks(file: BinaryIO, part: Part) -> Iterator[tuple[Samples, int]]:
    """Yields blocks of shape [frames, channels], each with its rate."""
    given = 0
    if not part.needs_ffmpeg:
        with suppress(soundfile.SoundFileError):
            for block, rate in _with_libsndfile(part.open(file)):
                given += len(block)
                yield block, rate
            if given >= (part.frames or 0):
                return
    # libsndfile can give up halfway through a streamed file.
    yield from _rest_with_ffmpeg(file, part, given)


def _rest_with_ffmpeg(file: BinaryIO, part: Part, given: int) -> Iterator[tuple[Samples, int]]:
    """Yields what follows the first `given` frames, and fails if the part is not whole."""
    reached, has_failed = 0, False
    try:
        for block, rate in _gathered(_with_ffmpeg(part.open(file))):
            if len(new := block[max(0, given - reached) :]):
                yield new, rate
            reached += len(block)
    except _Undecodable:
        has_failed = True
    if part.frames and reached < part.frames:
        raise WildlifeError(
            f"is cut off or damaged: some of its {part.frames:,} samples are lost. Copy it again, or leave it out."
        )
    if has_failed and not part.frames:
        raise WildlifeError(
            "is corrupt, or is not WAV, FLAC, OGG, MP3, M4A or WebM audio. Replace the file or leave it out."
        )


def _block_frames(rate: int, channels: int) -> int:
    return min(_BLOCK_S * rate, _BLOCK_VALUES // channels)


def _with_libsndfile(file: BinaryIO) -> Iterator[tuple[Samples, int]]:
    with quiet:
        sound = soundfile.SoundFile(_without_python(file))
    with sound:
        left = sound.frames
        if left < UNKNOWN_FRAMES:
            refuse_too_long(left / sound.samplerate)
        while left:
            with quiet:
                block = sound.read(_block_frames(sound.samplerate, sound.channels), dtype="float32", always_2d=True)
            if not len(block):
                return
            yield block, sound.samplerate
            left -= len(block)


def _without_python(file: BinaryIO) -> BinaryIO | int:
    """Opens a file on disk again for libsndfile, which closes it. Each read of a Python file would wait for the GIL."""
    is_on_disk = isinstance(getattr(file, "raw", None), io.FileIO)
    return os.open(file.name, os.O_RDONLY) if is_on_disk and os.name == "posix" else file


def _with_ffmpeg(file: BinaryIO) -> Iterator[tuple[Samples, int]]:
    """Yields a codec's frames. PyAV keeps FFmpeg's log switched off."""
    import av

    try:
        # With no protocols, a playlist that poses as audio cannot name other files or hosts.
        with av.open(file, mode="r", options={"protocol_whitelist": "none"}, metadata_errors="ignore") as container:
            to_float = av.AudioResampler(format="flt")
            for frame in container.decode(audio=0):
                for each in to_float.resample(frame):
                    yield np.asarray(each.to_ndarray(), np.float32).reshape(each.samples, -1), each.sample_rate
    except (av.FFmpegError, IndexError, ValueError, OSError):
        raise _Undecodable from None


def _gathered(frames: Iterator[tuple[Samples, int]]) -> Iterator[tuple[Samples, int]]:
    """Joins frames of a few milliseconds, which are too short to judge a mix by. A failure loses none before it."""
    held: list[Samples] = []
    count, rate, failure = 0, 0, None
    try:
        for frame, rate in frames:
            held.append(frame)
            if (count := count + len(frame)) >= _block_frames(rate, frame.shape[1]):
                yield np.concatenate(held), rate
                held, count = [], 0
    except _Undecodable as error:
        failure = error
    if held:
        yield np.concatenate(held), rate
    if failure:
        raise failure
