"""Samples a dataset's files, and freezes the tasks that a way of grading makes of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Callable

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.errors import WildlifeError, either
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.reads import is_file
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.suites import sampling
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.suites.experiment import as_configured
from wildlife_assets.suites.sequences import joined

_SEED = 2025


class Sample:
    """A sample is the files of a dataset that a suite uses. The classes take turns, giving `at_once` files each."""

    def __init__(self, dataset: Dataset, config: SuiteConfig, at_once: int = 1, *, per_sequence: bool = False) -> None:
        given = config.model_dump(include={"limit", "per_species", "per_person", "seed"}, exclude_none=True)
        self._dataset, self._kind, self._settings = dataset, config.task, {**dataset.sampling, **given}
        self._config, self._per_sequence, usable = config, per_sequence, _usable(dataset, config)
        self.items = _sample(dataset, joined(usable) if per_sequence else usable, self._settings, at_once)
        self.classes = sorted({item.label for item in self.items})
        self.seed: int = self._settings.get("seed", _SEED)

    def task(self, item: Item, system: str, prompt: str, options: Sequence[str] = ()) -> Task:
        """Makes the task that asks for one file's label."""
        lineage = self._dataset.lineages.get(item.label)
        asked = tuple(each.media() for each in item.frames or [item]), item.label, system, prompt, tuple(options)
        labelled = tuple(sorted(item.also_heard)) if self._dataset.modality == "image" else ()
        return Task(item.id, *asked, lineage, group=item.group, country=item.country, labelled=labelled)

    def freeze(
        self,
        tasks: Sequence[Task],
        chance: float,
        hashed_truth: Callable[[Task], object] = lambda task: task.truth,
        classes: Iterable[str] | None = None,
    ) -> TaskSet:
        """Hashes the tasks, and joins them with what reports say of their dataset."""
        dataset, used = self._dataset, {media.name for task in tasks for media in task.media}
        hashed = {task.task_id: _as_hashed(task, hashed_truth(task)) for task in tasks}
        names = {item.label for item in self.items if item.id in used} if classes is None else classes
        is_whole = not any((self._settings, self._config.repeats > 1, dataset.balanced))
        usual = TaskSet(
            tasks=tuple(tasks),
            tasks_hash=_hash(self._kind, self._settings, hashed),
            kind=self._kind,
            modality=dataset.modality,
            labels={name: dataset.labels[name] for name in sorted(names)},
            chance=chance,
            classes_available=len(dataset.labels),
            label_source=dataset.label_source,
            notes=dataset.notes,
            left_out=dict(sorted(dataset.left_out.items())),
            taxonomy=dataset.taxonomy,
            synonyms=dataset.synonyms,
            sources=tuple(dataset.files),
            inputs=tuple(dataset.inputs),
            slices=dataset.slices,
            is_open=is_whole and not any(task.options for task in tasks),
            hashed=hashed,
            per_sequence=self._per_sequence,
            has_sequence_labels=dataset.has_sequence_labels,
            taxa=dataset.taxa,
        )
        return as_configured(usual, self._config)


def _as_hashed(task: Task, truth: object) -> object:
    return [task.task_id, [media.sha256 for media in task.media], truth, task.system_prompt, task.prompt, task.options]


def _hash(kind: str, settings: Mapping[str, int], hashed: Mapping[str, object]) -> str:
    return sha256_json({"task": kind, "sampling": settings, "tasks": [hashed[id] for id in sorted(hashed)]})


def hash_of_part(tasks: TaskSet, ids: Collection[str]) -> str:
    """Returns the hash that an open set had when it held only these tasks, if they are as they were then."""
    return _hash(tasks.kind, {}, {id: each for id, each in tasks.hashed.items() if id in ids})


def _usable(dataset: Dataset, config: SuiteConfig) -> list[Item]:
    excluded = set(config.dataset.exclude)
    items: dict[str, Item] = {}
    for item in dataset.items:
        if item.id in items:
            raise WildlifeError(f"{item.place}: {item.id} is listed twice. Delete one of the rows.")
        if item.id in excluded:
            dataset.left_out["excluded in the config"] += 1
        elif config.dataset.missing_audio == "skip" and not (item.sha256 if item.uri else is_file(item.path)):
            dataset.left_out["file is missing"] += 1
        else:
            items[item.id] = item
    return list(items.values())


def _sample(dataset: Dataset, items: list[Item], settings: dict[str, int], at_once: int) -> list[Item]:
    seed, limit, per_class = settings.get("seed", _SEED), settings.get("limit"), settings.get("per_species")
    if "per_person" in settings:
        items = sampling.at_most_per_person(items, settings["per_person"], seed)
    if dataset.balanced:
        per_class = min(_largest_balanced(dataset, items, limit), per_class or len(items))
    if not items:
        raise WildlifeError(
            f"{dataset.source} has no usable rows.{left_out_of(dataset)} Add some, or restore the missing files."
        )
    return sampling.stratified(items, seed, limit, per_class, at_once) if limit or per_class else items


def _largest_balanced(dataset: Dataset, items: list[Item], limit: int | None) -> int:
    """Returns how many files each class can give to a sample that has equally many of each."""
    sizes = Counter(item.label for item in items)
    empty = [name for name in dataset.labels if not sizes[name]]
    if empty:
        raise WildlifeError(
            f"{dataset.source} has no usable recording whose {dataset.attribute} label is {either(empty)}, "
            f"and a sample with an empty class cannot be balanced.{left_out_of(dataset)} "
            "Add recordings or loosen `dataset.rule`."
        )
    if len(sizes) < 2:
        raise WildlifeError(f"{dataset.source} has only one {dataset.attribute} class. Add recordings of another.")
    if limit and limit < len(sizes):
        raise WildlifeError(f"`limit: {limit}` leaves a class empty. Raise it to {len(sizes)} or more.")
    return min(*sizes.values(), (limit or len(items)) // len(sizes))


def left_out_of(dataset: Dataset) -> str:
    return "".join(f" Left out, {reason}: {count:,}." for reason, count in sorted(dataset.left_out.items()))


@lru_cache(maxsize=1 << 14)
def hashed_name(species: str) -> str:
    """Spells a name for the tasks hash, so that the folder `american_crow` and the label `American Crow` agree."""
    return " ".join(species.replace("_", " ").split()).capitalize()
