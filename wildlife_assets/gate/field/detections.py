"""Two runs' detections on a field set: which are shared, lost or gained, and each one's key in the draw."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.core.annotations import Segments
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.protocol import Reported
from wildlife_assets.stats.field import GROUPS
from wildlife_assets.stats.survey import Keys
from wildlife_assets.taxonomy.keys import name_key

Numbers = NDArray[np.intp]


class Detection(NamedTuple):
    """One species in one segment. A photo has no span."""

    key: int
    task: Task
    span: tuple[float, float] | None
    species: str
    group: str


class Detections:
    """Every detection by either run, as arrays. Segments are numbered on through the set's files."""

    def __init__(self, tasks: TaskSet, before: Reported, after: Reported, labels: Mapping[str, Label]) -> None:
        """`labels` has the species of each class in `before` and `after`."""
        self._tasks = tasks
        self._starts = np.cumsum([0, *(segments_of(task).count for task in tasks.tasks)])
        self._start = dict(zip(tasks.by_id, self._starts.tolist()))
        self._steps_ms = np.array([1000 * segments_of(task).step_s for task in tasks.tasks])
        self._seeds = np.array(list(_file_seeds(tasks)), np.uint64)
        old, new = (self._by_species(run, labels) for run in (before, after))
        self.species = sorted({*old, *new})
        self._segments = {name: _grouped(old[name], new[name]) for name in self.species}
        self.keys = {name: [self._keys(name, each) for each in own] for name, own in self._segments.items()}
        """For each species, the keys of each of its groups."""

    def _by_species(self, reported: Reported, labels: Mapping[str, Label]) -> dict[str, list[Numbers]]:
        found = defaultdict(list)
        for line, by_task in reported.items():
            own = [self._start[id] + index for id, indices in by_task for index in indices]
            found[labels[line].name].append(np.array(own, np.intp))
        return found

    def _files(self, segments: Numbers) -> Numbers:
        return np.searchsorted(self._starts, segments, side="right") - 1

    def _keys(self, species: str, segments: Numbers) -> Keys:
        """Hashes the file's content, the time and the species. Stored answers rest on this order, so it is fixed."""
        files = self._files(segments)
        start_ms = np.rint((segments - self._starts[files]) * self._steps_ms[files]).astype(np.uint64)
        return _mixed(self._seeds[files] ^ _mixed(start_ms + np.uint64(_seed(name_key(species)))))

    def key_of(self, species: str, task_id: str, index: int) -> int:
        return int(self._keys(species, np.array([self._start[task_id] + index]))[0])

    def find(self, key: int, species: str | None = None) -> Detection | None:
        """Returns the detection that has a key. It is much quicker if the species is known."""
        for name in [species] if species else self.species:
            for group, keys, segments in zip(GROUPS, self.keys[name], self._segments[name]):
                for segment in segments[keys == np.uint64(key)]:
                    return self._described(key, int(segment), name, group)
        return None

    def _described(self, key: int, segment: int, species: str, group: str) -> Detection:
        task = self._tasks.tasks[int(self._files(np.array(segment)))]
        span = segments_of(task).span(segment - self._start[task.task_id])
        return Detection(key, task, span if self._tasks.modality == "audio" else None, species, group)

    def counts_by(self, values: list[str]) -> Iterator[tuple[str, str, list[int]]]:
        """Counts each species' groups within each slice. `values` has the slice of each task."""
        names, numbers = np.unique(values, return_inverse=True)
        for species, groups in self._segments.items():
            counts = np.array([np.bincount(numbers[self._files(each)], minlength=len(names)) for each in groups])
            for at in np.flatnonzero(counts.any(axis=0)):
                yield str(names[at]), species, counts[:, at].tolist()


def segments_of(task: Task) -> Segments:
    assert task.segments, "every task of a field set has them"
    return task.segments


def _grouped(old_parts: list[Numbers], new_parts: list[Numbers]) -> list[Numbers]:
    old, new = (np.unique(np.concatenate([np.zeros(0, np.intp), *parts])) for parts in (old_parts, new_parts))
    is_kept, is_known = np.isin(old, new, assume_unique=True), np.isin(new, old, assume_unique=True)
    return [old[is_kept], old[~is_kept], new[~is_known]]


def _file_seeds(tasks: TaskSet) -> Iterator[int]:
    """Yields a number for each file's content. Copies get numbers of their own, or one answer would count twice."""
    seen = Counter[str]()
    for task in tasks.tasks:
        yield _seed(f"{task.content} {seen[task.content]}")
        seen[task.content] += 1


def _seed(text: str) -> int:
    return int(sha256(text)[:15], 16)


def _mixed(values: Keys) -> Keys:
    """Scrambles 64-bit numbers with SplitMix64's last step, which takes a million of them in milliseconds."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
