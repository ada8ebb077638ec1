"""Names what can be odd about a recording that is still heard, and words that for reports."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from enum import Enum

from wildlife_assets.core.errors import plural, some
from wildlife_assets.core.tasks import Media

READER_KEY, READER = "audio_reader", 2
"""Marks a run or a cached output as made by a release that mends these faults. One without it may be misread."""
_MOST_NAMED, _LONGEST_NAME = 10, 100


class Fault(str, Enum):
    """One way in which a recording can be odd. The values are stored, so they must not change."""

    UNDERSTATED = "understated"
    OVERSTATED = "overstated"
    UNSTATED = "unstated"
    UNFINISHED = "unfinished"
    PADDED = "padded"
    INTERRUPTED = "interrupted"
    CANCELLED = "cancelled"
    TOO_HIGH = "too-high"
    """Unlike the others, it holds only at one model's sample rate."""


Faults = set[Fault]

_MISREAD = {Fault.UNDERSTATED, Fault.INTERRUPTED, Fault.CANCELLED}
_WORDS = {
    Fault.UNDERSTATED: "the header gives too short a length, or none, so the sound was read to its real end",
    Fault.OVERSTATED: "the header gives too long a length, so the file was trimmed or is cut off. The rest was read",
    Fault.UNSTATED: "the header gives no length, so the sound was read to its real end",
    Fault.UNFINISHED: "the stream has no proper end, so it may be cut off. All that is there was read",
    Fault.PADDED: "bytes that are no sound follow the last frame, and were skipped",
    Fault.INTERRUPTED: "bytes that are no sound lie where the sound should be, and were skipped",
    Fault.CANCELLED: "the channels are in opposite phase and their mix is near silence, so one channel was heard",
    Fault.TOO_HIGH: "nearly all sound is too high for the model's sample rate, so resampling left it near silence",
}


def was_misread(faults: Collection[Fault]) -> bool:
    """Tells whether releases that did not mend these faults heard something else."""
    return not _MISREAD.isdisjoint(faults)


def named(files: Collection[str]) -> str:
    names = sorted(files)
    return some([name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}" for name in names], _MOST_NAMED)


def notes(found: Mapping[Media, Faults]) -> list[str]:
    """Returns a warning for each kind of fault, which names the first few files that have it."""
    having = {fault: [media for media, faults in found.items() if fault in faults] for fault in Fault}
    return [
        f"In {plural(len(files), 'recording')} {_WORDS[fault]}: {named([media.name for media in files])}."
        for fault, files in having.items()
        if files
    ]
