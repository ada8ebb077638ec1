"""This module lays a grid of segments over a recording, and finds which species each of them holds."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.annotations import UNIDENTIFIED, Annotation, Segments
from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.media.kinds import PHOTO_S
from wildlife_assets.suites.dataset import Dataset
from wildlife_assets.suites.tasks import Sample, hashed_name
from wildlife_assets.taxonomy.keys import keys_of, name_key, parse_label

_SEGMENT_S = 3.0
_SHORTEST_LAST_S = 1.0
_SLACK_S = 0.5
"""How far an annotation may run past the end of its audio, as boxes that are drawn by hand do."""
_TIE = 1e-9


def segmented_tasks(dataset: Dataset, config: SuiteConfig) -> TaskSet:
    """Makes a task of each recording, with its truth on the grid."""
    ignored, annotated = (
        [dataset.complete(label) or label for label in map(parse_label, names)]
        for names in (config.ignore, config.annotated_species)
    )
    dropped, wanted = _keys(ignored) | set(map(name_key, config.ignore)), _keys(annotated)
    species = {
        name
        for name, label in dataset.labels.items()
        if not dropped & _keys([label]) and (not wanted or wanted & _keys([label]))
    }
    sample = Sample(dataset, config)
    plain = [sample.task(item, "", "Which species are heard in each segment?") for item in sample.items]
    assert dataset.store, "load_tasks sets it"
    files = [task.media[0] for task in plain]
    durations = dataset.store.durations(files) if dataset.modality == "audio" else dict.fromkeys(files, PHOTO_S)
    tasks, problems = [], []
    for item, task in zip(sample.items, plain):
        given, seconds = (
            [Annotation(item.label)] if item.annotations is None else item.annotations,
            durations[task.media[0]],
        )
        if late := _past_the_end(given, seconds, dataset.grid_s):
            first = f"{late[0].place}: {late[0].end_s:g} s is past the end of {item.id} ({seconds:.1f} s)"
            problems.append(first + (f", as are {len(late) - 1:,} more." if late[1:] else "."))
        kept = [
            each if each.label in species or each.label == UNIDENTIFIED else each._replace(label="") for each in given
        ]
        segments = _cut(kept, seconds, config.segment_s or dataset.grid_s or _SEGMENT_S, config, bool(dataset.grid_s))
        unjudged, only = (
            _keys(dataset.labels.get(name) or Label(name) for name in names)
            for names in (item.also_heard, item.not_heard)
        )
        segments = replace(segments, unjudged=unjudged, only=only)
        tasks.append(replace(task, truth=", ".join(segments.present) or "nocall", segments=segments))
    if problems:
        raise WildlifeError(
            listing("Annotations do not fit their audio. Check that each table is of this very file:", problems)
        )
    if not (present := {name for task in tasks for name in of(task).present}):
        raise WildlifeError(f"{dataset.source} has no annotated species to judge. Add some, or check `ignore`.")

    def truth(task: Task) -> object:
        return [*marks(of(task)), sorted(dropped), sorted(wanted)]

    frozen = sample.freeze(tasks, 0, truth, present)
    return replace(frozen, classes_available=len(present), ignored=tuple(ignored), annotated=tuple(annotated))


def of(task: Task) -> Segments:
    assert task.segments, "every task of detection has them"
    return task.segments


def marks(segments: Segments) -> list[object]:
    """Returns a recording's grid and truth, in the form in which they are hashed."""
    cells = {hashed_name(name): sorted(indices) for name, indices in segments.present.items()}
    step = segments.step_s if segments.count > 1 else None
    return [step, segments.count, cells, sorted(segments.unsure), sorted(segments.unjudged), sorted(segments.only)]


def in_words(segments: Segments) -> str:
    return f"{segments.count} of {segments.step_s:g} s" if segments.count > 1 else "whole"


def _keys(labels: Iterable[Label]) -> frozenset[str]:
    return frozenset(key for label in labels for key in keys_of(label))


def _past_the_end(annotations: Iterable[Annotation], duration_s: float, grid_s: float | None) -> list[Annotation]:
    """Finds the annotations that cannot be of this audio. A grid's last row may be only partly filled."""
    latest = duration_s + max(grid_s or 0, _SLACK_S)
    return [each for each in annotations if (each.start_s or 0) >= duration_s or (each.end_s or 0) > latest]


def _cut(
    annotations: Sequence[Annotation], duration_s: float, step_s: float, config: SuiteConfig, on_grid: bool
) -> Segments:
    """Makes a recording's segments. Where the labels came `on_grid`, a stretch that has no row is not judged."""
    untimed = [each for each in annotations if each.start_s is None and each.label]
    if annotations and all(each.start_s is None for each in annotations):
        step_s = duration_s
    elif untimed:
        raise WildlifeError(f"{untimed[0].place}: it has no times, but other rows of its recording do. Give it some.")
    whole = int(duration_s / step_s + _TIE)
    count = max(1, whole + (duration_s - whole * step_s >= min(_SHORTEST_LAST_S, step_s) - _TIE))
    found: dict[str, set[int]] = defaultdict(set)
    for each in annotations:
        start, end = each.start_s or 0, duration_s if each.end_s is None else each.end_s
        least = min(config.min_overlap_s, (config.min_overlap_share or math.inf) * (end - start) if end > start else 0)
        for index in range(int(start / step_s), min(count, int(end / step_s) + 1)):
            overlap = min(end, (index + 1) * step_s, duration_s) - max(start, index * step_s)
            if overlap >= least - _TIE and (overlap > _TIE or start == end):
                found[each.label].add(index)
    unheard = set(range(count)).difference(*found.values()) if on_grid else set()
    present = {label: frozenset(found[label]) for label in sorted(found) if label not in ("", UNIDENTIFIED)}
    unsure = frozenset(found.get(UNIDENTIFIED, set()) | unheard)
    return Segments(step_s, duration_s, count, present, unsure, frozenset(), frozenset(), tuple(annotations))


def overlaps(segments: Segments, spans: NDArray[np.float64]) -> Iterator[tuple[NDArray[np.bool_], NDArray[np.intp]]]:
    """Pairs windows, of shape [windows, 2], with each segment that they overlap by half of the shorter of the two.

    It yields a segment for each window, and whether that one counts: first the earliest, then the next, and so on.
    """
    starts, ends, step = spans[:, 0], spans[:, 1], segments.step_s
    first = (starts / step).astype(np.intp)
    for index in (first + later for later in range(int((ends / step - first).max(initial=0)) + 1)):
        begins, stops = index * step, np.minimum((index + 1) * step, segments.duration_s)
        shared = np.minimum(ends, stops) - np.maximum(starts, begins)
        counts = (
            (index < segments.count) & (shared > 0) & (2 * shared >= np.minimum(ends - starts, stops - begins) - 1e-6)
        )
        if counts.any():
            yield counts, index


@lru_cache(maxsize=1 << 16)
def as_ranges(indices: frozenset[int]) -> str:
    """Writes segment numbers as in `0-3 7`, which keeps a saved baseline small and readable."""
    runs = (
        [index for _, index in run] for _, run in groupby(enumerate(sorted(indices)), lambda pair: pair[1] - pair[0])
    )
    return " ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


@lru_cache(maxsize=1 << 16)
def from_ranges(text: str) -> frozenset[int]:
    ends = (part.partition("-") for part in text.split())
    return frozenset(index for first, _, last in ends for index in range(int(first), int(last or first) + 1))
