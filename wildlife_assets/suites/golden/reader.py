"""This module reads a user's own recordings or photos, from a manifest or from a folder for each species."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.core.hashing import SHA256_PATTERN
from wildlife_assets.core.records import Label
from wildlife_assets.media import s3
from wildlife_assets.media.kinds import PHOTO_SUFFIXES
from wildlife_assets.suites import coughs
from wildlife_assets.suites.dataset import SPECIES, Dataset, Item, attribute_of, credit_line
from wildlife_assets.suites.golden import species_labels
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.classes import class_meant
from wildlife_assets.taxonomy.ebird import load_ebird
from wildlife_assets.taxonomy.keys import name_key
from wildlife_assets.taxonomy.synonyms import read_synonyms

_EXACT_COLUMNS = ("scientific_name", "common_name", "species_code")
_SPECIES_COLUMNS = ("species", "label", *_EXACT_COLUMNS)
_NO_VALUE = {"na", "n/a", "#n/a", "nan", "null", "-", "#ref!", "#name?", "#value!"}


def read(config: SuiteConfig, workspace: Workspace) -> Dataset:
    place = GoldenLocation(config.dataset.path or "", workspace)
    name, left_out = place.manifest or place.folder, Counter[str]()
    table = place.table(left_out)
    if not table.records:
        raise WildlifeError(f"{name} lists no files. Add a row for each, with its path and its label.")
    attribute = attribute_of(config, _offered(table, config), name)
    sources = ", ".join(sorted({row["label_source"] for row in table.records} - {""}))
    unstated = "the manifest, which does not say who gave them" if place.manifest else "the names of the folders"
    is_cough = attribute in coughs.CLASSES
    dataset = (coughs.dataset if is_cough else Dataset)(name, attribute, sources or unstated)
    dataset.left_out = left_out
    dataset.files = [] if place.remote else [Path(name), Path(place.beside("synonyms.csv"))]
    labels = [_cough(row, attribute) for row in table.records] if is_cough else _species(table, config, place, dataset)
    _add_items(dataset, [_item(row, label, place) for row, label in zip(table.records, labels)], config, place)
    used = {item.label for item in dataset.items}
    dataset.labels = {label.name: label for label in labels if label.name in used}
    if attribute == "worrying" or (attribute == "type" and dataset.labels.keys() <= {"dry", "wet"}):
        dataset.labels = coughs.labels(attribute)
    elif dataset.taxonomy:
        ebird = load_ebird(dataset.taxonomy)
        found = {name: ebird.resolve(name) or ebird.resolve(label.common) for name, label in dataset.labels.items()}
        dataset.lineages = {name: taxon for name, taxon in found.items() if taxon}
    return dataset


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
    return ([SPECIES] if set(_SPECIES_COLUMNS) & set(table.columns) else []) + offered


def _cell(row: Record, column: str) -> str:
    return "" if row[column].casefold() in _NO_VALUE else " ".join(row[column].split())


def _cough(row: Record, attribute: str) -> Label:
    return Label(class_meant(_cell(row, attribute if attribute in row.cells else "label"), attribute))


def _species(table: Table, config: SuiteConfig, place: GoldenLocation, dataset: Dataset) -> list[Label]:
    if config.dataset.taxonomy:
        dataset.taxonomy = place.local(config.dataset.taxonomy)
    if synonyms := config.dataset.synonyms or place.find("synonyms"):
        dataset.synonyms = read_synonyms(place.local(synonyms), synonyms)
    dataset.files += [place.local(each) for each in (config.dataset.taxonomy, synonyms) if each and not s3.is_uri(each)]
    columns = (_name_column(table, str(dataset.source)), *_EXACT_COLUMNS)
    labels = [species_labels.label_of(*(_cell(row, column) for column in columns)) for row in table.records]
    return species_labels.unify(labels, load_ebird(dataset.taxonomy) if dataset.taxonomy else None, dataset.synonyms)


def _name_column(table: Table, name: str) -> str:
    """Picks `species`, else `label`, unless that holds a class's number or a kind of call beside a column of names."""
    column = "species" if any(_cell(row, "species") for row in table.records) else "label"
    spans: dict[str, set[str]] = defaultdict(set)
    for row in table.records:
        if exact := next(filter(None, (_cell(row, each) for each in _EXACT_COLUMNS)), ""):
            spans[_cell(row, column)].add(name_key(exact))
    shared = sorted(given for given, names in spans.items() if given and len(names) > 1)
    if shared and " " in shared[0] and "scientific_name" not in table.columns:
        raise WildlifeError(
            f"{name}: rows whose {column} is {shared[0]} have different common names or codes. If they are one "
            f"species, give them one; if not, delete the column `{column}`."
        )
    return "" if shared or any(given.isdecimal() for given in spans) else column


def _item(row: Record, label: Label, place: GoldenLocation) -> Item:
    id, source = place.locate(row["path"]) if row["path"] else ("", "")
    return Item(
        id=id,
        path=Path(source),
        uri=source if s3.is_uri(source) else "",
        place=row.place,
        label=label.name,
        sha256=_cell(row, "sha256").lower(),
        person=_cell(row, "person"),
        country=_cell(row, "country"),
        group=_cell(row, "group"),
        credit=credit_line(*(_cell(row, column) for column in ("credit", "licence", "source"))),
    )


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
