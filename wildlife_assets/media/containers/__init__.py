"""This package finds where the sound really lies in a file, whatever length its header states. It decodes nothing."""

from __future__ import annotations

from typing import BinaryIO

from wildlife_assets.media.containers import chunks, flac, mp3, mp4, ogg, webm
from wildlife_assets.media.containers.layout import Content, Layout
from wildlife_assets.media.containers.tags import after_tags


def layout_of(file: BinaryIO) -> Layout:
    """Returns the parts to decode and the file's faults. It fails for a file that is clearly cut off."""
    content = Content(file)
    start = after_tags(content, 0)
    head = content.at(start, 12)
    for container in (chunks, flac, ogg, mp4, webm):
        if container.begins(head):
            found: Layout = container.layout(content, start)
            return found
    return mp3.layout(content, start)
