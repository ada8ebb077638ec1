"""Reads suites in Wildlife CSI's format: tasks.jsonl, manifest.json and the files that it hashes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import HashMismatch, WildlifeError, listing
from wildlife_assets.core.files import Row, read_bytes, read_json, read_text
from wildlife_assets.core.hashing import SHA256_PATTERN, canonical, sha256
from wildlife_assets.core.labels import Label, Taxon
from wildlife_assets.core.tasks import Media, Task, TaskSet
from wildlife_assets.core.untracked import make_untracked
from wildlife_assets.csi import paths, upstream
from wildlife_assets.runs.journal import read_rows
from wildlife_assets.suites.dataset import credit_line
from wildlife_assets.suites.experiment import as_configured

# Protocol strings: the official tasks hash fixes them.
SUITE = "wildlife-csi-country-v1"
SYSTEM_PROMPT = (
    "Identify animal traces from photos. Give one best species guess, preferably a scientific name. "
    "Reply on one line: ANIMAL: <name>. No explanation or alternatives."
)
USER_PROMPT = "I found this animal trace in the field. The photo's country is {}. Which species most likely left it?"

CLUE_TYPES = ("bone", "egg", "feather", "feces", "footprint")
_RANGE_EXAMPLE = "species_occurrence_example"
LOCATION_BASES = (
    "observation_public_place",
    "observation_public_place_with_text_conflict",
    "observation_public_territory",
    _RANGE_EXAMPLE,
)
FILES = ("manifest.json", "sources.jsonl", "locations.jsonl", "selection.jsonl", "tasks.jsonl")


def read_official(root: Path, images: Path | None, pinned: str | None) -> TaskSet:
    """Reads the official suite under `root`, downloaded if need be. A download that fails its checks is not kept."""
    folder = root / paths.SUITE
    lacking = [] if (folder / "tasks.jsonl").exists() else [name for name in FILES if not (folder / name).exists()]
    make_untracked(folder)
    try:
        for name in lacking:
            upstream.fetch_missing(f"{paths.SUITE.as_posix()}/{name}", folder / name)
        tasks = read(folder / "tasks.jsonl", images)
        if lacking and pinned not in (None, tasks.tasks_hash):
            raise HashMismatch(
                f"The download is not the official suite, whose config pins {pinned}, and was dropped. "
                "Check WILDLIFE_CSI_REPO."
            )
    except WildlifeError:
        for name in lacking:
            (folder / name).unlink(missing_ok=True)
        raise
    return tasks


def from_config(suite: SuiteConfig, workspace: Workspace) -> TaskSet:
    config = suite.dataset
    images = workspace.path(config.images) if config.images else None
    if config.path:
        return as_configured(read(workspace.path(config.path), images), suite)
    # A suite with prompts or repeats of its own pins the hash of those, which the download cannot have.
    pinned = upstream.OFFICIAL_TASKS_HASH if suite.is_varied else config.tasks_hash
    return as_configured(read_official(workspace.root, images, pinned), suite)


def read(path: Path, images: Path | None = None) -> TaskSet:
    path = path / "tasks.jsonl" if path.is_dir() else path
    rows = read_rows(path)
    manifest = read_json(path.with_name("manifest.json"), read_text)
    _check(rows, manifest, path)
    if images is None and not manifest.get("storage"):
        images = path.with_name("images")
    labels = {row["correct_taxon"]: Label(row["correct_taxon"], row["correct_taxon"]) for row in rows}
    return TaskSet(
        tasks=tuple(_task(row, images) for row in rows),
        tasks_hash=manifest["tasks_hash"],
        kind="naming",
        modality="image",
        labels=labels,
        chance=1 / len(labels),
        classes_available=len(labels),
        label_source=str(manifest.get("label_source") or "")
        or "iNaturalist observers' identifications, as selected by AnimalClue",
        frozen_media=True,
        description=manifest,
        sources=(path, *(path.with_name(name) for name in FILES)),
    )


def _check(rows: list[Row], manifest: Row, path: Path) -> None:
    if problems := list(_hash_problems(rows, manifest, path)):
        heading = f"{path.parent} does not match its manifest.json. Restore it, or delete a downloaded copy to refetch:"
        raise HashMismatch(listing(heading, problems))
    if problems := list(_rule_problems(rows, manifest)):
        raise WildlifeError(listing(f"{path} breaks the Wildlife CSI format (see docs/benchmarks.md):", problems))


def tasks_hash(rows: list[Row]) -> str:
    return sha256("".join(canonical(row) for row in sorted(rows, key=lambda row: str(row.get("task_id")))))


def _task(row: Row, images: Path | None) -> Task:
    digest, truth, species = row["image_sha256"], row["correct_taxon"], row["correct_taxon_id"]
    source = str(images / f"{digest}.jpg") if images else row["image_s3_uri"]
    credit = credit_line(*map(row["source"]["inat"].get, ("photo_attribution", "observation_url")))
    return Task(
        task_id=row["task_id"],
        media=(Media(f"{digest}.jpg", source, digest, row["task_id"], credit),),
        truth=truth,
        system_prompt=row["system_prompt"],
        prompt=row["user_prompt"],
        lineage=Taxon(species, truth, "species", species, row["correct_genus_id"], row["correct_family_id"]),
        clue_type=row["clue_type"],
        location_basis=row["location"]["basis"],
        country=row["location"]["country"],
    )


def _hash_problems(rows: list[Row], manifest: Row, path: Path) -> Iterator[str]:
    if (actual := tasks_hash(rows)) != manifest.get("tasks_hash"):
        yield f"{path.name} hashes to {actual}, but tasks_hash is {manifest.get('tasks_hash')}."
    if len(rows) != manifest.get("tasks"):
        yield f"{path.name} has {len(rows)} tasks, but the manifest says {manifest.get('tasks')}."
    for name, field, key in (
        ("sources.jsonl", "source", "source_sha256"),
        ("locations.jsonl", "location", "locations_sha256"),
    ):
        if sha256(read_bytes(path.with_name(name))) != manifest.get(key):
            yield f"{name} does not hash to {key}."
        elif read_rows(path.with_name(name)) != [
            {"task_id": row.get("task_id"), field: row.get(field)} for row in rows
        ]:
            yield f"{name} does not list each task's {field} in task order."
    if manifest.get("selection"):
        yield from _selection_problems(rows, manifest["selection"], path.with_name("selection.jsonl"))


def _selection_problems(rows: list[Row], selection: Row, ledger: Path) -> Iterator[str]:
    if sha256(read_bytes(ledger)) != selection.get("ledger_sha256"):
        yield f"{ledger.name} does not hash to selection.ledger_sha256."
        return
    selected = Counter(row.get("task_id") for row in read_rows(ledger) if row.get("selected"))
    if selected != Counter(row.get("task_id") for row in rows):
        yield f"the selected rows of {ledger.name} are not the tasks."


def _rule_problems(rows: list[Row], manifest: Row) -> Iterator[str]:
    if manifest.get("suite") != SUITE or manifest.get("protocol_version") != 1:
        yield f"the manifest's suite must be {SUITE}, and its protocol_version 1."
    storage = manifest.get("storage")
    if storage and storage.get("kind") != "s3":
        yield "the manifest's storage.kind must be s3."
    if not rows:
        yield "there are no tasks."
    yield from _task_problems(rows, storage)


def _task_problems(rows: list[Row], storage: Row | None) -> Iterator[str]:
    seen: set[tuple[str, str]] = set()
    for number, row in enumerate(rows, start=1):
        try:
            faults = [fault for fault, holds in _rules(row, storage).items() if not holds]
            keys = {
                ("task", row["task_id"]),
                ("image", row["image_sha256"]),
                ("observation", row["source"]["observation_id"]),
            }
            faults += [f"its {what} is repeated" for what, _ in sorted(keys & seen)]
            seen |= keys
        except (KeyError, TypeError, AttributeError) as error:
            faults = [f"a field is missing or of the wrong type ({error})"]
        if faults:
            yield f"task {number} ({row.get('task_id')}): {'; '.join(faults)}."


def _rules(row: Row, storage: Row | None) -> dict[str, bool]:
    digest, location, source = row["image_sha256"], row["location"], row["source"]
    inat, is_example = source["inat"], location["basis"] == _RANGE_EXAMPLE
    photo = re.match(r"(\d+)_(\d+)", PurePosixPath(source["image_path"]).name)
    uri = storage and f"s3://{storage['bucket']}/{storage['image_prefix']}{digest[:2]}/{digest}.jpg"
    truth = [row[f"correct_{rank}{suffix}"] for rank in ("taxon", "genus", "family") for suffix in ("", "_id")]
    observed = [inat[f"{rank}{suffix}"] for rank in ("species", "genus", "family") for suffix in ("", "_id")]
    observation = str(source["observation_id"])
    return {
        "protocol_version is not 1": row["protocol_version"] == 1,
        "image_sha256 is not a SHA-256": bool(re.fullmatch(SHA256_PATTERN, digest)),
        "clue_type is unknown": row["clue_type"] in CLUE_TYPES,
        "task_id does not follow from the clue and the image": row["task_id"]
        == f"{SUITE}:{row['clue_type']}:{digest[:16]}",
        "the prompts are not the protocol's": (row["system_prompt"], row["user_prompt"])
        == (SYSTEM_PROMPT, USER_PROMPT.format(location["country"])),
        "the location is not a country": location["level"] == "country" and bool(location["country"].strip()),
        "the location is of another observation": str(location["observation_id"]) == observation,
        "location.basis is unknown": location["basis"] in LOCATION_BASES,
        "is_observation_location contradicts the basis": location["is_observation_location"] is not is_example,
        "a range example needs an https source_url": not is_example
        or str(location.get("source_url")).startswith("https://"),
        "image_path is of another observation or photo": photo is not None
        and (photo[1], photo[1], int(photo[2])) == (observation, str(inat["observation_id"]), int(inat["photo_index"])),
        "the truth differs from source.inat": truth == observed,
        "image_s3_uri does not follow from the storage block": not uri or row.get("image_s3_uri") == uri,
    }
