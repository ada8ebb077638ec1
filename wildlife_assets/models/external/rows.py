"""Answers tasks from rows of start, end, label and score, which a tool or a function gives for a file."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.config.model import ScoringConfig
from wildlife_assets.core.annotations import Segments
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import Media, Task, TaskSet
from wildlife_assets.formats.results import Floats, Rows
from wildlife_assets.models.base import Answer
from wildlife_assets.models.scoring import (
    Scorer,
    Timing,
    Top,
    label_answer,
    ranked_figures,
    scores_answer,
    windows_answer,
)

_SLACK_S = 0.5
_POINT_S = 0.001


class RowModel(Scorer):
    """A model with no list of classes. Whatever it does not report in a file scores zero there."""

    has_one_answer = False
    source: str
    """Where its rows come from, for messages."""
    _to_shares = "Apply a sigmoid or a softmax to them."

    def __init__(self, config: ScoringConfig, tasks: TaskSet, settings: Row) -> None:
        super().__init__(config, tasks)
        # Its answers are stored under the suite's names, so other names make another run.
        names = [list(map(astuple, tasks.labels.values())), tasks.synonyms]
        self.settings = {
            **settings,
            **self._sensitivity.settings,
            "model_id": self.id,
            "classes_sha256": sha256_json(names),
        }

    @abstractmethod
    def rows(self, media: Media) -> tuple[Rows, Timing]:
        """Returns what the model found in a file. It is called within a session."""

    def boxes(self, media: Media) -> Sequence[Row]:
        """Returns where in a photo the model saw something, if it says."""
        return ()

    @abstractmethod
    def session(self) -> AbstractContextManager[object]: ...

    def workers(self, requested: int) -> int:
        return 1

    def in_order(self, tasks: Sequence[Task]) -> Sequence[Task]:
        return tasks

    def ask(self, task: Task, stop: threading.Event) -> Answer:
        started = now()
        found, timings = zip(*map(self.rows, task.media))
        if not self._sensitivity.is_plain:
            found = tuple(
                rows._replace(scores=self._sensitivity.applied(self._shares(task, rows.scores))) for rows in found
            )
        if task.segments and self._tasks.modality == "image":
            answer = scores_answer(self._of_frames(task, found), started, timings)
        elif task.segments:
            answer = windows_answer(self._table(task, task.segments, found[0]), started, timings[0])
        else:
            answer = label_answer(task, [self._top(rows, task) for rows in found], started, timings)
        later = enumerate(task.media[1:], start=1)
        boxes = [
            *self.boxes(task.media[0]),
            *({**box, "frame": at} for at, media in later for box in self.boxes(media)),
        ]
        if boxes:
            answer.fields["predictions"][0]["boxes"] = boxes
        return answer

    def _of_frames(self, task: Task, frames: Sequence[Rows]) -> dict[str, float]:
        """Returns each label's highest score in any frame."""
        best: dict[str, float] = {}
        for rows in frames:
            for label, score in rows.pairs():
                if not 0 <= score <= 1:
                    self._shares(task, rows.scores)
                if score > best.get(label.line, 0):
                    best[label.line] = score
        return best

    def _best(self, rows: Rows) -> dict[str, tuple[Label, float]]:
        """Returns each class's best label and score, the highest first, under the suite's name for the class."""
        ordered, best = rows.highest(), dict[str, tuple[Label, float]]()
        for name, pair in zip(self._suite_names([label for label, _ in ordered], self.source), ordered):
            best.setdefault(name, pair)
        return best

    def _top(self, rows: Rows, task: Task) -> Top:
        options = task.options if len(task.media) == 1 else ()
        for name, (label, score) in self._best(rows).items():
            if name in options or not options:
                return name, score, label.line
        (nothing,) = self._index.match_all([Label("empty")])
        return nothing.name if nothing and not options else "", None, ""

    def _table(self, task: Task, segments: Segments, rows: Rows) -> dict[str, NDArray[Any]]:
        """Returns a recording's answer. Only its scores above zero are kept, in the smallest types that hold them."""
        is_heard = rows.scores.any(axis=1)
        spans = self._spans(task, segments, rows.spans[is_heard])
        windows, classes, scores = rows.flat()
        kept = scores != 0
        windows, classes, scores = (is_heard.cumsum() - 1)[windows[kept]], classes[kept], scores[kept]
        is_used = np.bincount(classes) > 0
        lines = np.array([rows.labels[number].line for number in np.flatnonzero(is_used).tolist()], str)
        return {
            "spans": spans,
            "windows": windows.astype(np.min_scalar_type(len(spans))),
            "classes": (is_used.cumsum() - 1)[classes].astype(np.min_scalar_type(len(lines))),
            "scores": self._shares(task, scores.astype(np.float32)),
            "labels": lines,
        }

    def _shares(self, task: Task, scores: Floats) -> Floats:
        wrong = scores[(scores < 0) | (scores > 1)]
        if len(wrong):
            raise WildlifeError(
                f"{self.source} gives a score of {wrong[0]:g} for {task.name}, but a cut-off needs scores from 0 to 1. "
                + self._to_shares
            )
        return scores

    def _spans(self, task: Task, segments: Segments, given: Floats) -> Floats:
        """Fits rows' times to their recording. A row with none covers all of it."""
        is_whole = np.isnan(given[:, :1])
        starts, ends = np.where(is_whole, (0, segments.duration_s), given).T
        latest = starts.max(initial=0)
        if latest > segments.duration_s + _SLACK_S:
            raise WildlifeError(
                f"{self.source} has a row at {latest:g} s for {task.name}, which lasts {segments.duration_s:.1f} s. "
                "Check that its times are seconds from the start of this very file."
            )
        return np.column_stack([starts, np.maximum(starts + _POINT_S, np.minimum(ends, segments.duration_s))])

    def ranking(self) -> Row:
        """Returns the classes that it reported, for detection, or else the figures that need every score."""
        labels, best = set[Label](), []
        is_detection = self._tasks.tasks[0].segments is not None
        with self.session():
            for media in self._tasks.media if is_detection else (task.media[0] for task in self._tasks.tasks):
                rows, _ = self.rows(media)
                labels.update(rows.reported())
                if not is_detection:
                    best.append({name: score for name, (_, score) in self._best(rows).items()})
        ordered = sorted(labels, key=astuple)
        names = self._suite_names(ordered, self.source)
        if labels:
            self._refuse_strangers(names, self.source)
        if is_detection:
            return self._open_class_table(names, ordered)
        in_top_three = [task.truth in list(each)[:3] for task, each in zip(self._tasks.tasks, best)]
        return ranked_figures(
            self._tasks, lambda name: np.array([each.get(name, -np.inf) for each in best]), in_top_three
        )

    def _open_class_table(self, names: Sequence[str], labels: Sequence[Label]) -> Row:
        """Lists the classes that were reported, and then the set's other species, which it may know too."""
        silent = [label for name, label in self._tasks.labels.items() if name not in names]
        table = self._class_table([*names, *(label.name for label in silent)], [*labels, *silent])
        return {**table, "has_other_classes": True}
