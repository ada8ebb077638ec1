"""This module answers tasks from rows of start, end, label and score, which a tool or a function gives for a file."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.core.annotations import Segments
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import Media, Task, TaskSet
from wildlife_assets.models.base import Answer
from wildlife_assets.models.scoring import Scorer, Timing, Top, label_answer, ranked_figures, windows_answer

_SLACK_S = 0.5
_POINT_S = 0.001


class Found(NamedTuple):
    """This is one thing that a model found in a file. Without times, it holds for the whole file."""

    label: Label
    score: float
    start_s: float | None = None
    end_s: float | None = None


class RowModel(Scorer):
    """A row model has no list of classes. Whatever it does not report in a file scores zero there."""

    has_one_answer = False
    source: str
    """Where its rows come from, for messages."""
    _to_shares = "Apply a sigmoid or a softmax to them."

    def __init__(self, id: str, tasks: TaskSet, settings: Row) -> None:
        super().__init__(id, tasks)
        # Its answers are stored under the suite's names, so other names make another run.
        names = [list(map(astuple, tasks.labels.values())), tasks.synonyms]
        self.settings = {**settings, "model_id": id, "classes_sha256": sha256_json(names)}

    @abstractmethod
    def rows(self, media: Media) -> tuple[Sequence[Found], Timing]:
        """Returns what the model found in a file. It is called within a session."""

    @abstractmethod
    def session(self) -> AbstractContextManager[object]: ...

    def workers(self, requested: int) -> int:
        return 1

    def in_order(self, tasks: Sequence[Task]) -> Sequence[Task]:
        return tasks

    def ask(self, task: Task, stop: threading.Event) -> Answer:
        started = now()
        found, timings = zip(*map(self.rows, task.media))
        if task.segments:
            return windows_answer(self._table(task, task.segments, found[0]), started, timings[0])
        return label_answer(task, [self._top(rows, task) for rows in found], started, timings)

    def _best(self, rows: Sequence[Found]) -> dict[str, Found]:
        """Returns each class's best row, the highest first, under the suite's name for the class."""
        ordered = sorted(rows, key=lambda row: (-row.score, row.label.line))
        labels = list(dict.fromkeys(row.label for row in ordered))
        names, best = dict(zip(labels, self._suite_names(labels, self.source))), dict[str, Found]()
        for row in ordered:
            best.setdefault(names[row.label], row)
        return best

    def _top(self, rows: Sequence[Found], task: Task) -> Top:
        options = task.options if len(task.media) == 1 else ()
        for name, row in self._best(rows).items():
            if name in options or not options:
                return name, row.score, row.label.line
        (nothing,) = self._index.match_all([Label("empty")])
        return nothing.name if nothing and not options else "", None, ""

    def _table(self, task: Task, segments: Segments, rows: Sequence[Found]) -> dict[str, NDArray[Any]]:
        rows = [row for row in rows if row.score]
        whole, is_photo = (0, segments.duration_s), self._tasks.modality == "image"
        spans = np.array([whole if is_photo or row.start_s is None else row[2:] for row in rows], float).reshape(-1, 2)
        scores = np.array([row.score for row in rows], np.float32)
        if len(wrong := scores[(scores < 0) | (scores > 1)]):
            raise WildlifeError(
                f"{self.source} gives a score of {wrong[0]:g} for {task.name}, but a cut-off needs scores from 0 to 1. "
                + self._to_shares
            )
        if (latest := spans[:, 0].max(initial=0)) > segments.duration_s + _SLACK_S:
            raise WildlifeError(
                f"{self.source} has a row at {latest:g} s for {task.name}, which lasts {segments.duration_s:.1f} s. "
                "Check that its times are seconds from the start of this very file."
            )
        spans[:, 1] = np.clip(
            spans[:, 1], spans[:, 0] + _POINT_S, np.maximum(spans[:, 0] + _POINT_S, segments.duration_s)
        )
        lines, classes = np.unique(np.array([row.label.line for row in rows], str), return_inverse=True)
        return {"spans": spans, "windows": np.arange(len(rows)), "classes": classes, "scores": scores, "labels": lines}

    def ranking(self) -> Row:
        """Returns the classes that it reported, for detection, or else the figures that need every score."""
        with self.session():
            found = [self.rows(task.media[0])[0] for task in self._tasks.tasks]
        labels = sorted({row.label for rows in found for row in rows}, key=astuple)
        names = self._suite_names(labels, self.source)
        if labels:
            self._refuse_strangers(names, self.source)
        if self._tasks.tasks[0].segments:
            silent = [label for name, label in self._tasks.labels.items() if name not in names]
            table = self._class_table([*names, *(label.name for label in silent)], [*labels, *silent])
            return {**table, "has_other_classes": True}
        best = list(map(self._best, found))

        def scores_of(name: str) -> NDArray[np.float64]:
            return np.array([each[name].score if name in each else -np.inf for each in best])

        return ranked_figures(
            self._tasks, scores_of, [task.truth in list(each)[:3] for task, each in zip(self._tasks.tasks, best)]
        )
