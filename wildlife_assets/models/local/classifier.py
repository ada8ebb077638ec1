"""Answers tasks with a classifier of sounds or photos."""

from __future__ import annotations

import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.config.model import ClassifierConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.device import Weights
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.pool import each
from wildlife_assets.core.tasks import Media, Task, TaskSet
from wildlife_assets.media.mixing import Samples
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.base import Answer
from wildlife_assets.models.local.front_end import FrontEnd
from wildlife_assets.models.local.heads import FittedHead, Head, NoHead, SavedHead
from wildlife_assets.models.local.inference import Inference
from wildlife_assets.models.local.location import LocationFilter
from wildlife_assets.models.local.network import Network, find_weights
from wildlife_assets.models.local.waveform import Waveform
from wildlife_assets.models.scoring import Scorer, Timing, Top, file_facts, label_answer, ranked_figures, sigmoid
from wildlife_assets.taxonomy.names import likely_matches

_MOST_SUGGESTED, _MOST_NAMED = 50, 10


class Classifier(Scorer):
    """A classifier is a network and its head, with its classes matched to the suite's."""

    def __init__(
        self,
        config: ClassifierConfig,
        tasks: TaskSet,
        media: MediaStore,
        workspace: Workspace,
        training: TaskSet | None,
    ) -> None:
        super().__init__(config, tasks)
        _refuse_other_modality(config, tasks)
        weights = find_weights(workspace.path(config.path))
        labels = workspace.path(config.labels) if config.labels else None
        network, own = Network(weights, config.adapter, workspace.cache), _own_classes(config, weights, labels)
        self._front_end = self._open_front_end(config, network, own)
        self._config, self._media = self._front_end.config, media
        self._inference = Inference(network, self._front_end, len(own.labels) if own else None, media, workspace.cache)
        self.cache, self._cache_folder = self._inference.cache, workspace.cache
        self._head: Head
        if training:
            self._head = FittedHead(training, str(config.train), tasks, self._inference, media)
        elif config.head:
            self._head = SavedHead(workspace.path(config.head), labels)
        else:
            self._head = own or NoHead(weights, labels)
        self._match_classes()
        self._ranked: dict[str, tuple[Samples, bool]] = {}
        """By task: the scores of the suite's classes, and whether the truth is among the best three."""
        self._activation = self._known_activation(config)
        self._location = config.location and LocationFilter(config.location, len(self._names), workspace)
        self.settings = self._settings()

    def _open_front_end(self, config: ClassifierConfig, network: Network, own: NoHead | None) -> FrontEnd:
        if not config.image:
            return Waveform(config, network, own.header if own else ())
        from wildlife_assets.models.local.picture import Picture

        picture = Picture(config, config.image, network)
        self._probes = picture.probes
        return picture

    def _match_classes(self) -> None:
        self._names = self._suite_names(self._head.labels, self._head.source)
        self._outputs_of: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(self._names):
            self._outputs_of[name].append(position)
        self._most_classes_a_name = max(map(len, self._outputs_of.values()), default=1)
        self._unknown = sorted(self._tasks.labels.keys() - self._outputs_of.keys())
        self._in_suite = np.flatnonzero([name in self._tasks.labels for name in self._names])

    def _known_activation(self, given: ClassifierConfig) -> str | None:
        """Returns None for an image classifier that states none."""
        if self._config.activation == "softmax" and not self._sensitivity.is_plain:
            raise WildlifeError(
                f"{self.id} has a softmax, and a sensitivity applies only to BirdNET's sigmoid. "
                "Set `sensitivity: 1` in the model's YAML."
            )
        return None if given.image and "activation" not in given.model_fields_set else self._config.activation

    def _settings(self) -> Row:
        return {
            **self._inference.settings,
            **self._head.settings,
            **self._sensitivity.settings,
            **({"location": self._location.settings} if self._location else {}),
            "restrict_to_suite": self._config.restrict_to_suite,
            "activation": self._activation,
            "model_id": self.id,
            "classes_sha256": sha256_json([self._names, [label.line for label in self._head.labels]]),
            "unknown_classes": self._unknown,
        }

    def facts(self) -> Row:
        network, labels = self._inference.network, sha256_json([label.line for label in self._head.labels])[:12]
        facts = {**file_facts(network.path.name, network.files), **self._front_end.facts, "labels_sha256": labels}
        if isinstance(self._head, FittedHead) and self._head.warnings:
            facts["warnings"] = [*facts["warnings"], *self._head.warnings]
        return facts if self._config.image else self._with_station(facts)

    def weights(self) -> Weights:
        network, window = self._inference.network, partial(self._inference.first_window, self._tasks.media[0])
        key, size_mb = sha256_json(self._inference.settings), network.files.size / 1e6
        return Weights(network.path, self._config.adapter, size_mb, self._cache_folder, key, window)

    def _with_station(self, facts: Row) -> Row:
        """Adds the sensitivity and the location filter, to show in the report and to compare with the baseline's."""
        location = str(self._location or "none")
        parts = [
            facts["input"],
            not self._sensitivity.is_plain and f"sensitivity {self._sensitivity}",
            self._location and f"location filter at {location}",
        ]
        stated = {**facts["stated"], "sensitivity": str(self._sensitivity), "location filter": location}
        return {**facts, "input": ", ".join(filter(None, parts)) or None, "stated": stated}

    @cached_property
    def _allowed(self) -> NDArray[np.bool_]:
        """Whether each class may be reported."""
        return self._location.allowed if self._location else np.ones(len(self._names), bool)

    def _shut_out(self) -> Row:
        """Returns the suite's species that the location filter shuts out, and a caveat that names them."""
        known = [name for name in self._tasks.labels if name not in self._unknown]
        names = [name for name in known if not self._allowed[self._outputs_of[name]].any()]
        shown = some([self._tasks.common_name(name) or name for name in names], _MOST_NAMED)
        caveat = f"The location filter of {self.id} ({self._location}) shuts out {shown}, which it can never report."
        return {"shut_out": names, "caveats": [caveat]} if names else {}

    @cached_property
    def _applied(self) -> str:
        """The model's activation. That of an image classifier which states none is told from what it gives."""
        if self._activation:
            return self._activation
        return (
            "none" if self._inference.gives_shares(self._probes) else "softmax" if len(self._names) > 1 else "sigmoid"
        )

    def _activated(self, outputs: Samples) -> NDArray[np.float64]:
        values, activation = outputs.astype(np.float64), self._applied
        if activation == "softmax":
            return np.asarray(np.exp(values - np.logaddexp.reduce(values)))
        return sigmoid(values) if activation == "sigmoid" else values

    def workers(self, requested: int) -> int:
        return self._inference.workers

    def in_order(self, tasks: Sequence[Task]) -> Sequence[Task]:
        """Puts the longest recordings first, so that no core idles at the end while another works through one."""
        return sorted(tasks, key=lambda task: -sum(map(self._media.size, task.media)))

    @contextmanager
    def session(self) -> Iterator[None]:
        self._refuse_strangers(self._names, self._head.source)
        self._head.prepare()
        self._allowed  # noqa: B018  the location model runs once, before the threads that ask
        yield

    def ask(self, task: Task, stop: threading.Event) -> Answer:
        """Answers with the best class, among the options if there are any."""
        started = now()
        scores, timings = zip(*map(self._scores, task.media))
        if not task.options:
            self._rank(task, scores[0])
        return label_answer(task, [self._top(each, task) for each in scores], started, timings)

    def _scores(self, media: Media) -> tuple[Samples, Timing]:
        pooled, timing = self._inference.outputs(media)
        return self._head.scores(pooled), timing

    def _candidates(self, task: Task) -> NDArray[np.intp]:
        if task.options and len(task.media) == 1:
            classes = np.array(sorted(at for name in task.options for at in self._outputs_of.get(name, [])), np.intp)
            return classes[self._allowed[classes]]
        return self._open_candidates

    @cached_property
    def _open_candidates(self) -> NDArray[np.intp]:
        classes = self._in_suite if self._config.restrict_to_suite else np.arange(len(self._names))
        return classes[self._allowed[classes]]

    def _top(self, scores: Samples, task: Task) -> Top:
        """Returns the best class, its score and its own label. The name is empty if the model knows no candidate."""
        if not len(candidates := self._candidates(task)):
            return "", None, ""
        best = candidates[scores[candidates].argmax()]
        activated = (
            self._activated(scores)[best] if self._applied == "softmax" else self._activated(scores[best, None])[0]
        )
        score = float(self._sensitivity.applied(activated))
        return self._names[best], score if math.isfinite(score) else None, self._head.labels[best].line

    def _rank(self, task: Task, scores: Samples) -> None:
        in_top_three = False
        own = [position for position in self._outputs_of.get(task.truth, ()) if self._allowed[position]]
        if own:
            best = own[scores[own].argmax()] if len(own) > 1 else own[0]
            candidates = self._candidates(task)
            rivals = scores[candidates]
            # Ties go to the earlier class, as they do for the answer.
            ahead = candidates[np.where(candidates < best, rivals >= scores[best], rivals > scores[best])]
            # Among more classes than two species can have, there is a third species.
            in_top_three = len({self._names[at] for at in ahead[: 2 * self._most_classes_a_name + 1].tolist()}) < 3
        if self._applied == "softmax":
            # A logit means nothing apart from the others of its recording.
            scores = (scores - np.logaddexp.reduce(scores, dtype=np.float64)).astype(np.float32)
        self._ranked[task.task_id] = scores[self._in_suite], in_top_three

    def ranking(self) -> Row:
        """Returns what the journal cannot tell: figures that need every score, and classes that may be synonyms."""
        tasks = self._tasks.tasks
        with self.session():
            unranked = [task for task in tasks if task.task_id not in self._ranked]
            each("Ranking", unranked, lambda task: self._rank(task, self._scores(task.media[0])[0]), self.workers(0))
        ranked = [self._ranked.pop(task.task_id) for task in tasks]
        scores = np.stack([row for row, _ in ranked])

        def scores_of(name: str) -> Samples:
            columns = np.searchsorted(self._in_suite, self._outputs_of.get(name, []))
            return np.asarray(scores[:, columns].max(axis=1, initial=-np.inf))

        figures = ranked_figures(self._tasks, scores_of, [hit for _, hit in ranked])
        return {**figures, **self._shut_out(), "likely_matches": self._likely_matches()}

    def _likely_matches(self) -> dict[str, list[str]]:
        spare = [label for label, name in zip(self._head.labels, self._names) if name not in self._tasks.labels]
        return {name: likely_matches(self._tasks.labels[name], spare) for name in self._unknown[:_MOST_SUGGESTED]}

    @property
    def has_one_answer(self) -> bool:
        """Whether its top class is the same whatever it hears."""
        return len({self._names[position] for position in self._candidates(self._tasks.tasks[0])}) == 1


def _refuse_other_modality(config: ClassifierConfig, tasks: TaskSet) -> None:
    if config.image and tasks.modality != "image":
        raise WildlifeError(f"{config.id} classifies photos, but the suite has recordings. Take it out of `models`.")
    if not config.image and tasks.modality == "image":
        raise WildlifeError(
            f"{config.id} classifies sound, but the suite has photos. If it is an image classifier, give it a "
            "model YAML with its preprocessing under `image`; else take it out of `models`."
        )


def _own_classes(config: ClassifierConfig, weights: Path, labels: Path | None) -> NoHead | None:
    """Reads a network's own labels. A fault is raised later, so that a wrong input is named before a lack of labels."""
    with suppress(WildlifeError):
        return None if config.is_encoder else NoHead(weights, labels)
    return None
