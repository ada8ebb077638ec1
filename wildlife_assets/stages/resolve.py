"""The resolve stage: from each reply to the class or taxon that it names."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable

from wildlife_assets.answers import json_parser
from wildlife_assets.answers.extractor import Extractor
from wildlife_assets.answers.grading import Resolved
from wildlife_assets.answers.reading import Reading
from wildlife_assets.core.defaults import DEFAULT_WORKERS
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.records import ANSWERED, Prediction, Task, TaskSet, Taxon
from wildlife_assets.core.suite_config import Grading
from wildlife_assets.stages.run import Replies, Run
from wildlife_assets.taxonomy.ebird import load_ebird
from wildlife_assets.taxonomy.names import LabelIndex


@dataclass(frozen=True)
class Scoring:
    taxon_cache: Path
    grading: Grading = "published"
    extractor: Extractor | None = None
    look_up: bool = False
    """Whether iNaturalist may be asked. Without this and `extract`, nothing leaves the machine."""
    extract: bool = False
    workers: int = DEFAULT_WORKERS


@dataclass(frozen=True)
class Resolutions:
    replies: Replies
    answers: list[Resolved]
    """One for each task, in task order."""
    lineages: dict[str, Taxon]


def resolve(run: Run, tasks: TaskSet, scoring: Scoring) -> Resolutions:
    """The caller holds the run's lock."""
    replies = run.replies(tasks)
    if not replies.by_task:
        raise WildlifeError(f"{run.path} holds no predictions. Run the model first.")
    lineages = {task.truth: task.lineage for task in tasks.tasks if task.lineage}
    if not tasks.photo_naming:
        return Resolutions(replies, _each(tasks, replies, _OfflineResolver(tasks, lineages).read), lineages)
    from wildlife_assets.stages.resolve_photos import PhotoResolver

    with PhotoResolver(run, tasks, replies, scoring.grading, scoring.taxon_cache, scoring.look_up) as resolver:
        answers = _each(tasks, replies, resolver.read)
        if scoring.extractor:
            answers = resolver.assist(answers, scoring.extractor, scoring.extract, scoring.workers)
        return Resolutions(replies, answers, lineages or resolver.true_lineages(answers))


def _each(tasks: TaskSet, replies: Replies, read: Callable[[Task, Prediction], Resolved]) -> list[Resolved]:
    answers = []
    for task in tasks.tasks:
        prediction = replies.by_task.get(task.task_id)
        if prediction and prediction.status == ANSWERED:
            answers.append(read(task, prediction))
        else:
            answers.append(Resolved(task, prediction, Reading(prediction.status if prediction else "missing", None)))
    return answers


class _OfflineResolver:
    """For classifiers, closed tasks and names in JSON: the suite's own labels first, then eBird where it has it."""

    def __init__(self, tasks: TaskSet, lineages: dict[str, Taxon]) -> None:
        self._tasks, self._lineages = tasks, lineages
        self._index = LabelIndex(tasks.labels.values(), tasks.synonyms)
        self._ebird = load_ebird(tasks.taxonomy) if tasks.taxonomy and tasks.kind == "naming" else None
        for name in tasks.labels.keys() - lineages.keys():
            lineages[name] = Taxon(name, name, "species", name, None, None)

    def read(self, task: Task, prediction: Prediction) -> Resolved:
        if prediction.is_label:
            reading = Reading(ANSWERED, "label", (prediction.reply,))
            taxon = self._look_up(reading.name) if self._ebird else None
            return Resolved(task, prediction, reading, reading.name, taxon, is_class=True)
        reading = json_parser.parse(prediction.reply, task, self._tasks.kind, self._tasks.labels)
        if self._tasks.kind != "naming" or not reading.answered:
            return Resolved(task, prediction, reading, reading.name, is_class=reading.answered)
        # "And" joins the colours of one name, or else two names.
        names = [part for name in reading.names for part in ([name] if self._look_up(name) else name.split(" and "))]
        found = {name: taxon for name in names if (taxon := self._look_up(name))}
        if reading.method == "plain" and found.keys() != set(names):
            return Resolved(task, prediction, Reading("invalid", json_parser.NO_ANSWER))
        for rank in ("species_id", "genus_id", "family_id"):
            if len({getattr(taxon, rank) for taxon in found.values()} - {None}) > 1:
                return Resolved(
                    task, prediction, replace(reading, status="invalid", method=json_parser.SEVERAL_ANSWERS)
                )
        name = min(found, key=lambda name: (not found[name].species_id, not found[name].genus_id), default=reading.name)
        return Resolved(task, prediction, reading, name, found.get(name))

    def _look_up(self, name: str) -> Taxon | None:
        if label := self._index.find(name):
            return self._lineages[label.name]
        return self._ebird.resolve(name) if self._ebird else None
