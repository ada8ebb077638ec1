"""How a sound classifier answers each kind of task."""

from __future__ import annotations

import math
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.model_config import ClassifierConfig
from wildlife_assets.core.pool import cores
from wildlife_assets.core.records import ANSWERED, Task, TaskSet
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.media.audio import Samples
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.base import Answer
from wildlife_assets.models.class_labels import find_labels, read_labels
from wildlife_assets.models.inference import Inference
from wildlife_assets.taxonomy.names import LabelIndex


class Classifier:
    paid = priced = False

    def __init__(self, config: ClassifierConfig, tasks: TaskSet, media: MediaStore, workspace: Workspace) -> None:
        if tasks.modality != "audio":
            raise WildlifeError(f"{config.id} classifies sound, but the suite has photos. Take it out of `models`.")
        self.id, self._config, self._tasks = config.id, config, tasks
        self._weights = workspace.path(config.path)
        self._inference = Inference(config, self._weights, media, workspace.cache / "outputs")
        self._labels_path = workspace.path(config.labels) if config.labels else find_labels(self._weights)
        self._labels = read_labels(self._labels_path)
        index = LabelIndex(tasks.labels.values())
        # Each output's class, under the suite's name for it where the suite has one.
        self._names = [(index.match(label) or label).name for label in self._labels]
        for label in self._labels:
            one, other = index.find(label.name), index.find(label.common)
            if one and other and one != other and not other.scientific:
                raise WildlifeError(
                    f"The suite has both {one.name} and {other.name}, which are one class in {self._labels_path}. "
                    "Use one name for the species in the manifest."
                )
        self._outputs_of: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(self._names):
            self._outputs_of[name].append(position)
        self.retry_settings: Row = {}
        self.settings: Row = {
            **self._inference.settings,
            **config.model_dump(include={"restrict_to_suite", "activation"}),
            "model_id": config.id,
            "classes_sha256": sha256_json(self._names),
            "unknown_classes": sorted(tasks.labels.keys() - self._outputs_of.keys()),
        }

    def workers(self, requested: int) -> int:
        return cores() + math.ceil(cores() / 2)

    @contextmanager
    def session(self) -> Iterator[None]:
        unknown = self.settings["unknown_classes"]
        if len(unknown) == len(self._tasks.labels):
            raise WildlifeError(
                f"None of the suite's classes (such as {unknown[0]}) is among the labels in {self._labels_path}. "
                "Check that both use the same names, and that these are the model's own labels."
            )
        yield

    def ask(self, task: Task, stop: threading.Event) -> Answer:
        started = now()
        candidates = task.options if self._tasks.kind != "pairs" else ()
        if not candidates and self._config.restrict_to_suite:
            candidates = tuple(self._tasks.labels)
        inferred = [self._inference.outputs(media) for media in task.media]
        tops = [self._top(outputs, candidates) for outputs, _ in inferred]
        name, score = tops[0]
        if self._tasks.kind == "pairs":
            name, score = "same" if tops[0][0] == tops[1][0] else "different", None
        return Answer(
            {
                "status": ANSWERED if name else "empty",
                "answer_format": "label",
                "predictions": [{"taxon": name, "score": score}],
                "provider": {"top_classes": [{"class": top, "score": value} for top, value in tops]},
                "error": None,
                "attempts": 1,
                "started_at_utc": started,
                "ended_at_utc": now(),
                "latency_s": round(sum(seconds for _, seconds in inferred), 6),
            }
        )

    def _top(self, outputs: Samples, candidates: tuple[str, ...]) -> tuple[str, float | None]:
        """The best of the candidates, or of all classes. The name is empty if the model knows none of them."""
        if len(outputs) != len(self._labels):
            raise WildlifeError(
                f"{self._weights} has {len(outputs)} outputs, but {self._labels_path} lists "
                f"{len(self._labels)} labels. Use the labels of this very model, one a line."
            )
        known = sorted(position for name in candidates for position in self._outputs_of.get(name, []))
        if candidates and not known:
            return "", None
        best = known[int(np.argmax(outputs[known]))] if known else int(np.argmax(outputs))
        value = float(outputs[best])
        score = (1 + math.tanh(value / 2)) / 2 if self._config.activation == "sigmoid" else value
        return self._names[best], score if math.isfinite(score) else None
