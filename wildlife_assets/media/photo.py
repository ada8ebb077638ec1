"""Decodes photos, and makes a user's own fit to send: upright, small, and without metadata."""

from __future__ import annotations

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.limits import IMAGE_PIXELS

MAX_SIDE_PX = 1536
MAX_BYTES = 3_000_000

# Pillow's own limit is below what some phones take. It refuses at twice this, and warns from there on.
Image.MAX_IMAGE_PIXELS = IMAGE_PIXELS // 2
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)

# HEIC, as phones save it. The decoder has no current wheel for Python 3.9.
with suppress(ImportError):
    import pi_heif

    pi_heif.register_heif_opener()


_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_LAST_BYTES = 1 << 16
"""A camera may pad a JPEG, or add data of its own after the end marker."""


def is_cut_short(path: Path | str) -> bool:
    """Tells whether a JPEG stops within its pixels, as when a camera's battery fails. Few need decoding for that."""
    with open(path, "rb", buffering=0) as file:
        is_jpeg = file.read(2) == _JPEG_START
        file.seek(max(0, os.fstat(file.fileno()).st_size - _LAST_BYTES))
        tail = file.read()
    if not is_jpeg or tail.rfind(_JPEG_END) > tail.rfind(b"\xff\xda"):  # no scan begins after the last end
        return False
    try:
        with Image.open(path) as image:
            image.draft(None, (1, 1))
            image.load()
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        return isinstance(error, OSError)
    return False


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    """Opens a photo. One that is cut short gets an end marker, so that its missing rows are grey."""
    try:
        with Image.open(io.BytesIO(data + _JPEG_END if data.startswith(_JPEG_START) else data)) as original:
            yield original
    except Image.DecompressionBombError:
        raise WildlifeError(f"has more than the limit of {IMAGE_PIXELS // 10**6} megapixels. Scale it down.") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise WildlifeError("is corrupt or not a photo. Replace the file or leave it out.") from None


def upright(data: bytes) -> Image.Image:
    """Decodes a photo as training code does: whole and as RGB, with no heed to its colour profile."""
    with _opened(data) as original:
        image = ImageOps.exif_transpose(original)
        return _rgb(image) if image.mode.startswith("I") else image.convert("RGB")


def normalize(data: bytes) -> bytes:
    with _opened(data) as original:
        original.draft(None, (2 * MAX_SIDE_PX, 2 * MAX_SIDE_PX))
        image = _rgb(ImageOps.exif_transpose(original))
    image.thumbnail((MAX_SIDE_PX, MAX_SIDE_PX), Image.Resampling.LANCZOS)
    # Bare pixels: Pillow would carry a comment or XMP block of the original into the new file.
    pixels = Image.frombytes("RGB", image.size, image.tobytes())
    quality = 90
    while True:
        jpeg = io.BytesIO()
        pixels.save(jpeg, "JPEG", quality=quality)
        if jpeg.tell() <= MAX_BYTES:
            return jpeg.getvalue()
        quality -= 10


def _rgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I"):
        # A plain conversion would clip 16-bit values to white.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):
            image = (
                ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
                or image
            )
    return image.convert("RGB")
