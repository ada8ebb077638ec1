"""What a model asks of the device that runs it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable


@dataclass(frozen=True)
class Weights:
    """A network on this machine, with all that it takes to time it."""

    path: Path
    adapter: str
    size_mb: float
    cache: Path
    key: str
    """A hash of the weights and of what they are fed."""
    window: Callable[[], Any]
    """Returns one input, as an array."""


@dataclass(frozen=True)
class Footprint:
    """One model's needs. Time and memory are known only where two models were timed together."""

    size_mb: float | None = None
    window_ms: float | None = None
    peak_mb: float | None = None


@dataclass(frozen=True)
class Device:
    baseline: Footprint = Footprint()
    model: Footprint = Footprint()
    slowdown: float | None = None
    """The model's time for a window, as a multiple of the baseline's."""
