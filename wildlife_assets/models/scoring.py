"""What all models that give scores share: how their classes are named, and how they answer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Callable, NamedTuple, Optional

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.config.model import ScoringConfig
from wildlife_assets.core.device import Weights
from wildlife_assets.core.errors import IF_UNLABELLED, WildlifeError
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.hashing import sha256, sha256_json
from wildlife_assets.core.labels import Label
from wildlife_assets.core.pinned import PinnedFiles
from wildlife_assets.core.predictions import ANSWERED
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.models.base import Answer
from wildlife_assets.models.cache import OutputCache
from wildlife_assets.models.sensitivity import Sensitivity
from wildlife_assets.runs.arrays import packed
from wildlife_assets.stats.ranking import auroc, average_precision
from wildlife_assets.taxonomy.names import LabelIndex
from wildlife_assets.taxonomy.spellings import is_negated

Top = tuple[str, Optional[float], str]
"""A file's best class, its score and the model's own label for it. The name is empty if there is none."""


class Timing(NamedTuple):
    """A timing says how long a model took over a file, if that is known."""

    seconds: float | None = None
    is_cached: bool = False


class Scorer(ABC):
    """A scorer is a model that costs nothing to ask and gives scores, as opposed to a chat model."""

    paid = priced = False
    settings: Row
    cache: OutputCache | None = None

    def __init__(self, config: ScoringConfig, tasks: TaskSet) -> None:
        self.id, self._tasks, self._sensitivity = config.id, tasks, Sensitivity.of(config)
        self._index = LabelIndex(tasks.labels.values(), tasks.synonyms)
        self.retry_settings: Row = {}

    @property
    def may_reuse_answers(self) -> bool:
        """Whether its `settings` cover all that its answers depend on. If not, each start makes a new run."""
        return True

    @abstractmethod
    def facts(self) -> Row:
        """Returns what reports say of it: `file`, `sha256`, `bytes`, what it is fed, and any `warnings`."""

    def weights(self) -> Weights | None:
        """Returns its network, if it is one that runs here."""
        return None

    def begin(self, *, is_fresh: bool) -> None:
        """Warns of any doubt about its input. A fresh run takes nothing from the cache."""
        for warning in self.facts().get("warnings", ()):
            log.warning("%s", warning)
        if is_fresh and self.cache:
            self.cache.distrust()

    def _suite_names(self, labels: Sequence[Label], source: str) -> list[str]:
        """Returns each class's name, which is the suite's where the suite has it."""
        for one, other in filter(None, map(self._index.named_twice, labels)):
            raise WildlifeError(
                f"The suite has both {one.name} and {other.name}, which are one class in {source}. "
                "Use one name for the species in the manifest, or join the two in a synonym file."
            )
        return [
            found.name if found else label.line if is_negated(label) else label.name
            for label, found in zip(labels, self._index.match_all(labels))
        ]

    def _refuse_strangers(self, names: Collection[str], source: str) -> None:
        """Fails if none of a model's classes is a species of the suite."""
        if len(species := self._tasks.labels) > 1 and species.keys().isdisjoint(names):
            raise WildlifeError(
                f"None of the suite's classes (such as {min(species)}) is among the labels in {source}. "
                "Check that these are the model's own labels. Other names need a synonym file, and codes need "
                "the eBird taxonomy or a code table "
                "(a suite's `dataset.taxonomy`, or --taxonomy in `orpheus-model-eval`). " + IF_UNLABELLED
            )

    def _class_table(self, names: Sequence[str], labels: Sequence[Label]) -> Row:
        """Names each class of the window scores: as the suite does, or else by the model's own label."""
        lines = [label.line for label in labels]
        return {
            "classes": [name if name in self._tasks.labels else line for name, line in zip(names, lines)],
            "own_labels": lines,
        }


def label_answer(task: Task, tops: Sequence[Top], started: str, timings: Sequence[Timing]) -> Answer:
    """Answers with a file's best class. Of two recordings, it says whether theirs agree."""
    name, score, line = tops[0]
    if len(tops) == 2:
        name, score = "" if not (name and tops[1][0]) else "same" if name == tops[1][0] else "different", None
    prediction = {"taxon": name, "score": score, "label": "" if task.options else line}
    details = {"top_classes": [{"class": top, "score": value} for top, value, _ in tops]}
    return Answer(_fields("label", prediction, details, started, timings))


def windows_answer(table: Mapping[str, NDArray[Any]], started: str, timing: Timing) -> Answer:
    """Answers with a table: `spans`, and a row of `windows`, `classes` and `scores` for each thing that was heard."""
    data, details = packed(table), {"windows": len(table["spans"])}
    return Answer(_fields("windows", {"attachment": sha256(data)}, details, started, [timing]), attachment=data)


def scores_answer(scores: Mapping[str, float], started: str, timings: Sequence[Timing]) -> Answer:
    """Answers with a few scores for a photo or a sequence. A file for each would take longer than all else."""
    return Answer(_fields("scores", {"scores": scores}, {}, started, timings))


def _fields(form: str, prediction: Row, details: Row, started: str, timings: Sequence[Timing]) -> Row:
    seconds = [each.seconds for each in timings if each.seconds is not None]
    return {
        "status": "empty" if prediction.get("taxon") == "" else ANSWERED,
        "answer_format": form,
        "predictions": [prediction],
        "provider": details,
        "cached": any(each.is_cached for each in timings),
        "error": None,
        "attempts": 1,
        "started_at_utc": started,
        "ended_at_utc": now(),
        "latency_s": round(sum(seconds), 6) if seconds else None,
    }


def ranked_figures(tasks: TaskSet, scores_of: Callable[[str], NDArray[Any]], in_top_three: Sequence[bool]) -> Row:
    """Returns the figures of naming that need every score. `scores_of` gives a species' score in each task."""
    numbers = {name: number for number, name in enumerate(tasks.labels)}
    truths = np.array([numbers.get(task.truth, -1) for task in tasks.tasks])
    per_class = {}
    for name, number in numbers.items():
        scores, is_present = scores_of(name), truths == number
        present, absent = np.sort(scores[is_present]), np.sort(scores[~is_present])
        per_class[name] = {"average_precision": average_precision(present, absent), "auroc": auroc(present, absent)}
    return {"top3_accuracy": sum(in_top_three) / len(in_top_three), "per_class": per_class}


def sigmoid(logits: NDArray[Any]) -> NDArray[np.float64]:
    return (1 + np.tanh(logits.astype(np.float64) / 2)) / 2


def file_facts(name: str, files: PinnedFiles) -> Row:
    digest = files.hashes[0] if len(files.hashes) == 1 else sha256_json(files.hashes)
    return {"file": name, "sha256": digest, "bytes": files.size}
