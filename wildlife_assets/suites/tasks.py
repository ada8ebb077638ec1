"""From a dataset's labelled files to frozen tasks: sampling, distractors and pairs."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.records import LETTERS, Task, TaskSet
from wildlife_assets.core.suite_config import SuiteConfig
from wildlife_assets.suites import coughs, prompts, sampling
from wildlife_assets.suites.dataset import SPECIES, Dataset, Item

_SEED = 2025
_PAIRS_SEED = 2026
_PAIR_OPTIONS = ("same", "different")


def build_tasks(dataset: Dataset, config: SuiteConfig) -> TaskSet:
    given = config.model_dump(include={"limit", "per_species", "per_person", "seed"}, exclude_none=True)
    settings = {**dataset.sampling, **given}
    items = _sample(dataset, _usable(dataset, config), settings, 2 if config.task == "pairs" else 1)
    sampled = sorted({item.label for item in items})
    if config.task == "pairs":
        tasks, chance = _pairs(dataset, items, given.get("seed", _PAIRS_SEED)), 1 / 2
    elif config.task == "choice":
        tasks, chance = _choices(dataset, items, sampled, settings.get("seed", _SEED)), 1 / len(LETTERS)
    else:
        options = tuple(sampled) if config.options and dataset.attribute != SPECIES else ()
        tasks, chance = [_single(dataset, item, options) for item in items], 1 / len(sampled)
    heard = {media.name for task in tasks for media in task.media}
    described = [
        [
            task.task_id,
            [media.sha256 for media in task.media],
            _hashed_form(task.truth) if dataset.attribute == SPECIES and config.task == "naming" else task.truth,
            task.system_prompt,
            task.prompt,
            task.options,
        ]
        for task in sorted(tasks, key=lambda task: task.task_id)
    ]
    return TaskSet(
        tasks=tuple(tasks),
        tasks_hash=sha256_json({"task": config.task, "sampling": settings, "tasks": described}),
        kind=config.task,
        modality=dataset.modality,
        labels={name: dataset.labels[name] for name in sorted({item.label for item in items if item.id in heard})},
        chance=chance,
        classes_available=len(dataset.labels),
        label_source=dataset.label_source,
        notes=() if dataset.attribute == SPECIES else (coughs.DISCLAIMER,),
        left_out=dict(sorted(dataset.left_out.items())),
        taxonomy=dataset.taxonomy,
        synonyms=dataset.synonyms,
    )


def _hashed_form(species: str) -> str:
    """`american_crow` as a folder's name and `American Crow` in a manifest are the same task."""
    return " ".join(species.replace("_", " ").split()).capitalize()


def _usable(dataset: Dataset, config: SuiteConfig) -> list[Item]:
    excluded = set(config.dataset.exclude)
    items: dict[str, Item] = {}
    for item in dataset.items:
        if item.id in items:
            raise WildlifeError(f"{item.place}: {item.id} is listed twice. Delete one of the rows.")
        if item.id in excluded:
            dataset.left_out["excluded in the config"] += 1
        elif config.dataset.missing_audio == "skip" and not (item.sha256 if item.uri else item.path.is_file()):
            dataset.left_out["file is missing"] += 1
        else:
            items[item.id] = item
    return list(items.values())


def _sample(dataset: Dataset, items: list[Item], settings: dict[str, int], at_once: int) -> list[Item]:
    seed, limit, per_class = settings.get("seed", _SEED), settings.get("limit"), settings.get("per_species")
    if "per_person" in settings:
        items = sampling.at_most_per_person(items, settings["per_person"], seed)
    sizes = Counter(item.label for item in items)
    left_out = "".join(f" Left out, {reason}: {count:,}." for reason, count in sorted(dataset.left_out.items()))
    if dataset.attribute != SPECIES:
        if empty := [name for name in dataset.labels if not sizes[name]]:
            raise WildlifeError(
                f"{dataset.source} has no usable recording whose {dataset.attribute} label is {' or '.join(empty)}, "
                f"and a sample with an empty class cannot be balanced.{left_out} "
                "Add recordings or loosen `dataset.rule`."
            )
        if len(sizes) < 2:
            raise WildlifeError(f"{dataset.source} has only one {dataset.attribute} class. Add recordings of another.")
        if limit and limit < len(sizes):
            raise WildlifeError(f"`limit: {limit}` leaves a class empty. Raise it to {len(sizes)} or more.")
        per_class = min(*sizes.values(), (limit or len(items)) // len(sizes), per_class or len(items))
    if not items:
        raise WildlifeError(f"{dataset.source} has no usable rows.{left_out} Add some, or restore the missing files.")
    return sampling.stratified(items, seed, limit, per_class, at_once) if limit or per_class else items


def _single(dataset: Dataset, item: Item, options: tuple[str, ...]) -> Task:
    system, prompt = prompts.JSON_ONLY, prompts.BIRD_NAMING
    if dataset.attribute != SPECIES:
        prompt = prompts.cough(dataset.attribute, options)
    elif dataset.modality == "image":
        system, prompt = prompts.PHOTO_SYSTEM, prompts.photo_naming(item.country)
    lineage = dataset.lineages.get(item.label)
    return Task(
        item.id,
        (item.media(),),
        item.label,
        system,
        prompt,
        options,
        lineage,
        group=item.group or (item.person if dataset.attribute != SPECIES else ""),
    )


def _choices(dataset: Dataset, items: list[Item], species: list[str], seed: int) -> list[Task]:
    wanted = len(LETTERS)
    if len(species) < wanted:
        raise WildlifeError(
            f"The task `choice` needs at least four species for its four options, but the sample of {dataset.source} "
            f"has {len(species)}. Add species or raise `limit`."
        )
    tasks, problems = [], []
    for turn, item in enumerate(sampling.shuffled(items, f"{seed}:position")):
        pool = [name for name in species if name != item.label and name not in item.also_heard]
        if len(pool) < wanted - 1:
            problems.append(f"{item.place}: {item.id}")
            continue
        options = sampling.draw(pool, wanted - 1, f"{seed}:{item.id}")
        options.insert(turn % wanted, item.label)
        prompt = prompts.choice([dataset.labels[name] for name in options], dataset.modality)
        tasks.append(replace(_single(dataset, item, tuple(options)), system_prompt=prompts.JSON_ONLY, prompt=prompt))
    if problems:
        heading = "Too few species for four options, once these clips' secondary labels are set aside. Add species:"
        raise WildlifeError(listing(heading, problems))
    return tasks


def _pairs(dataset: Dataset, items: list[Item], seed: int) -> list[Task]:
    if dataset.modality != "audio":
        raise WildlifeError(f"The task `pairs` joins two recordings, but {dataset.source} lists photos. Use `naming`.")
    same, different = sampling.pairs(items, seed, max(1, len(items) // 2))
    if not same or not different:
        lacking = f"of the same {dataset.attribute}" if not same else f"that differ in {dataset.attribute}"
        raise WildlifeError(
            f"The sample of {dataset.source} ({plural(len(items), 'recording')}) has no two recordings {lacking} that "
            "may be paired, so one class of pairs is empty. Add recordings, or raise `limit` or `per_species`."
        )
    prompt = prompts.pair(dataset.attribute)
    return [
        Task(f"{one.id} + {other.id}", (one.media(), other.media()), truth, prompts.JSON_ONLY, prompt, _PAIR_OPTIONS)
        for both in zip(same, different)
        for (one, other), truth in zip(both, _PAIR_OPTIONS)
    ]
