"""What is heard when in a recording: its annotations, and the truth on a grid of segments."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

UNIDENTIFIED = "?"
"""The label of a call that its annotator could not name."""


class Annotation(NamedTuple):
    """A note that a species is heard in a recording. One with no times covers all of it."""

    label: str
    """A species, `UNIDENTIFIED`, or empty for a stretch that was heard and holds no species."""
    start_s: float | None = None
    end_s: float | None = None
    low_hz: float | None = None
    high_hz: float | None = None
    place: str = ""


@dataclass(frozen=True)
class Segments:
    """A recording's grid of segments, and the truth on that grid."""

    step_s: float
    duration_s: float
    count: int
    present: Mapping[str, frozenset[int]]
    """The segments that hold each species."""
    unsure: frozenset[int]
    """The segments in which a species that is not annotated may still be heard."""
    unjudged: frozenset[str]
    """The name keys of species that may be anywhere in the recording."""
    only: frozenset[str]
    """If there are any, the name keys of the only species that are known to be absent."""
    annotations: tuple[Annotation, ...]
    denied: Mapping[str, frozenset[int]] | None = None
    """Set where a person verified single species: by name key, the only segments in which one is known to be absent."""

    def span(self, index: int) -> tuple[float, float]:
        return _span(index, self.step_s, min((index + 1) * self.step_s, self.duration_s))

    @property
    def is_partial(self) -> bool:
        """Whether it depends on the species if a segment is judged."""
        return bool(self.unjudged or self.only) or self.denied is not None

    def judged(self, keys: Collection[str], among: frozenset[int]) -> frozenset[int]:
        """Returns those segments in which a species with these name keys is absent unless it is annotated."""
        if self.denied is not None:
            return among & frozenset().union(*(self.denied.get(key, ()) for key in keys))
        is_known = self.unjudged.isdisjoint(keys) and not (self.only and self.only.isdisjoint(keys))
        return among if is_known else frozenset()


@lru_cache(maxsize=1 << 15, typed=True)
def _span(index: int, step_s: float, end_s: float) -> tuple[float, float]:
    """Rounding is slow, and the recordings of a set share nearly all their spans."""
    return round(index * step_s, 6), round(end_s, 6)
