"""Scores every window of a recording with a classifier, and caches those scores."""

from __future__ import annotations

import threading
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.limits import LOWEST_CUT_OFF
from wildlife_assets.core.tasks import Media, Task
from wildlife_assets.media.faults import READER, READER_KEY
from wildlife_assets.media.mixing import Samples
from wildlife_assets.models.base import Answer, Stopped
from wildlife_assets.models.local.classifier import Classifier
from wildlife_assets.models.local.front_end import Span
from wildlife_assets.models.scoring import Timing, sigmoid, windows_answer
from wildlife_assets.runs.arrays import add_arrays

_FAINT = np.concatenate([[0], LOWEST_CUT_OFF * 1e-4 ** np.linspace(1, 0, 256)[:-1] ** 1.5]).astype(np.float32)
"""A score below the lowest cut-off is cached in one byte, as the last of these that it reaches.

They begin at 1e-7, and lie closer where scores are higher, since ranks matter more there.
"""
_BLOCK = 100
_ROUNDING = 1e-3
_MEMBERS = ("spans", "counts", "classes", "scores", "faint", "seconds")
Arrays = dict[str, NDArray[Any]]


def _as_windows(frames: Sequence[Arrays]) -> Arrays:
    """Joins the frames of a sequence as windows that all span the same time, so that the highest score counts."""
    numbered = [{**frame, "windows": frame["windows"] + number} for number, frame in enumerate(frames)]
    return {name: np.concatenate([frame[name] for frame in numbered]) for name in frames[0]}


class Detector(Classifier):
    """A detector's answer is a table: a span for each window, and (window, class, score) for what it heard there.

    The answer keeps every class down to the lowest cut-off, and the faint scores of the suite's species too, for
    average precision. The cache knows nothing of the suite, so other labels need no inference.
    """

    @property
    def has_one_answer(self) -> bool:
        return False

    def ask(self, task: Task, stop: threading.Event) -> Answer:
        started = now()
        files, are_cached = zip(*(self._kept(media, stop) for media in task.media))
        kept = _as_windows(files) if files[1:] else files[0]
        timing = Timing(float(kept.pop("seconds").sum()), all(are_cached))
        return windows_answer(self._as_deployed(kept), started, timing)

    def _as_deployed(self, kept: Arrays) -> Arrays:
        """Applies the location filter and the sensitivity. The cache knows neither, so they need no inference."""
        if self._location:
            is_allowed = self._allowed[kept["classes"]]
            kept = {**kept, **{name: kept[name][is_allowed] for name in ("windows", "classes", "scores")}}
        return {**kept, "scores": self._sensitivity.applied(kept["scores"])}

    def _kept(self, media: Media, stop: threading.Event) -> tuple[Arrays, bool]:
        settings = {**self._head.settings, "activation": self._activation}
        name = f"windows-{sha256_json(settings)[:16]}/{media.sha256}"
        return self._inference.cache.get_large(
            name,
            lambda stored: self._extract(self._inference.trusted(stored, media)),
            lambda path: self._infer(media, path, stop),
        )

    def _is_squeezed(self, media: Media) -> bool:
        """Tells whether every score of a file lies where a sigmoid puts the values from 0 to 1."""
        kept, (low, high) = self._kept(media, threading.Event())[0], sigmoid(np.array([-_ROUNDING, 1 + _ROUNDING]))
        is_whole = len(kept["scores"]) == len(kept["spans"]) * len(self._names)
        return bool(is_whole and low <= kept["scores"].min() <= kept["scores"].max() <= high)

    def ranking(self) -> Row:
        with self.session():
            if self._activation == "sigmoid" and all(map(self._is_squeezed, self._tasks.media)):
                raise WildlifeError(
                    f"{self._config.path} gives scores from 0 to 1 already, which a second sigmoid would all lift to "
                    "0.5 or more. Set `activation: none` in a model YAML."
                )
        table = self._class_table(self._names, self._head.labels)
        return {**table, **self._shut_out(), "likely_matches": self._likely_matches()}

    def _extract(self, stored: Any) -> Arrays:
        parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
        # A high sensitivity lifts faint scores of any class over the lowest cut-off.
        lifted = int(np.searchsorted(self._sensitivity.applied(_FAINT), LOWEST_CUT_OFF))
        for block in range(int(stored["blocks"])):
            spans, counts, classes, scores, faint, seconds = (stored[f"{name}{block}"] for name in _MEMBERS)
            if faint.shape[1] != len(self._names):
                raise ValueError("the labels are another model's")
            numbers = np.arange(len(spans), dtype=np.uint32) + block * _BLOCK
            rows, columns = self._faint_cells(faint, lifted)
            parts["windows"] += [np.repeat(numbers, counts), numbers[rows]]
            parts["classes"] += [classes, columns.astype(classes.dtype)]
            parts["scores"] += [scores, _FAINT[faint[rows, columns]]]
            parts["spans"].append(spans)
            parts["seconds"].append(seconds)
        return {name: np.concatenate(values) for name, values in parts.items()}

    def _faint_cells(self, faint: NDArray[np.uint8], lifted: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Finds the faint scores to keep: all of the suite's species, and those of others from the level `lifted`."""
        if lifted == len(_FAINT):
            rows, columns = np.nonzero(faint[:, self._in_suite])
            return rows, self._in_suite[columns]
        least = np.full(faint.shape[1], lifted, np.uint8)
        least[self._in_suite] = 1
        rows, columns = np.nonzero(faint >= least)
        return rows, columns

    def _infer(self, media: Media, cached: Path, stop: threading.Event) -> None:
        """Writes the cache a block at a time, so that memory does not grow with the recording."""
        with zipfile.ZipFile(cached, "w") as archive:
            windows, blocks = (self._scored(*each) for each in self._inference.windows(media)), 0
            while block := list(islice(windows, _BLOCK)):
                if stop.is_set():
                    raise Stopped("The run was stopped.")
                spans, classes, scores, *more = zip(*block)
                members = spans, list(map(len, classes)), np.concatenate(classes), np.concatenate(scores), *more
                add_arrays(archive, {f"{name}{blocks}": np.asarray(each) for name, each in zip(_MEMBERS, members)})
                blocks += 1
            add_arrays(archive, {"blocks": blocks, READER_KEY: READER})

    def _scored(self, span: Span, rows: Samples, seconds: float) -> tuple[Any, ...]:
        """Returns a window's span, its loud classes and their scores, every faint score, and the seconds it took."""
        outputs = self._head.scores(rows.max(axis=0) if self._config.pooling == "max" else rows.mean(axis=0))
        scores = self._activated(outputs)
        if not -_ROUNDING <= scores.min() <= scores.max() <= 1 + _ROUNDING:
            raise WildlifeError(
                f"{self._config.path} gives values outside 0 to 1, to which no cut-off applies. "
                "Set `activation` to sigmoid or softmax in a model YAML."
            )
        classes = np.flatnonzero(scores >= LOWEST_CUT_OFF)
        faint = np.searchsorted(_FAINT[1:], scores, side="right").astype(np.uint8)
        faint[classes] = 0
        return span, classes.astype(np.min_scalar_type(len(scores))), scores[classes].astype(np.float32), faint, seconds
