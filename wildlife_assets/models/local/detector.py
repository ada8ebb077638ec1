"""This module scores every window of a recording with a sound classifier, and caches those scores."""

from __future__ import annotations

import io
import os
import threading
import uuid
import zipfile
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.hashing import sha256, sha256_json
from wildlife_assets.core.limits import LOWEST_CUT_OFF
from wildlife_assets.core.records import ANSWERED, Media, Task
from wildlife_assets.media.audio import Samples
from wildlife_assets.models.base import Answer, Stopped
from wildlife_assets.models.local.classifier import Classifier
from wildlife_assets.models.local.inference import Span

_FAINT = np.concatenate([[0], LOWEST_CUT_OFF * 1e-4 ** np.linspace(1, 0, 256)[:-1] ** 1.5]).astype(np.float32)
"""A score below the lowest cut-off is cached in one byte, as the last of these that it reaches.

They begin at 1e-7, and lie closer where scores are higher, since ranks matter more there.
"""
_BLOCK = 100
_MEMBERS = ("spans", "counts", "classes", "scores", "faint", "seconds")
Arrays = dict[str, NDArray[Any]]


class Detector(Classifier):
    """A detector's answer is a table: a span for each window, and (window, class, score) for what it heard there.

    The answer keeps every class down to the lowest cut-off, and the faint scores of the suite's species too, for
    average precision. The cache knows nothing of the suite, so other labels need no inference.
    """

    @property
    def has_one_answer(self) -> bool:
        return False

    def ask(self, task: Task, stop: threading.Event) -> Answer:
        started, media = now(), task.media[0]
        settings = {**self._head.settings, "activation": self._config.activation}
        cached = self._inference.cache / f"windows-{sha256_json(settings)[:16]}" / f"{media.sha256}.npz"
        try:
            kept = self._extract(cached)
        except Exception:  # it is absent, or damaged, which shows as errors of many classes
            self._infer(media, cached, stop)
            kept = self._extract(cached)
        seconds, table = float(kept.pop("seconds").sum()), io.BytesIO()
        with zipfile.ZipFile(table, "w") as archive:
            _write(archive, kept)
        fields = {
            "status": ANSWERED,
            "answer_format": "windows",
            "predictions": [{"taxon": sha256(table.getvalue())}],
            "provider": {"windows": len(kept["spans"])},
            "error": None,
            "attempts": 1,
        }
        timing = {"started_at_utc": started, "ended_at_utc": now(), "latency_s": round(seconds, 6)}
        return Answer({**fields, **timing}, attachment=table.getvalue())

    def ranking(self) -> Row:
        """Names each class of the window scores: as the suite does, or else by the model's own label."""
        names = [name if name in self._tasks.labels else own.line for name, own in zip(self._names, self._head.labels)]
        lines = [label.line for label in self._head.labels]
        return {"classes": names, "own_labels": lines, "likely_matches": self._likely_matches()}

    def _extract(self, cached: Path) -> Arrays:
        parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
        with np.load(cached) as stored:
            for block in range(int(stored["blocks"])):
                spans, counts, classes, scores, faint, seconds = (stored[f"{name}{block}"] for name in _MEMBERS)
                if faint.shape[1] != len(self._names):
                    raise ValueError("the labels are another model's")
                numbers = np.arange(len(spans), dtype=np.uint32) + block * _BLOCK
                rows, columns = np.nonzero(faint := faint[:, self._in_suite])
                parts["windows"] += [np.repeat(numbers, counts), numbers[rows]]
                parts["classes"] += [classes, self._in_suite[columns].astype(classes.dtype)]
                parts["scores"] += [scores, _FAINT[faint[rows, columns]]]
                parts["spans"].append(spans)
                parts["seconds"].append(seconds)
        return {name: np.concatenate(values) for name, values in parts.items()}

    def _infer(self, media: Media, cached: Path, stop: threading.Event) -> None:
        """Writes the cache a block at a time, so that memory does not grow with the recording."""
        cached.parent.mkdir(parents=True, exist_ok=True)
        partial, blocks = cached.with_name(f".{uuid.uuid4().hex}.tmp"), 0
        try:
            with self._media.opened(media) as path, zipfile.ZipFile(partial, "w") as archive:
                windows = (self._scored(*each, media) for each in self._inference.windows(path, media))
                while block := list(islice(windows, _BLOCK)):
                    if stop.is_set():
                        raise Stopped("The run was stopped.")
                    spans, classes, scores, *more = zip(*block)
                    members = spans, list(map(len, classes)), np.concatenate(classes), np.concatenate(scores), *more
                    _write(archive, {f"{name}{blocks}": np.asarray(each) for name, each in zip(_MEMBERS, members)})
                    blocks += 1
                _write(archive, {"blocks": np.array(blocks)})
            os.replace(partial, cached)
        finally:
            partial.unlink(missing_ok=True)

    def _scored(self, span: Span, rows: Samples, seconds: float, media: Media) -> tuple[Any, ...]:
        """Returns a window's span, its loud classes and their scores, every faint score, and the seconds it took."""
        outputs = self._head.scores(rows.max(axis=0) if self._config.pooling == "max" else rows.mean(axis=0))
        if np.isnan(outputs).any():
            raise WildlifeError(f"{self._config.path} gives NaN for {media.name}. Export the model again.")
        scores = outputs.astype(np.float64)
        if self._config.activation == "sigmoid":
            scores = (1 + np.tanh(scores / 2)) / 2
        elif self._config.activation == "softmax":
            scores = np.exp(scores - np.logaddexp.reduce(scores))
        classes = np.flatnonzero(scores >= LOWEST_CUT_OFF)
        faint = np.searchsorted(_FAINT[1:], scores, side="right").astype(np.uint8)
        faint[classes] = 0
        return span, classes.astype(np.min_scalar_type(len(scores))), scores[classes].astype(np.float32), faint, seconds


def _write(archive: zipfile.ZipFile, arrays: Arrays) -> None:
    """Adds arrays to an .npz archive. Its entries carry no time, so equal scores give equal bytes."""
    for name, values in arrays.items():
        with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
            np.save(member, values)
