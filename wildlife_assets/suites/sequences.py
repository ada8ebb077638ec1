"""Joins the frames of each of a camera's bursts into one item, for `per: sequence`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter

from wildlife_assets.suites.dataset import Item


def joined(photos: Iterable[Item]) -> list[Item]:
    """Makes an item of each sequence, under its first frame's path. A photo that is in none is a sequence alone."""
    frames = defaultdict(list)
    for photo in photos:
        frames[photo.sequence or (photo.id,)].append(photo)
    return [_sequence(sorted(own, key=attrgetter("id"))) for own in frames.values()]


def _sequence(frames: list[Item]) -> Item:
    """A sequence holds whatever any of its frames does."""
    first = frames[0]
    by_label = {each.label: each for frame in reversed(frames) for each in frame.annotations or ()}
    return replace(
        first,
        label=", ".join(sorted(filter(None, by_label))) or first.label,
        annotations=tuple(by_label.values()),
        also_heard=first.also_heard.union(*(frame.also_heard for frame in frames)),
        group="" if first.group == first.sequence else first.group,
        frames=tuple(frames),
    )
