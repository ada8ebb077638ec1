"""This module reads BirdCLEF's Kaggle folder: train_metadata.csv, train_audio/ and the eBird taxonomy."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import PurePosixPath

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.suites.dataset import SPECIES, Dataset, Item, attribute_of, credit_line, find_file
from wildlife_assets.tables.reader import Record, read_table
from wildlife_assets.taxonomy.ebird import load_ebird
from wildlife_assets.taxonomy.synonyms import read_synonyms


def read(config: SuiteConfig, workspace: Workspace) -> Dataset:
    attribute_of(config, [SPECIES], "BirdCLEF")
    metadata = find_file(workspace.path(config.dataset.path or ""), ["train_metadata.csv"], "BirdCLEF as downloaded")
    taxonomy = (
        workspace.path(config.dataset.taxonomy)
        if config.dataset.taxonomy
        else find_file(
            metadata.parent, ["eBird_Taxonomy*.csv", "[eE][bB]ird*.csv"], "BirdCLEF, or set `dataset.taxonomy`"
        )
    )
    ebird = load_ebird(taxonomy)
    dataset = Dataset(
        metadata,
        SPECIES,
        "the xeno-canto recordists' identifications, as published in BirdCLEF",
        sampling={"limit": 1000, "per_species": 5, "seed": 2025},
        taxonomy=taxonomy,
        files=[metadata, taxonomy],
        complete=ebird.complete,
    )
    recordings: dict[str, list[Record]] = defaultdict(list)
    problems = []
    for row in read_table(metadata, ["primary_label", "secondary_labels", "filename"]).records:
        if row["primary_label"] not in ebird.species:
            problems.append(f"{row.place}: `{row['primary_label']}` is no species code of {taxonomy.name}.")
        elif not row["filename"]:
            problems.append(f"{row.place}: the filename is empty.")
        else:
            recordings[PurePosixPath(_filename(row)).stem].append(row)
    if problems:
        raise WildlifeError(listing(f"{metadata} has {plural(len(problems), 'bad row')}. Mend or delete:", problems))
    audio = metadata.parent / "train_audio"
    for rows in recordings.values():
        if len({row["primary_label"] for row in rows}) > 1:
            dataset.left_out["listed under two species"] += 1
            continue
        row = min(rows, key=_filename)
        label = ebird.species[row["primary_label"]]
        codes = {code for each in rows for code in re.findall(r"[a-z0-9-]+", each["secondary_labels"])}
        also_heard = frozenset(ebird.species[code].name for code in codes if code in ebird.species)
        dataset.labels[label.name] = label
        name, credit = _filename(row), credit_line(row["author"], row["license"], row["url"])
        dataset.items.append(Item(name, audio / name, row.place, label.name, also_heard=also_heard, credit=credit))
    if config.dataset.synonyms:
        dataset.files.append(workspace.path(config.dataset.synonyms))
        dataset.synonyms = read_synonyms(dataset.files[-1])
    dataset.lineages = {name: taxon for name in dataset.labels if (taxon := ebird.resolve(name))}
    return dataset


def _filename(row: Record) -> str:
    return row["filename"].replace("\\", "/")
