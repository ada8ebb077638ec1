"""This module reads a user's own recordings or photos, from a manifest or from a folder for each species."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

from wildlife_assets.config.defaults import ACCEPTED_FILE
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import NeedsDetection, WildlifeError, listing, plural
from wildlife_assets.core.hashing import SHA256_PATTERN
from wildlife_assets.core.labels import Label
from wildlife_assets.core.progress import log
from wildlife_assets.media.kinds import PHOTO_SUFFIXES
from wildlife_assets.suites import coughs
from wildlife_assets.suites.dataset import SPECIES, Dataset, Item, attribute_of
from wildlife_assets.suites.golden import annotated
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.rows import SPECIES_COLUMNS, cell, item_of, names_in, slices_in, unified_labels
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.classes import class_meant
from wildlife_assets.taxonomy.ebird import load_ebird
from wildlife_assets.taxonomy.keys import name_key

_TO_DETECT = (
    "To judge every detection at a cut-off, set `task: detection` in a suite, "
    "or give `orpheus-model-eval` `--task detection`."
)


def read(config: SuiteConfig, workspace: Workspace, *, by_segment: bool) -> Dataset:
    place = GoldenLocation(config.dataset.path or "", workspace)
    name, left_out = place.manifest or place.folder, Counter[str]()
    unstated = "the manifest, which does not say who gave them" if place.manifest else "the names of the folders"
    files = (
        [] if place.remote else [Path(name), *(Path(place.beside(each)) for each in ("synonyms.csv", ACCEPTED_FILE))]
    )
    if by_segment:
        return annotated.read(config, place, Dataset(name, SPECIES, unstated, files=files))
    _refuse_if_for_detection(config, place, None)
    table = place.table(left_out)
    if not table.records:
        raise WildlifeError(f"{name} lists no files. Add a row for each, with its path and its label.")
    try:
        attribute = attribute_of(config, _offered(table, config), name)
        sources = ", ".join(sorted({row["label_source"] for row in table.records} - {""}))
        dataset = (coughs.dataset if attribute in coughs.CLASSES else Dataset)(name, attribute, sources or unstated)
        dataset.left_out, dataset.files = left_out, files
        _fill(dataset, table, config, place)
        dataset.slices = slices_in(table, config, place, name)
    except WildlifeError as error:
        _refuse_if_for_detection(config, place, table, f" {error}")
        raise
    _refuse_if_for_detection(config, place, table)
    unused = "start" in table.columns or any(
        name_key(label) in ("nocall", "noise", "empty", "blank") for label in dataset.labels
    )
    if unused and config.task == "naming":
        log.warning("%s has times or a class for no species, which `naming` does not use as such. %s", name, _TO_DETECT)
    return dataset


def _refuse_if_for_detection(config: SuiteConfig, place: GoldenLocation, table: Table | None, said: str = "") -> None:
    if config.attribute == SPECIES and (why := annotated.why_not_naming(place, table)):
        name = place.manifest or place.folder
        raise NeedsDetection(f"{name} {why}, which `task: {config.task}` cannot express. {_TO_DETECT}{said}") from None


def _fill(dataset: Dataset, table: Table, config: SuiteConfig, place: GoldenLocation) -> None:
    attribute = dataset.attribute
    if attribute in coughs.CLASSES:
        labels = [_cough(row, attribute) for row in table.records]
    else:
        labels = unified_labels(names_in(table, str(dataset.source)), config, place, dataset)
    _add_items(dataset, [item_of(row, label.name, place) for row, label in zip(table.records, labels)], config, place)
    used = {item.label for item in dataset.items}
    dataset.labels = {label.name: label for label in labels if label.name in used}
    if attribute == "worrying" or (attribute == "type" and dataset.labels.keys() <= {"dry", "wet"}):
        dataset.labels = coughs.labels(attribute)
    elif dataset.taxonomy:
        ebird = load_ebird(dataset.taxonomy)
        found = {name: ebird.resolve(name) or ebird.resolve(label.common) for name, label in dataset.labels.items()}
        dataset.lineages = {name: taxon for name, taxon in found.items() if taxon}


def _add_items(dataset: Dataset, items: list[Item], config: SuiteConfig, place: GoldenLocation) -> None:
    problems: list[str] = []
    by_id: dict[str, Item] = {}
    for item in items:
        if problem := _problem(item, dataset.attribute, by_id.get(item.id)):
            problems.append(f"{item.place}: {problem}")
        elif dataset.attribute in coughs.CLASSES and item.label == "unknown":
            dataset.left_out["label is unknown"] += 1
        else:
            dataset.items.append(item)
        by_id.setdefault(item.id, item)
    excluded = set(config.dataset.exclude)
    hashes = place.media.remote_hashes([i.uri for i in dataset.items if i.uri and not (i.sha256 or i.id in excluded)])
    dataset.items = [replace(item, sha256=hashes[item.uri]) if item.uri in hashes else item for item in dataset.items]
    photos = [item.path.suffix.lower() in PHOTO_SUFFIXES for item in dataset.items]
    dataset.modality = "image" if sum(photos) * 2 > len(photos) else "audio"
    files = {item: item.media() for item in dataset.items if item.id not in excluded}
    by_content: dict[str, Item] = {}
    clashes = {}
    for item, media in files.items():
        if (first := by_content.setdefault(media.sha256 or item.id, item)).label != item.label:
            clashes[item] = first
    # Empty files and pointers are alike too, and the media check has the right words for those.
    problems += [
        f"{item.place}: {item.id} is labelled {item.label}, but it is the same file as {first.id}, which is "
        f"labelled {first.label}. Mend a label or delete a row."
        for item, first in clashes.items()
        if item.uri or not place.media.problems([files[item]], dataset.modality)
    ]
    if problems:
        problems += place.media.problems([media for media in files.values() if not media.remote], dataset.modality)
        raise WildlifeError(listing(f"{dataset.source} has {plural(len(problems), 'bad row')}:", problems))


def _offered(table: Table, config: SuiteConfig) -> list[str]:
    offered = [name for name in coughs.CLASSES if name in table.columns]
    if "label" in table.columns and config.attribute and config.attribute in coughs.CLASSES:
        offered.append(config.attribute)
    return ([SPECIES] if set(SPECIES_COLUMNS) & set(table.columns) else []) + offered


def _cough(row: Record, attribute: str) -> Label:
    return Label(class_meant(cell(row, attribute if attribute in row.cells else "label"), attribute))


def _problem(item: Item, attribute: str, earlier: Item | None) -> str | None:
    if not item.id:
        return "the path is empty. Fill it in or delete the row."
    if not name_key(item.label):
        return f"{item.id} has no {attribute} label. Fill it in or delete the row."
    if attribute == "worrying" and item.label not in ("yes", "no", "unknown"):
        return f"{item.id} has `{item.label}` for worrying. Write yes or no."
    if item.sha256 and not re.fullmatch(SHA256_PATTERN, item.sha256):
        return f"the sha256 of {item.id} is not 64 hexadecimal digits. Mend it or leave it empty."
    if earlier:
        labels = f" as {earlier.label}, and here as {item.label}" if earlier.label != item.label else ""
        return f"{item.id} is already listed in {earlier.place.rpartition(', ')[2]}{labels}. Delete one of the rows."
    return None
