"""Decoding recordings, cutting them into windows, and encoding them for chat models."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from wildlife_assets.core.errors import WildlifeError

Samples = NDArray[np.float32]

CHAT_RATE = 16_000
PAIR_GAP_S = 2
_PEAK = 0.95
_BLOCK_FRAMES = 1 << 22


def decode(data: bytes) -> tuple[Samples, int]:
    """Mono samples, shape [frames], and their rate. The format is told from the content, not the name."""
    try:
        samples, rate = _with_libsndfile(data)
    except soundfile.SoundFileError:
        samples, rate = _with_av(data)
    if not samples.size:
        raise WildlifeError("holds no sound. Replace the file.")
    if not np.isfinite(samples).all():
        raise WildlifeError("holds samples that are not numbers. Export it again.")
    return samples, rate


def _with_libsndfile(data: bytes) -> tuple[Samples, int]:
    # In blocks, because a streamed file's header can claim any length.
    blocks = [np.zeros(0, np.float32)]
    with soundfile.SoundFile(io.BytesIO(data)) as file:
        while len(block := file.read(_BLOCK_FRAMES, dtype="float32", always_2d=True)):
            blocks.append(block.mean(axis=1))
        return np.concatenate(blocks), file.samplerate


def _with_av(data: bytes) -> tuple[Samples, int]:
    import av

    blocks, rate = [np.zeros(0, np.float32)], 0
    try:
        # With no protocols, a playlist that poses as audio cannot name other files or hosts.
        with av.open(io.BytesIO(data), mode="r", options={"protocol_whitelist": "none"}) as container:
            to_float = av.AudioResampler(format="flt")
            for frame in container.decode(audio=0):
                for converted in to_float.resample(frame):
                    blocks.append(converted.to_ndarray().reshape(converted.samples, -1).mean(axis=1))
                    rate = converted.sample_rate
    except (av.FFmpegError, IndexError, ValueError, OSError):
        raise WildlifeError(
            "is corrupt, or is not WAV, FLAC, OGG, MP3, M4A or WebM audio. Replace the file or leave it out."
        ) from None
    return np.concatenate(blocks), rate


def load(data: bytes, rate: int, max_seconds: float | None = None) -> Samples:
    samples, native = decode(data)
    if max_seconds is not None:
        samples = samples[: max(1, round(max_seconds * native))]
    resampled: Samples = samples if native == rate else soxr.resample(samples, native, rate, quality="HQ")
    return resampled


def windows(samples: Samples, length: int, hop: int, shortest: int) -> Iterator[Samples]:
    """Windows of shape [length]. The last is zero-padded, or dropped if under `shortest` and not the only one."""
    for start in range(0, max(len(samples), 1), hop):
        piece = samples[start : start + length]
        if start and len(piece) < min(shortest, length):
            return
        yield np.pad(piece, (0, length - len(piece)))
        if start + length >= len(samples):
            return


def chat_wav(recordings: Sequence[bytes], *, normalize: bool, max_seconds: float | None) -> bytes:
    """One mono 16-bit WAV, with silence between the recordings. The limit and the peak apply to each."""
    parts: list[Samples] = []
    for data in recordings:
        samples = load(data, CHAT_RATE, max_seconds)
        if normalize and (peak := float(np.abs(samples).max(initial=0))):
            samples = samples * np.float32(_PEAK / peak)
        parts += [np.zeros(PAIR_GAP_S * CHAT_RATE, np.float32), samples]
    wav = io.BytesIO()
    soundfile.write(wav, np.clip(np.concatenate(parts[1:]), -1, 1), CHAT_RATE, format="WAV", subtype="PCM_16")
    return wav.getvalue()
