"""Makes small copies of recordings and photos for report pages, in formats that every browser shows."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

from wildlife_assets.media import audio, photo
from wildlife_assets.media.mixing import Samples

CLIP_S = 60
CLIP_RATE = 32_000
_FFT = 512
_COLUMNS = 720
_RANGE_DB = 70
_THUMBNAIL_PX = 480
_SHEET_PX = 4096
_PEAK = 0.7
"""-3 dBFS, which leaves room for the encoder's overshoot."""
_MOST_GAIN = 300


def excerpt(source: audio.Source) -> Samples:
    """Returns the recording's first minute."""
    return audio.load(source, CLIP_RATE, CLIP_S)


def excerpts(
    path: Path, spans: Iterable[tuple[float, float]], rate: int = CLIP_RATE
) -> Iterator[tuple[tuple[float, float], Samples]]:
    """Yields up to the first minute of each span of seconds. If it cannot seek, it reads the recording once."""
    waiting: dict[tuple[float, float], list[Samples]] = {}
    for span in spans:
        samples = audio.by_seeking(path, span[0], min(span[1], span[0] + CLIP_S), rate)
        if samples is None:
            waiting[span] = []
        else:
            yield span, samples
    if waiting:
        yield from _in_one_pass(path, waiting, rate)


def _in_one_pass(
    path: Path, waiting: dict[tuple[float, float], list[Samples]], rate: int
) -> Iterator[tuple[tuple[float, float], Samples]]:
    position = 0
    for block in audio.stream(path, rate):
        for span, parts in list(waiting.items()):
            start, end = (round(second * rate) - position for second in (span[0], min(span[1], span[0] + CLIP_S)))
            if start < len(block):
                parts.append(block[max(start, 0) : end])
            if end <= len(block):
                yield span, np.concatenate(waiting.pop(span))
        position += len(block)
        if not waiting:
            return
    yield from ((span, np.concatenate(parts)) for span, parts in waiting.items() if parts)


def audible(samples: Samples) -> Samples:
    """Raises an excerpt to a level that can be heard, since field recordings are often very quiet."""
    centred = samples - samples.mean() if len(samples) else samples
    return centred * np.float32(_PEAK / max(float(np.abs(centred).max(initial=0)), _PEAK / _MOST_GAIN))


def mp3(samples: Samples) -> bytes:
    encoded = io.BytesIO()
    soundfile.write(encoded, audible(samples), CLIP_RATE, format="MP3")
    return encoded.getvalue()


def spectrogram(samples: Samples, quality: int = 50) -> bytes:
    """Draws a JPEG, dark on white as field guides print them: time across, and from 0 to 16 kHz upward."""
    padded = np.pad(samples, (0, max(0, _FFT + _COLUMNS - len(samples))))
    per_column = max(1, len(padded) // (_COLUMNS * _FFT // 2))
    starts = np.linspace(0, len(padded) - _FFT, _COLUMNS * per_column).astype(int)
    spectra = np.abs(np.fft.rfft(padded[starts[:, None] + np.arange(_FFT)] * np.hanning(_FFT)))
    decibels = 20 * np.log10(spectra.reshape(_COLUMNS, per_column, -1).max(axis=1) + 1e-7)
    loudest = max(decibels.max(), -140 + _RANGE_DB)
    floor = max(loudest - _RANGE_DB, min(float(np.median(decibels)), loudest - 20))
    brightness = np.clip((loudest - decibels) / (loudest - floor), 0, 1)
    return _jpeg(Image.fromarray((brightness.T[::-1] * 255).astype(np.uint8)), quality)


def thumbnail(data: bytes) -> bytes:
    """Returns an upright JPEG with no metadata."""
    with Image.open(io.BytesIO(photo.normalize(data))) as image:
        image.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
        return _jpeg(image, quality=80)


def contact_sheet(frames: Sequence[bytes]) -> bytes:
    """Lays the frames of a burst side by side in rows, as one JPEG."""
    images = [Image.open(io.BytesIO(frame)) for frame in frames]
    columns = math.ceil(math.sqrt(len(images)))
    width = min(images[0].width, _SHEET_PX // columns)
    height = max(1, images[0].height * width // images[0].width)
    gap = 1 + width // 100
    across, down = width + gap, height + gap
    sheet = Image.new("RGB", (columns * across - gap, math.ceil(len(images) / columns) * down - gap), "gray")
    for number, image in enumerate(images):
        image.thumbnail((width, height))
        sheet.paste(image, (number % columns * across, number // columns * down))
    return _jpeg(sheet, quality=90)


def _jpeg(image: Image.Image, quality: int) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=quality, optimize=True)
    return encoded.getvalue()
