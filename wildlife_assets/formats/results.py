"""What a file of a model's results holds once it is read, whatever its format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.core.files import Row
from wildlife_assets.core.labels import Label

Floats = NDArray[np.floating[Any]]
Numbers = NDArray[np.integer[Any]]


class Found(NamedTuple):
    """One thing that a model found in a file. Without times, it holds for the whole file."""

    label: Label
    score: float
    start_s: float | None = None
    end_s: float | None = None


class Rows(NamedTuple):
    """A model's scores for one recording or photo. A row has one score, or one for each class of a wide table."""

    labels: Sequence[Label]
    """What the numbers in `classes` stand for. The list may be shared with other recordings."""
    spans: Floats
    """Shape [rows, 2], in seconds. NaN stands for the whole file."""
    classes: Numbers
    """Shape [rows, 1], or [1, classes] for a wide table."""
    scores: Floats
    """Shape [rows, 1], or [rows, classes] for a wide table."""

    @classmethod
    def of(cls, found: Sequence[Found]) -> Rows:
        spans = np.array([(each.start_s, each.end_s) for each in found], float).reshape(-1, 2)
        scores = np.array([each.score for each in found], float).reshape(-1, 1)
        numbers: dict[Label, int] = {}
        classes = np.array([numbers.setdefault(each.label, len(numbers)) for each in found], int).reshape(-1, 1)
        return cls(list(numbers), spans, classes, scores)

    def flat(self) -> tuple[Numbers, Numbers, Floats]:
        """Returns the row, the class and the value of every score."""
        count, width = self.scores.shape
        classes = self.classes if self.classes.shape == self.scores.shape else np.tile(self.classes, count)
        return np.arange(count).repeat(width), classes.ravel(), self.scores.ravel()

    def pairs(self) -> Iterator[tuple[Label, float]]:
        """Yields every score with its label. For a photo's few, that is quicker than `flat`."""
        return zip(
            cycle([self.labels[number] for number in self.classes.ravel().tolist()]), self.scores.ravel().tolist()
        )

    def reported(self) -> list[Label]:
        """Returns the labels that have a score."""
        return [self.labels[number] for number in set(self.classes.ravel().tolist())] if self.scores.size else []

    def highest(self) -> list[tuple[Label, float]]:
        """Returns each label's highest score, the best first."""
        _, classes, scores = self.flat()
        best = np.full(len(self.labels), -np.inf)
        np.maximum.at(best, classes, scores)
        pairs = [(self.labels[number], float(best[number])) for number in np.flatnonzero(best > -np.inf).tolist()]
        return sorted(pairs, key=lambda pair: (-pair[1], pair[0].line))


@dataclass
class ResultFile:
    """A file's rows by the path that it gives. The path is empty if the file's own name must tell the recording."""

    rows: dict[str, Rows] = field(default_factory=dict)
    cut_off: float | None = None
    """The score below which it has no rows, where that is known."""
    failed: dict[str, str] = field(default_factory=dict)
    """The paths that the tool did not analyse in full, each with the sign of that."""
    stated: dict[str, set[str]] = field(default_factory=dict)
    """The settings that it says the tool ran with, such as `sensitivity`."""
    transform: str = ""
    """How its scores were chosen, for the report, where a format leaves a choice."""

    is_wide: bool = False
    """Whether it has a column for each class, and so should have a row for every window."""
    unscored: list[Label] = field(default_factory=list)
    """The columns of a wide table that are empty or hold words."""
    answer_heading: str = ""
    other_names: Mapping[str, set[tuple[Label, str]]] = field(default_factory=dict)
    """For each column of a plain table that might be the real answer: the label that was read, and its own cell."""

    counts_photos: bool = False
    taxa: dict[str, Row] = field(default_factory=dict)
    """By `Label.line`, where the file tells: the label's `rank`, and its `class`, `order`, `family` and so on."""
    boxes: dict[str, list[Row]] = field(default_factory=dict)
    """By path: each box's `label`, `score` and `box`, which is left, top, width and height as shares of the photo."""
    has_boxes_alone: bool = False
    """Whether it is a detector's output, which names no species."""
