"""Lays a grid of segments over a recording, and finds which species each of them holds."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.annotations import UNIDENTIFIED, Annotation, Segments
from wildlife_assets.core.errors import IF_UNLABELLED, WildlifeError, listing
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.media.kinds import PHOTO_S
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.suites.tasks import Sample, hashed_name, left_out_of
from wildlife_assets.taxonomy.keys import keys_of, name_key, parse_label

_SEGMENT_S = 3.0
_SHORTEST_LAST_S = 1.0
_SLACK_S = 0.5
"""How far an annotation may run past the end of its audio, as boxes that are drawn by hand do."""
_TIE = 1e-9


def segmented_tasks(dataset: Dataset, config: SuiteConfig, *, is_labelled: bool = True) -> TaskSet:
    """Makes a task of each recording, with its truth on the grid."""
    ignored, annotated = _labels(config.ignore, dataset), _labels(config.annotated_species, dataset)
    dropped, wanted = _keys(ignored) | set(map(name_key, config.ignore)), _keys(annotated)
    species = {name for name, label in dataset.labels.items() if _is_judged(label, dropped, wanted)}
    sample = Sample(dataset, config, per_sequence=_is_per_sequence(dataset, config, is_labelled))
    tasks = _tasks(sample, dataset, _Grid(dataset, config, species, is_labelled))
    present = {name for task in tasks for name in of(task).present}
    if is_labelled and not present:
        read = "".join(f" It was read as {each.format}: {each.transform}." for each in dataset.inputs if each.transform)
        raise WildlifeError(
            f"{dataset.source} has no annotated species to judge. Add some, or check `ignore`.{read}"
            f"{left_out_of(dataset)} {IF_UNLABELLED}"
        )

    def truth(task: Task) -> object:
        return [*marks(of(task)), sorted(dropped), sorted(wanted)]

    frozen = sample.freeze(tasks, 0, truth, present)
    return replace(frozen, classes_available=len(present), ignored=tuple(ignored), annotated=tuple(annotated))


def _is_per_sequence(dataset: Dataset, config: SuiteConfig, is_labelled: bool) -> bool:
    """Sequences are the default where people labelled those, and where a person will be asked about them."""
    has_sequences = any(item.sequence for item in dataset.items)
    if config.per == "sequence" and not has_sequences:
        raise WildlifeError(
            f"{dataset.source} has no sequences of photos to judge. Give a manifest with a column `sequence`, in which "
            "the frames of one burst have one value, or judge per photo."
        )
    if config.per:
        return config.per == "sequence"
    return dataset.has_sequence_labels if is_labelled else has_sequences


def _labels(names: Iterable[str], dataset: Dataset) -> list[Label]:
    return [dataset.complete(label) or label for label in map(parse_label, names)]


def _is_judged(label: Label, dropped: frozenset[str], wanted: frozenset[str]) -> bool:
    return dropped.isdisjoint(keys_of(label)) and not (wanted and wanted.isdisjoint(keys_of(label)))


def _tasks(sample: Sample, dataset: Dataset, grid: _Grid) -> list[Task]:
    plain = [sample.task(item, "", "Which species are heard in each segment?") for item in sample.items]
    assert dataset.store, "load_tasks sets it"
    files = [task.media[0] for task in plain]
    durations = dataset.store.durations(files) if dataset.modality == "audio" else dict.fromkeys(files, PHOTO_S)
    tasks, problems = [], []
    for item, task in zip(sample.items, plain):
        seconds = durations[task.media[0]]
        problems += _past_the_end(item, seconds, dataset.grid_s)
        segments = grid.over(item, seconds)
        marked = {each.label for each in item.marks} - {""} if dataset.modality == "image" else ()
        truth = ", ".join(segments.present) or "nocall"
        tasks.append(replace(task, truth=truth, segments=segments, labelled=tuple(sorted({*task.labelled, *marked}))))
    if problems:
        raise WildlifeError(
            listing("Annotations do not fit their audio. Check that each table is of this very file:", problems)
        )
    return tasks


def of(task: Task) -> Segments:
    assert task.segments, "every task of detection has them"
    return task.segments


def marks(segments: Segments) -> list[object]:
    """Returns a recording's grid and truth, in the form in which they are hashed."""
    cells = {hashed_name(name): sorted(indices) for name, indices in segments.present.items()}
    step = segments.step_s if segments.count > 1 else None
    unknown = [sorted(segments.unsure), sorted(segments.unjudged), sorted(segments.only)]
    denied = [] if segments.denied is None else [{key: sorted(at) for key, at in segments.denied.items()}]
    return [step, segments.count, cells, *unknown, *denied]


def in_words(segments: Segments) -> str:
    return f"{segments.count} of {segments.step_s:g} s" if segments.count > 1 else "whole"


def _keys(labels: Iterable[Label]) -> frozenset[str]:
    return frozenset(key for label in labels for key in keys_of(label))


def _past_the_end(item: Item, duration_s: float, grid_s: float | None) -> list[str]:
    """Names the first annotation that cannot be of this audio. A grid's last row may be only partly filled."""
    latest = duration_s + max(grid_s or 0, _SLACK_S)
    late = [each for each in item.marks if (each.start_s or 0) >= duration_s or (each.end_s or 0) > latest]
    if not late:
        return []
    first = f"{late[0].place}: {late[0].end_s:g} s is past the end of {item.id} ({duration_s:.1f} s)"
    return [first + (f", as are {len(late) - 1:,} more." if late[1:] else ".")]


class _Grid:
    """Cuts the recordings of one set into segments. `species` are those that are judged."""

    def __init__(self, dataset: Dataset, config: SuiteConfig, species: Collection[str], is_labelled: bool) -> None:
        self._dataset, self._config, self._kept = dataset, config, {*species, UNIDENTIFIED}
        has_times = any(each.start_s is not None for item in dataset.items for each in item.marks)
        self._is_timed = has_times or (not is_labelled and dataset.modality == "audio")

    def over(self, item: Item, duration_s: float) -> Segments:
        given = [Annotation(item.label)] if item.annotations is None else item.annotations
        annotations = tuple(each if each.label in self._kept else each._replace(label="") for each in given)
        step_s = self._step(item, annotations, duration_s)
        whole = int(duration_s / step_s + _TIE)
        count = max(1, whole + (duration_s - whole * step_s >= min(_SHORTEST_LAST_S, step_s) - _TIE))
        unjudged, only = self._keys(item.also_heard), self._keys(item.not_heard)
        bare = Segments(step_s, duration_s, count, {}, frozenset(), unjudged, only, annotations)
        return self._annotated(bare) if item.denied is None else self._verified(bare, item.denied)

    def _step(self, item: Item, annotations: Sequence[Annotation], duration_s: float) -> float:
        """Returns the length of a segment. A recording that is labelled only as a whole is one segment.

        One that holds no species is cut like the others of its set, so that each false alarm in it counts.
        """
        untimed = [each for each in annotations if each.start_s is None and each.label]
        if untimed and any(each.start_s is not None for each in item.marks):
            raise WildlifeError(
                f"{untimed[0].place}: it has no times, but other rows of its recording do. Give it some."
            )
        if untimed or not self._is_timed:
            return duration_s
        return self._config.segment_s or self._dataset.grid_s or _SEGMENT_S

    def _annotated(self, bare: Segments) -> Segments:
        """Marks the annotations. Where the labels came on a grid, a stretch that has no row is not judged."""
        share = self._config.min_overlap_share or math.inf
        found: dict[str, set[int]] = defaultdict(set)
        for each in bare.annotations:
            start, end = _span(each, bare)
            least = min(self._config.min_overlap_s, share * (end - start) if end > start else 0)
            for index, overlap in _touched(bare, start, end):
                if overlap >= least - _TIE and (overlap > _TIE or start == end):
                    found[each.label].add(index)
        unheard = set(range(bare.count)).difference(*found.values()) if self._dataset.grid_s else set()
        return replace(bare, present=_present(found), unsure=frozenset(found.get(UNIDENTIFIED, set()) | unheard))

    def _verified(self, bare: Segments, denied: Iterable[Annotation]) -> Segments:
        """Marks each yes as a model's window is marked, and each no in the segments of which half or more was heard."""
        found: dict[str, set[int]] = defaultdict(set)
        for each in bare.annotations:
            start, end = _span(each, bare)
            found[each.label].update(_half_covered(bare, start, end, end - start))
        absent: dict[str, frozenset[int]] = defaultdict(frozenset)
        for each in denied:
            start, end = _span(each, bare)
            heard = _half_covered(bare, start, end, math.inf)
            if not heard and start < bare.count * bare.step_s - bare.step_s / 2:
                raise WildlifeError(
                    f"{each.place}: a no for {end - start:g} s cannot rule out a segment of {bare.step_s:g} s. "
                    "Verify whole segments, or set `segment_s` in a suite."
                )
            for key in self._keys([each.label]):
                absent[key] |= heard
        return replace(bare, present=_present(found), denied=dict(absent))

    def _keys(self, names: Iterable[str]) -> frozenset[str]:
        return _keys(self._dataset.labels.get(name) or Label(name) for name in names)


def _span(annotation: Annotation, segments: Segments) -> tuple[float, float]:
    return annotation.start_s or 0, segments.duration_s if annotation.end_s is None else annotation.end_s


def _touched(segments: Segments, start: float, end: float) -> Iterator[tuple[int, float]]:
    """Yields each segment that a stretch reaches, and the seconds that they share."""
    step = segments.step_s
    for index in range(int(start / step), min(segments.count, int(end / step) + 1)):
        yield index, min(end, (index + 1) * step, segments.duration_s) - max(start, index * step)


def _half_covered(segments: Segments, start: float, end: float, or_half_of_s: float) -> frozenset[int]:
    """Returns the segments that a stretch covers by half their length, or by half of `or_half_of_s` if that is less."""

    def is_enough(index: int, overlap: float) -> bool:
        begins, stops = segments.span(index)
        return 2 * overlap >= min(stops - begins, or_half_of_s) - 1e-6

    return frozenset(index for index, overlap in _touched(segments, start, end) if is_enough(index, overlap))


def _present(found: Mapping[str, set[int]]) -> dict[str, frozenset[int]]:
    return {
        label: frozenset(found[label]) for label in sorted(found) if found[label] and label not in ("", UNIDENTIFIED)
    }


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
    return frozenset(indices_in(text))


def indices_in(text: str) -> list[int]:
    ends = (part.partition("-") for part in text.split())
    return [index for first, _, last in ends for index in range(int(first), int(last or first) + 1)]
