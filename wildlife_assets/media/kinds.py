"""What tells recordings from photos."""

import posixpath
import re

PHOTO_S = 1.0
"""Detection takes a photo for a recording of one segment, of this length."""

AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".w64", ".rf64", ".bwf", ".aif", ".aiff", ".aifc", ".caf"),
    *(".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".mp4", ".aac", ".webm"),
}
PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".avif"}
VIDEO_SUFFIXES = {".mp4", ".webm", ".avi", ".mov", ".mkv", ".m4v", ".mpg", ".wmv", ".asf"}
"""The sound of the first two is read in a set of recordings."""
UNREAD_SUFFIXES = {
    "audio": {".wac", ".w4v", ".wma", ".amr", ".au", ".wv", ".ape", ".mp2", ".3gp", ".mka"},
    "image": {".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".rw2", ".jxl", ".jp2", ".jfif"},
}
"""Recordings and photos that would drop out of a folder if they were taken for files of other types."""
_MEDIA_NAME = re.compile(rf"(?i)[\w)\]]({'|'.join(map(re.escape, sorted(AUDIO_SUFFIXES | PHOTO_SUFFIXES)))})\b")


CHAT_RATE = 16_000
"""Chat models are sent sound at this rate."""


def suffix_of(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def names_media(text: str) -> bool:
    """Tells whether a text holds the name of a recording or a photo."""
    return bool(_MEDIA_NAME.search(text))
