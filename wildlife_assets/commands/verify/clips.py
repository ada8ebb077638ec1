"""Makes what the page shows of a question: a spectrogram with its sound, or a photo, or all frames of a burst."""

from __future__ import annotations

import io
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import soundfile

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.gate.field.detections import Detection, segments_of
from wildlife_assets.media import audio, photo, preview
from wildlife_assets.media.store import MediaStore

CONTEXT_S = 2.0
_ULTRASONIC_RATE, _SLOWED = 192_000, 8
"""A recording at this rate or more is taken to be of bats, and is played and drawn so many times slower."""
_MOST_KEPT = 60


@dataclass(frozen=True)
class Clip:
    """A JPEG, and for a recording its WAV."""

    picture: bytes
    sound: bytes = b""
    marked: tuple[float, float] = (0, 1)
    """Where the segment begins and ends, as shares of the clip."""
    slowed: int = 1


class Clips:
    """The clips of the present and the coming questions, which are made while a person listens."""

    def __init__(self, store: MediaStore) -> None:
        self._store, self._pool = store, ThreadPoolExecutor(2)
        self._made: dict[int, Future[Clip]] = {}

    def prepare(self, question: Detection) -> Future[Clip]:
        made = self._made.pop(question.key, None) or self._pool.submit(self._make, question)
        self._made[question.key] = made
        if len(self._made) > _MOST_KEPT:
            del self._made[next(iter(self._made))]
        return made

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _make(self, question: Detection) -> Clip:
        if question.span is None:
            frames = [photo.normalize(self._store.read(media)) for media in question.task.media]
            return Clip(preview.contact_sheet(frames) if frames[1:] else frames[0])
        with self._store.opened(question.task.media[0]) as path:
            return _heard(path, question.span, segments_of(question.task).duration_s)


def _heard(path: Path, span: tuple[float, float], duration_s: float) -> Clip:
    slowed = _SLOWED if audio.native_rate(path) >= _ULTRASONIC_RATE else 1
    start, end = max(span[0] - CONTEXT_S / slowed, 0), min(span[1] + CONTEXT_S / slowed, duration_s)
    found = dict(preview.excerpts(path, [(start, end)], preview.CLIP_RATE * slowed))
    if not found:
        raise WildlifeError(f"has no sound at {span[0]:g} s.")
    samples, wav = found[start, end], io.BytesIO()
    soundfile.write(wav, preview.audible(samples), preview.CLIP_RATE, format="WAV", subtype="PCM_16")
    seconds = len(samples) / preview.CLIP_RATE / slowed
    marked = (span[0] - start) / seconds, min((span[1] - start) / seconds, 1)
    return Clip(preview.spectrogram(samples, quality=85), wav.getvalue(), marked, slowed)
