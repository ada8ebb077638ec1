"""This module answers tasks with a sound classifier."""

from __future__ import annotations

import math
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from wildlife_assets.config.model import ClassifierConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.pool import each
from wildlife_assets.core.records import ANSWERED, Media, Task, TaskSet
from wildlife_assets.media.audio import Samples
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.base import Answer
from wildlife_assets.models.local.heads import FittedHead, Head, NoHead, SavedHead
from wildlife_assets.models.local.inference import Inference
from wildlife_assets.stats.ranking import average_precision_and_auroc
from wildlife_assets.taxonomy.names import LabelIndex, likely_matches

_MOST_SUGGESTED = 50


class Classifier:
    """A classifier is a network and its head, with its classes matched to the suite's."""

    paid = priced = False

    def __init__(
        self,
        config: ClassifierConfig,
        tasks: TaskSet,
        media: MediaStore,
        workspace: Workspace,
        training: TaskSet | None,
    ) -> None:
        if tasks.modality != "audio":
            raise WildlifeError(f"{config.id} classifies sound, but the suite has photos. Take it out of `models`.")
        self.id, self._config, self._tasks, self._media = config.id, config, tasks, media
        weights, labels = workspace.path(config.path), workspace.path(config.labels) if config.labels else None
        self._inference = Inference(config, weights, media, workspace.cache / "outputs")
        self._head: Head
        if training:
            self._head = FittedHead(training, str(config.train), tasks, self._inference, media)
        else:
            self._head = SavedHead(workspace.path(config.head), labels) if config.head else NoHead(weights, labels)
        self._names = self._suite_names()
        self._outputs_of: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(self._names):
            self._outputs_of[name].append(position)
        self._unknown = sorted(tasks.labels.keys() - self._outputs_of.keys())
        self._in_suite = np.flatnonzero([name in tasks.labels for name in self._names])
        self._ranked: dict[str, tuple[Samples, bool]] = {}
        """By task: the scores of the suite's classes, and whether the truth is among the best three."""
        self.retry_settings: Row = {}
        self.settings: Row = {
            **self._inference.settings,
            **self._head.settings,
            **config.model_dump(include={"restrict_to_suite", "activation"}),
            "model_id": config.id,
            "classes_sha256": sha256_json([self._names, [label.line for label in self._head.labels]]),
            "unknown_classes": self._unknown,
        }

    def _suite_names(self) -> list[str]:
        """Returns each output's class, under the suite's name for it where the suite has one."""
        labels, index = self._head.labels, LabelIndex(self._tasks.labels.values(), self._tasks.synonyms)
        for one, other in filter(None, map(index.named_twice, labels)):
            raise WildlifeError(
                f"The suite has both {one.name} and {other.name}, which are one class in {self._head.source}. "
                "Use one name for the species in the manifest, or join the two in a synonym file."
            )
        return [(found or label).name for label, found in zip(labels, index.match_all(labels))]

    def workers(self, requested: int) -> int:
        return self._inference.workers

    def in_order(self, tasks: Sequence[Task]) -> Sequence[Task]:
        """Puts the longest recordings first, so that no core idles at the end while another works through one."""
        return sorted(tasks, key=lambda task: -sum(map(self._media.size, task.media)))

    @contextmanager
    def session(self) -> Iterator[None]:
        if len(self._unknown) == len(self._tasks.labels) > 1:
            raise WildlifeError(
                f"None of the suite's classes (such as {self._unknown[0]}) is among the labels in {self._head.source}. "
                "Check that these are the model's own labels. Other names need a synonym file, and codes need "
                "the eBird taxonomy or a code table (--taxonomy, or `dataset.taxonomy`)."
            )
        self._head.prepare()
        yield

    def ask(self, task: Task, stop: threading.Event) -> Answer:
        """Answers with the best class, among the options if there are any. Of two recordings, says if theirs agree."""
        started = now()
        inferred = [self._scores(media) for media in task.media]
        tops = [self._top(scores, task) for scores, _ in inferred]
        name, score, line = tops[0]
        if len(tops) == 2:
            name, score = "same" if tops[0][0] == tops[1][0] else "different", None
        if not task.options:
            self._rank(task, inferred[0][0])
        return Answer(
            {
                "status": ANSWERED if name else "empty",
                "answer_format": "label",
                "predictions": [{"taxon": name, "score": score, "label": "" if task.options else line}],
                "provider": {"top_classes": [{"class": top, "score": value} for top, value, _ in tops]},
                "error": None,
                "attempts": 1,
                "started_at_utc": started,
                "ended_at_utc": now(),
                "latency_s": round(sum(seconds for _, seconds in inferred), 6),
            }
        )

    def _scores(self, media: Media) -> tuple[Samples, float]:
        pooled, seconds = self._inference.outputs(media)
        return self._head.scores(pooled), seconds

    def _candidates(self, task: Task) -> np.ndarray[tuple[int, ...], np.dtype[np.intp]]:
        if task.options and len(task.media) == 1:
            return np.array(sorted(at for name in task.options for at in self._outputs_of.get(name, [])), np.intp)
        return self._in_suite if self._config.restrict_to_suite else np.arange(len(self._names))

    def _top(self, scores: Samples, task: Task) -> tuple[str, float | None, str]:
        """Returns the best class, its score and its own label. The name is empty if the model knows no candidate."""
        if not len(candidates := self._candidates(task)):
            return "", None, ""
        best = candidates[np.argmax(scores[candidates])]
        score = float(scores[best])
        if self._config.activation == "sigmoid":
            score = (1 + math.tanh(score / 2)) / 2
        elif self._config.activation == "softmax":
            score = float(np.exp(score - np.logaddexp.reduce(scores, dtype=np.float64)))
        return self._names[best], score if math.isfinite(score) else None, self._head.labels[best].line

    def _rank(self, task: Task, scores: Samples) -> None:
        in_top_three = False
        if own := self._outputs_of.get(task.truth):
            best, candidates = own[int(np.argmax(scores[own]))], self._candidates(task)
            # Ties go to the earlier class, as they do for the answer.
            ahead = (scores[candidates] > scores[best]) | ((scores[candidates] == scores[best]) & (candidates < best))
            in_top_three = len({self._names[position] for position in candidates[ahead]}) < 3
        if self._config.activation == "softmax":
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
        scores, truths = np.stack([row for row, _ in ranked]), np.array([task.truth for task in tasks])
        per_class = {}
        for name in self._tasks.labels:
            columns = np.searchsorted(self._in_suite, self._outputs_of.get(name, []))
            precision, auroc = average_precision_and_auroc(
                scores[:, columns].max(axis=1, initial=-np.inf), truths == name
            )
            per_class[name] = {"average_precision": precision, "auroc": auroc}
        top_three = sum(hit for _, hit in ranked) / len(tasks)
        return {"top3_accuracy": top_three, "per_class": per_class, "likely_matches": self._likely_matches()}

    def _likely_matches(self) -> dict[str, list[str]]:
        spare = [label for label, name in zip(self._head.labels, self._names) if name not in self._tasks.labels]
        return {name: likely_matches(self._tasks.labels[name], spare) for name in self._unknown[:_MOST_SUGGESTED]}

    @property
    def has_one_answer(self) -> bool:
        """Whether its top class is the same whatever it hears."""
        return len({self._names[position] for position in self._candidates(self._tasks.tasks[0])}) == 1
