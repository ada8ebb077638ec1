"""A user's own manifest of recordings or photos."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.core.hashing import SHA256_PATTERN
from wildlife_assets.core.records import Label
from wildlife_assets.core.suite_config import SuiteConfig
from wildlife_assets.core.table import Record, Table, read_table
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.media import photo
from wildlife_assets.media.store import MediaStore
from wildlife_assets.suites import coughs
from wildlife_assets.suites.dataset import SPECIES, Dataset, Item, attribute_of, credit_line, find_file
from wildlife_assets.taxonomy.classes import class_meant
from wildlife_assets.taxonomy.ebird import load_ebird
from wildlife_assets.taxonomy.names import name_key, parse_label

_ALIASES = {
    "path": ["audio_path", "image_path", "file_path", "filepath", "filename", "file_name", "file", "audio", "image"],
    "label": ["true_label", "species", "true_species"],
    "scientific_name": ["scientificname"],
    "common_name": ["commonname"],
    "credit": ["author", "recordist", "photographer", "attribution"],
    "licence": ["license"],
    "sha256": ["sha_256"],
    "type": ["cough_type"],
    "person": ["person_id", "subject", "subject_id", "participant"],
}
_SPECIES_COLUMNS = ("scientific_name", "label", "common_name", "species_code")
_NO_VALUE = {"na", "n/a", "#n/a", "nan", "null", "-"}


def find_manifest(path: Path) -> Path:
    return find_file(path, ["manifest.csv", "manifest.tsv"], "your manifest.csv")


def read(config: SuiteConfig, workspace: Workspace) -> Dataset:
    manifest = find_manifest(workspace.path(config.dataset.path or ""))
    table = read_table(manifest, ["path"], _ALIASES)
    if not table.records:
        raise WildlifeError(f"{manifest} lists no files. Add a row for each, with its path and its label.")
    attribute = attribute_of(config, _offered(table, config), str(manifest))
    sources = sorted({row["label_source"] for row in table.records} - {""})
    dataset = Dataset(manifest, attribute, ", ".join(sources) or "the manifest, which does not say who gave them")
    labels = _species(table.records) if attribute == SPECIES else [_cough(row, attribute) for row in table.records]
    problems: list[str] = []
    first_place: dict[str, str] = {}
    for row, label in zip(table.records, labels):
        item = _item(row, label, manifest.parent)
        if problem := _problem(item, attribute, first_place.get(item.id)):
            problems.append(f"{row.place}: {problem}")
        elif attribute != SPECIES and label.name == "unknown":
            dataset.left_out["label is unknown"] += 1
        else:
            dataset.labels[label.name] = label
            dataset.items.append(item)
        first_place.setdefault(item.id, row.place.rpartition(", ")[2])
    photos = [item.path.suffix.lower() in photo.SUFFIXES for item in dataset.items]
    dataset.modality = "image" if sum(photos) * 2 > len(photos) else "audio"
    if problems:
        files = [item.media() for item in dataset.items]
        problems += MediaStore(workspace.cache / "media").problems(files, dataset.modality)
        raise WildlifeError(listing(f"{manifest} has {plural(len(problems), 'bad row')}:", problems))
    if attribute != SPECIES:
        dataset.sampling = dict(coughs.SAMPLING)
        if attribute == "worrying" or (attribute == "type" and dataset.labels.keys() <= {"dry", "wet"}):
            dataset.labels = coughs.labels(attribute)
    elif config.dataset.taxonomy:
        dataset.taxonomy = workspace.path(config.dataset.taxonomy)
        ebird = load_ebird(dataset.taxonomy)
        found = {name: ebird.resolve(name) or ebird.resolve(label.common) for name, label in dataset.labels.items()}
        dataset.lineages = {name: taxon for name, taxon in found.items() if taxon}
    return dataset


def _offered(table: Table, config: SuiteConfig) -> list[str]:
    offered = [name for name in coughs.CLASSES if name in table.columns]
    if "label" in table.columns and (wanted := config.label or config.task) in coughs.CLASSES:
        offered.append(wanted)
    return ([SPECIES] if set(_SPECIES_COLUMNS) & set(table.columns) else []) + offered


def _cell(row: Record, column: str) -> str:
    return "" if row[column].casefold() in _NO_VALUE else " ".join(row[column].split())


def _cough(row: Record, attribute: str) -> Label:
    return Label(class_meant(_cell(row, attribute if attribute in row.cells else "label"), attribute))


def _species(rows: list[Record]) -> list[Label]:
    """Each row's label. Rows that spell one species in different ways get the commonest spelling."""
    labels = []
    for row in rows:
        given = parse_label(_cell(row, "label"))
        scientific, code = _cell(row, "scientific_name") or given.scientific, _cell(row, "species_code")
        common = _cell(row, "common_name") or given.common or (given.name if scientific else "")
        labels.append(Label(scientific or given.name or common or code, scientific, common, code))
    by_common = {name_key(label.common): label for label in labels if label.scientific and label.common}
    labels = [label if label.scientific else by_common.get(name_key(label.name), label) for label in labels]
    spellings: dict[str, Counter[Label]] = defaultdict(Counter)
    for label in labels:
        spellings[name_key(label.name)][label] += 1
    usual = {key: _usual(seen) for key, seen in spellings.items()}
    return [usual[name_key(label.name)] for label in labels]


def _usual(seen: Counter[Label]) -> Label:
    ranked = sorted(seen, key=lambda label: (-seen[label], label.name, label.common, label.code))
    return replace(ranked[0], common=next((label.common for label in ranked if label.common), ""))


def _item(row: Record, label: Label, folder: Path) -> Item:
    given = row["path"].replace("\\", "/")
    path = folder / Path(given).expanduser()
    # The id is the same wherever the dataset lies, so a committed baseline holds on every machine.
    name = path.relative_to(folder).as_posix() if path.is_relative_to(folder) else given
    return Item(
        id=posixpath.normpath(name) if given else "",
        path=path,
        place=row.place,
        label=label.name,
        sha256=_cell(row, "sha256").lower(),
        person=_cell(row, "person"),
        country=_cell(row, "country"),
        group=_cell(row, "group"),
        credit=credit_line(*(_cell(row, column) for column in ("credit", "licence", "source"))),
    )


def _problem(item: Item, attribute: str, earlier_row: str | None) -> str | None:
    if not item.id:
        return "the path is empty. Fill it in or delete the row."
    if not name_key(item.label):
        return f"{item.id} has no {attribute} label. Fill it in or delete the row."
    if attribute == "worrying" and item.label not in ("yes", "no", "unknown"):
        return f"{item.id} has `{item.label}` for worrying. Write yes or no."
    if item.sha256 and not re.match(SHA256_PATTERN, item.sha256):
        return f"the sha256 of {item.id} is not 64 hexadecimal digits. Mend it or leave it empty."
    if earlier_row:
        return f"{item.id} is already listed in {earlier_row}. Delete one of the rows."
    return None
