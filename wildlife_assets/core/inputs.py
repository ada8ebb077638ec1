"""The account that a reader gives of an input, which every report shows under "How the inputs were read"."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class InputRead:
    """How one file, or several files of one format, were read."""

    source: str
    """The file's name, or its folder's where there are several. Never an absolute path, since baselines keep it."""
    format: str
    """The format's name, as the manual lists it."""
    count: int
    unit: str
    """What was counted, in the singular: `row`, `annotation`, `photo`."""
    files: int = 1
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column that was taken for each role, such as `label` or `score`."""
    transform: str = ""
    """What was done to the scores, or what else a reader should know of how it was read."""
