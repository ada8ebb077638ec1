"""Making a user's own photo fit to send: upright, small, and without metadata."""

from __future__ import annotations

import io
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms, ImageOps

from wildlife_assets.core.errors import WildlifeError

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".avif"}
MAX_SIDE_PX = 1536
MAX_BYTES = 3_000_000

# HEIC, as phones save it. The decoder has no current wheel for Python 3.9.
with suppress(ImportError):
    import pi_heif

    pi_heif.register_heif_opener()


def normalize(data: bytes) -> bytes:
    try:
        with Image.open(io.BytesIO(data)) as original:
            image = _rgb(ImageOps.exif_transpose(original))
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError):
        raise WildlifeError("is corrupt, too large or not a photo. Replace the file or leave it out.") from None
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
