"""Reads BirdCLEF's Kaggle folder: the table of training clips, train_audio/ and the taxonomy."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.manifests import BIRDCLEF_CLIPS
from wildlife_assets.suites.dataset import SPECIES, Dataset, Item, attribute_of, credit_line, find_file
from wildlife_assets.tables.reader import Record, read_table
from wildlife_assets.taxonomy.codes import load_names
from wildlife_assets.taxonomy.ebird import EBird
from wildlife_assets.taxonomy.synonyms import read_synonyms

_TABLES = ("train_metadata.csv", "train.csv")
_TAXONOMIES = ("eBird_Taxonomy*.csv", "[eE][bB]ird*.csv", "taxonomy.csv")
"""The last of each is the name since 2025, when frogs, insects and mammals joined the birds."""


def read(config: SuiteConfig, workspace: Workspace) -> Dataset:
    attribute_of(config, [SPECIES], "BirdCLEF")
    metadata = find_file(workspace.path(config.dataset.path or ""), _TABLES, "BirdCLEF as downloaded")
    taxonomy = (
        workspace.path(config.dataset.taxonomy)
        if config.dataset.taxonomy
        else find_file(metadata.parent, _TAXONOMIES, "BirdCLEF, or set `dataset.taxonomy`")
    )
    names, rows = load_names(taxonomy), read_table(metadata, BIRDCLEF_CLIPS.needs).records
    dataset = Dataset(
        metadata,
        SPECIES,
        f"the {'xeno-canto ' * isinstance(names, EBird)}recordists' identifications, as published in BirdCLEF",
        sampling={"limit": 1000, "per_species": 5, "seed": 2025},
        files=[metadata, taxonomy],
        inputs=[InputRead(metadata.name, BIRDCLEF_CLIPS.name, len(rows), "row"), names.account],
        complete=names.complete,
    )
    for listed in _by_recording(rows, names.species, metadata, taxonomy):
        _add(dataset, listed, names.species, metadata.parent / "train_audio")
    if config.dataset.synonyms:
        dataset.files.append(workspace.path(config.dataset.synonyms))
        dataset.synonyms = read_synonyms(dataset.files[-1])
    if isinstance(names, EBird):
        found = {name: names.resolve(name) for name in dataset.labels}
        dataset.taxonomy, dataset.lineages = taxonomy, {name: taxon for name, taxon in found.items() if taxon}
    return dataset


def _by_recording(
    rows: Sequence[Record], species: Mapping[str, Label], metadata: Path, taxonomy: Path
) -> list[list[Record]]:
    recordings: dict[str, list[Record]] = defaultdict(list)
    problems = []
    for row in rows:
        if row["primary_label"] not in species:
            problems.append(f"{row.place}: `{row['primary_label']}` is no species code of {taxonomy.name}.")
        elif not row["filename"]:
            problems.append(f"{row.place}: the filename is empty.")
        else:
            recordings[PurePosixPath(_filename(row)).stem].append(row)
    if problems:
        raise WildlifeError(listing(f"{metadata} has {plural(len(problems), 'bad row')}. Mend or delete:", problems))
    return list(recordings.values())


def _add(dataset: Dataset, rows: Sequence[Record], species: Mapping[str, Label], audio: Path) -> None:
    """Adds one recording, which may be listed several times."""
    if len({row["primary_label"] for row in rows}) > 1:
        dataset.left_out["listed under two species"] += 1
        return
    row = min(rows, key=_filename)
    label = species[row["primary_label"]]
    codes = {code for each in rows for code in re.findall(r"[a-z0-9-]+", each["secondary_labels"])}
    also_heard = frozenset(species[code].name for code in codes if code in species)
    dataset.labels[label.name] = label
    name, credit = _filename(row), credit_line(row["author"], row["license"], row["url"])
    dataset.items.append(Item(name, audio / name, row.place, label.name, also_heard=also_heard, credit=credit))


def _filename(row: Record) -> str:
    return row["filename"].replace("\\", "/")
