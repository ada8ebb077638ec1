"""This module holds what tells recordings from photos."""

PHOTO_S = 1.0
"""Detection takes a photo for a recording of one segment, of this length."""

AUDIO_SUFFIXES = {
    ".wav",
    ".wave",
    ".flac",
    ".ogg",
    ".oga",
    ".opus",
    ".mp3",
    ".m4a",
    ".mp4",
    ".aac",
    ".webm",
    ".aif",
    ".aiff",
}
PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".avif"}


CHAT_RATE = 16_000
"""Chat models are sent sound at this rate."""
