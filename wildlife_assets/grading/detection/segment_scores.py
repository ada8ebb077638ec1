"""Turns a run's window scores into a score for each segment and class, and stores them in the run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_if_present
from wildlife_assets.core.predictions import Prediction
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.grading.detection import grid
from wildlife_assets.runs.arrays import open_arrays
from wildlife_assets.runs.baseline import WITH_FRESH
from wildlife_assets.runs.run import Replies, Run
from wildlife_assets.stats.curves import Values
from wildlife_assets.taxonomy.keys import keys_of, parse_label


class SegmentScores:
    """The set's species have a score in every segment, which is 0 below the floor. Other classes are kept sparsely.

    Segments are numbered on through the recordings, in the order of the tasks.
    """

    def __init__(self, tasks: TaskSet, run: Run) -> None:
        self._tasks, self._run, self.path = tasks, run, run.folder / "segment_scores.npz"
        self._row = {name: row for row, name in enumerate(tasks.labels)}
        self._starts = np.cumsum([0, *(grid.of(task).count for task in tasks.tasks)])
        self._start = dict(zip(tasks.by_id, self._starts.tolist()))

    @cached_property
    def classes(self) -> Row:
        if "classes" not in (classes := self._run.ranking()):
            raise WildlifeError(f"{self._run.ranking_path} is missing or damaged. Make the predictions again.")
        return classes

    @cached_property
    def names(self) -> list[str]:
        """The model's classes, under the suite's name where it has one. Two outputs may be one class."""
        return list(dict.fromkeys(self.classes["classes"]))

    @cached_property
    def keys(self) -> list[set[str]]:
        """For each of `names`, the keys of every name that the model or the suite has for it."""
        keys = {name: set(keys_of(self._tasks.labels[name]) if name in self._row else ()) for name in self.names}
        for name, own in zip(self.classes["classes"], self.classes["own_labels"]):
            keys[name].update(keys_of(parse_label(own)))
        return list(keys.values())

    def keys_of(self, name: str) -> set[str]:
        """Returns the keys of any class or species, such as one that only a baseline has."""
        return self._keys_by_name.get(name) or set(keys_of(self._tasks.labels.get(name) or parse_label(name)))

    @cached_property
    def _keys_by_name(self) -> dict[str, set[str]]:
        return dict(zip(self.names, self.keys))

    def build(self, replies: Replies) -> None:
        """Gives each segment the highest score among the windows that overlap it enough."""
        position = {name: number for number, name in enumerate(self.names)}
        named = np.array([position[name] for name in self.classes["classes"]], np.min_scalar_type(len(position)))
        rows = np.array([self._row.get(name, -1) for name in self.classes["classes"]], np.intp)
        dense = np.zeros((len(self._row), self._starts[-1]), np.float32)
        # These can be most of a run's memory. A buffer grows in place, where joining arrays would copy them all.
        types = {"segments": np.dtype(np.uint32), "classes": named.dtype, "scores": np.dtype(np.float32)}
        others = {name: bytearray() for name in types}
        for at, classes, scores in self._placed(replies):
            row = rows[classes]
            inside = row >= 0
            np.maximum.at(dense.reshape(-1), row[inside] * dense.shape[1] + at[inside], scores[inside])
            for name, values in (("segments", at), ("classes", named[classes]), ("scores", scores)):
                others[name] += values[~inside].astype(types[name]).tobytes()
        self._stored = {"dense": dense, **{name: np.frombuffer(others[name], types[name]) for name in types}}
        with self.path.open("wb") as file:  # the stage's stamp vouches for it
            np.savez(file, **self._stored)

    def _placed(self, replies: Replies) -> Iterator[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]]:
        """Yields the segment, the class and the value of every score, some at a time."""
        inline = []
        for task in self._tasks.tasks:
            start, prediction = self._start[task.task_id], replies.by_task[task.task_id]
            inline += [(start, self._numbers[line], score) for line, score in prediction.scores.items()]
            if prediction.attachment:
                spans, windows, classes, scores = self._windows(prediction)
                for counts, index in grid.overlaps(grid.of(task), spans):
                    used = counts[windows]
                    yield (index + start).astype(np.uint32)[windows[used]], classes[used], scores[used]
        at, classes, scores = np.array(inline, float).reshape(-1, 3).T
        yield at.astype(np.uint32), classes.astype(np.intp), scores.astype(np.float32)

    def _windows(self, prediction: Prediction) -> list[NDArray[Any]]:
        path = self._run.attachment(prediction.attachment)
        if sha256_if_present(path) != prediction.attachment:
            raise WildlifeError(f"{path} is missing or damaged. Run that model again {WITH_FRESH}.", WayOut("fresh"))
        with open_arrays(path) as stored:
            spans, windows, classes, scores = (stored[name] for name in ("spans", "windows", "classes", "scores"))
            if "labels" in stored:  # a model with no fixed classes numbers those of each recording
                classes = np.array([self._numbers[line] for line in stored["labels"].tolist()], np.intp)[classes]
        return [spans, windows, classes, scores]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {line: number for number, line in enumerate(self.classes["own_labels"])}

    @cached_property
    def _stored(self) -> dict[str, Any]:
        with open_arrays(self.path) as stored:
            return dict(stored)

    def score(self, task: Task, name: str, index: int) -> float:
        return float(self._stored["dense"][self._row[name], self._start[task.task_id] + index])

    def detections(self, cut_offs: Mapping[str, float]) -> dict[str, dict[str, dict[int, float]]]:
        """Finds the scores that reach their class's cut-off, by task, class and segment. Other classes are left out."""
        stored, limits = self._stored, np.array([cut_offs.get(name, np.inf) for name in self.names], np.float32)
        reached = stored["scores"] >= limits[stored["classes"]]
        parts = [[stored[column][reached] for column in ("segments", "classes", "scores")]]
        for number, name in enumerate(self.names):
            if name in self._row:
                at = np.flatnonzero((scores := stored["dense"][self._row[name]]) >= limits[number])
                parts.append([at, np.full(len(at), number), scores[at]])
        segments, classes, scores = map(np.concatenate, zip(*parts))
        owners = np.searchsorted(self._starts, segments, side="right") - 1
        found: dict[str, dict[str, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
        ids, columns = list(self._start), (owners, classes, segments - self._starts[owners], scores)
        for owner, number, index, score in zip(*(column.tolist() for column in columns)):
            own = found[ids[owner]][self.names[number]]
            own[index] = max(score, own.get(index, 0))
        return found

    @cached_property
    def _truth(self) -> NDArray[np.int8]:
        """Shape [species, segments]: 1 where it is present, 0 where it is absent, and -1 where it is not judged."""
        truth = np.zeros(self._stored["dense"].shape, np.int8)
        for task in self._tasks.tasks:
            segments = grid.of(task)
            own = truth[:, self._start[task.task_id] :][:, : segments.count]
            if segments.is_partial:
                own[:], every = -1, frozenset(range(segments.count))
                for name, row in self._row.items():
                    own[row, list(segments.judged(self.keys_of(name), every))] = 0
            own[:, list(segments.unsure)] = -1
            cells = [(self._row[name], index) for name, indices in segments.present.items() for index in indices]
            own[tuple(np.array(cells, np.intp).reshape(-1, 2).T)] = 1
        return truth

    def without(self, others: Iterable[str], unless: str) -> NDArray[np.bool_]:
        """Masks the segments that hold one of the other species and not this one."""
        has_other = (self._truth[[self._row[name] for name in others]] == 1).any(axis=0)
        return np.asarray(~has_other | (self._truth[self._row[unless]] == 1))

    def sorted_scores(self, name: str, among: NDArray[np.bool_] | bool = True) -> tuple[Values, Values]:
        """Returns a species' scores where it is present, and where it is absent. `among` masks the segments."""
        scores, truth = self._stored["dense"][self._row[name]], self._truth[self._row[name]]
        return np.sort(scores[(truth == 1) & among]), np.sort(scores[(truth == 0) & among])
