"""Turns a network's output into one score a class: as it is, or by a saved or a fitted linear head."""

from __future__ import annotations

import io
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Protocol
from zipfile import BadZipFile

import numpy as np

from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.core.files import Row, as_text, read_bytes, write_atomic
from wildlife_assets.core.hashing import sha256, sha256_json
from wildlife_assets.core.labels import Label
from wildlife_assets.core.nesting import parse_json
from wildlife_assets.core.pool import each
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.media.faults import READER, READER_KEY, notes, was_misread
from wildlife_assets.media.mixing import Samples
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.local.class_labels import find_labels
from wildlife_assets.models.local.inference import Inference
from wildlife_assets.runs.arrays import open_arrays
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.label_files import read_label_file, read_labels

_FIT = {"C": 1.0, "class_weight": "balanced", "max_iter": 2000}
_SPELLINGS = {
    "weight": ("weight", "weights", "coef", "coef_", "W"),
    "bias": ("bias", "biases", "intercept", "intercept_", "b"),
    "labels": ("labels", "classes", "classes_"),
}


class Head(Protocol):
    labels: list[Label]
    source: str
    """Where the labels come from, for messages."""
    settings: Row

    def prepare(self) -> None: ...

    def scores(self, pooled: Samples) -> Samples:
        """Returns the scores, of shape [classes]."""


class NoHead:
    """This head passes on the outputs of a network whose outputs are the classes."""

    def __init__(self, weights: Path, labels: Path | None) -> None:
        path = labels or find_labels(weights)
        file = read_label_file(path)
        self.labels, self.header, self.source, self._weights = file.labels, file.header, str(path), weights
        self.settings: Row = {}

    def prepare(self) -> None:
        pass

    def scores(self, pooled: Samples) -> Samples:
        if len(pooled) != len(self.labels):
            raise WildlifeError(
                f"{self._weights} has {len(pooled)} outputs, but {self.source} lists "
                f"{len(self.labels)} labels. Use the labels of this very model, one a line."
            )
        return pooled


class SavedHead:
    def __init__(self, path: Path, labels: Path | None) -> None:
        data = read_bytes(path)
        self.settings: Row = {"head_sha256": sha256(data)}
        self.source, self._path = str(path), path
        try:
            given = _members(data, path)
            weight = np.atleast_2d(np.asarray(given["weight"], np.float32))
            bias = np.asarray(given.get("bias", 0), np.float32).reshape(-1)
        except (KeyError, TypeError, ValueError, AttributeError, OSError, EOFError, BadZipFile) as error:
            raise WildlifeError(
                f"{path} is no linear head ({error!r}). Save `weight`, `bias` and `labels` as a JSON object, or with "
                "numpy.savez as arrays of numbers and text; pickles are not loaded."
            ) from None
        if labels or "labels" not in given:
            self.source = str(labels := labels or find_labels(path))
        self.labels = read_labels(labels) if labels else [parse_label(str(name)) for name in np.ravel(given["labels"])]
        self._weight, self._bias = self._by_class(weight, bias)

    def _by_class(self, weight: Samples, bias: Samples) -> tuple[Samples, Samples]:
        """Returns the weights with a row for each label, and the biases."""
        path, classes = self._path, len(self.labels)
        if (len(weight), len(bias), classes) == (1, 1, 2):  # as scikit-learn saves two classes
            weight, bias = np.vstack([np.zeros_like(weight), weight]), np.pad(bias, (1, 0))
        if weight.ndim != 2 or classes not in weight.shape or len(bias) not in (1, classes):
            raise WildlifeError(
                f"{path} has weights of shape {list(weight.shape)} and {len(bias)} biases, but {self.source} gives "
                f"{classes} labels. Save the weights as [classes, features], with a bias and a label for each class."
            )
        if not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            raise WildlifeError(f"{path} holds values that are not numbers. Train or save the head again.")
        return weight if len(weight) == classes else weight.T, bias

    def prepare(self) -> None:
        pass

    def scores(self, pooled: Samples) -> Samples:
        if len(pooled) != self._weight.shape[1]:
            raise WildlifeError(
                f"The head {self._path} takes {self._weight.shape[1]} features, but the encoder gives {len(pooled)}. "
                "Use the head that was trained on this encoder."
            )
        return np.asarray(self._weight @ pooled + self._bias, np.float32)


def _members(data: bytes, path: Path) -> Row:
    is_archive = data.startswith(b"PK")
    with open_arrays(io.BytesIO(data)) if is_archive else nullcontext(parse_json(as_text(data, path))) as stored:
        return {name: stored[key] for name, keys in _SPELLINGS.items() for key in reversed(keys) if key in stored}


def _refuse_leaks(training: TaskSet, golden: TaskSet) -> None:
    golden_files = {file.sha256: file for file in golden.media if file.sha256}
    leaked = [file for file in training.media if file.sha256 in golden_files]
    if leaked:
        heading = (
            f"The training set has {plural(len(leaked), 'recording')} of the golden set, which would flatter the "
            "model. Take each out of one of the two:"
        )
        raise WildlifeError(
            listing(heading, (f"{f.place}: {f.name} is the golden {golden_files[f.sha256].name}" for f in leaked))
        )


class FittedHead:
    """This head is a logistic regression on a training set's standardized embeddings. It is fitted once, and cached."""

    def __init__(
        self, training: TaskSet, source: str, golden: TaskSet, inference: Inference, media: MediaStore
    ) -> None:
        self._training, self._inference, self._media = training, inference, media
        self.source, self.labels = source, list(training.labels.values())
        _refuse_leaks(training, golden)
        if len(self.labels) < 2 or training.modality != golden.modality:
            raise WildlifeError(
                f"A head cannot be fitted from {source}. List files like the golden ones, of two species or more."
            )
        self.settings: Row = {"training_hash": training.tasks_hash, "fit": _FIT}
        faults = media.faults(training.media) if training.modality == "audio" else {}
        self.warnings = [f"{note} They are of the training set." for note in notes(faults)]
        if any(map(was_misread, faults.values())):  # a head that an earlier release fitted is another head
            self.settings[READER_KEY] = READER
        self._path = inference.cache.folder / f"head-{sha256_json(self.settings)[:16]}.npz"
        self._saved: SavedHead | None = None

    def prepare(self) -> None:
        with suppress(WildlifeError):
            self._saved = self._saved or SavedHead(self._path, None)
        if self._saved is None:
            write_atomic(self._path, self._fit())
            log.info("Fitted a head on %s. To use it as `head`, copy %s.", self.source, self._path)
            self._saved = SavedHead(self._path, None)

    def scores(self, pooled: Samples) -> Samples:
        assert self._saved is not None
        return self._saved.scores(pooled)

    def _fit(self) -> bytes:
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import StandardScaler

        self._media.prepare(self._training)
        tasks, embedded = sorted(self._training.tasks, key=lambda task: task.task_id), {}

        def embed(task: Task) -> None:
            embedded[task.task_id] = self._inference.outputs(task.media[0])[0]

        each("Embedding the training set", tasks, embed, self._inference.workers)
        features = np.stack([embedded[task.task_id] for task in tasks]).astype(np.float64)
        numbers = {label.name: number for number, label in enumerate(self.labels)}
        scaler = StandardScaler().fit(features)
        fitted = LogisticRegression(**_FIT).fit(scaler.transform(features), [numbers[task.truth] for task in tasks])
        weight = fitted.coef_ / scaler.scale_
        saved = io.BytesIO()
        np.savez(
            saved,
            weight=weight,
            bias=fitted.intercept_ - weight @ scaler.mean_,
            labels=[each.line for each in self.labels],
        )
        return saved.getvalue()
