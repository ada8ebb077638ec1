"""Finds where the sound really lies in a file, whatever length its header states. It decodes nothing."""

from __future__ import annotations

from typing import BinaryIO

from wildlife_assets.media.containers import chunks, flac, mp3, mp4, ogg, webm
from wildlife_assets.media.containers.layout import Content, Layout, Part
from wildlife_assets.media.containers.tags import after_tags


def layout_of(file: BinaryIO, *, to_measure: bool = False) -> Layout:
    """Returns the parts to decode and the file's faults. It fails for a file that is clearly cut off.

    `to_measure` spares the count of an MP3's frames where sums prove its header right.
    """
    content = Content(file)
    start = after_tags(content, 0)
    head = content.at(start, 12)
    for container in (chunks, flac, ogg, mp4, webm):
        if container.begins(head):
            found: Layout = container.layout(content, start)
            return found
    if to_measure and mp3.adds_up(content, start):
        return Layout([Part(is_whole=True)])
    return mp3.layout(content, start)
