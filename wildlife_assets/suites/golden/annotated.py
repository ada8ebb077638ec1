"""This module reads a golden set for detection, where a recording may hold many species or none."""

from __future__ import annotations

import os
import posixpath
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.annotations import UNIDENTIFIED, Annotation
from wildlife_assets.core.errors import WildlifeError, either, listing
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.annotation_tables import AnnotationTable, NoLabels, timed
from wildlife_assets.formats.recordings import Recordings
from wildlife_assets.media.kinds import AUDIO_SUFFIXES, PHOTO_SUFFIXES
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.rows import SPECIES_COLUMNS, cell, item_of, names_in, slices_in, unified_labels
from wildlife_assets.suites.golden.species_labels import label_of
from wildlife_assets.tables.numbers import number
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.keys import NO_SPECIES, name_key

_UNIDENTIFIED = re.compile(r"(?i).*\?|unk(n|nown)?|unid(entified)?")
_SEVERAL = re.compile(r"""[,;|\[\]"]|(?<=[\[ ,])'|'(?=[\],])""")
_NO_CLASSES = {"path", "start", "end", "group", "sha256", "credit", "licence", "source", "label_source", ""}
_FLAGS = {"0": False, "0.0": False, "0,0": False, "false": False, "1": True, "1.0": True, "1,0": True, "true": True}


def why_not_naming(place: GoldenLocation, table: Table | None) -> str | None:
    """Says what in a set cannot be one species for each recording. `table` is None if there is no manifest to read."""
    if table is None:
        try:
            return "has annotation tables" if any(map(_has_rows, place.annotation_tables())) else None
        except NoLabels:  # they only mark where the calls of a folder's species are
            return None
    if not place.manifest:
        folders = {row["label"] for row in table.records if row["label"].startswith("-") or "," in row["label"]}
        is_of_photos = table.records[0]["path"].lower().endswith(tuple(PHOTO_SUFFIXES))  # "Fox, red" is one species
        return f"has the folder {min(folders)}" if folders and not is_of_photos else None
    if not set(SPECIES_COLUMNS) & set(table.columns):
        return "has a 0/1 column for each species" if _flag_columns(table) else None
    rows = [(row["path"], row["start"], *(cell(row, each) for each in SPECIES_COLUMNS)) for row in table.records]
    if any(path and not any(labels) for path, _, *labels in rows):
        return "has a recording with no species"
    return "has several rows for one recording" if len({row[0] for row in rows}) < len(set(rows)) else None


def read(config: SuiteConfig, place: GoldenLocation, dataset: Dataset) -> Dataset:
    """Fills the dataset with a recording for each file, whose annotations name their species as the suite does."""
    labels: dict[str, Label] = {}
    if tables := _tables(place):
        slices_in(Table((), []), config, place, str(dataset.source))
        dataset.label_source = "the annotation tables, which do not say who made them"
        items = _from_annotation_tables(tables, place, dataset, set(config.dataset.exclude))
    else:
        table = place.table(dataset.left_out)
        items = _from_rows(table, place, dataset, labels, set(map(name_key, config.slices)))
        dataset.slices = slices_in(table, config, place, str(dataset.source))
    if 2 * sum(item.path.suffix.lower() in PHOTO_SUFFIXES for item in items) > len(items):
        dataset.modality = "image"
    remote = place.media.remote_hashes([item.uri for item in items if item.uri and not item.sha256])
    local = place.media.local_hashes([item.path for item in items if not (item.uri or item.sha256)])
    dataset.items = [
        replace(item, sha256=item.sha256 or (remote.get(item.uri, "") if item.uri else local[item.path]))
        for item in _in_suite_names(items, labels, config, place, dataset)
    ]
    return dataset


def _tables(place: GoldenLocation) -> list[AnnotationTable]:
    """Finds the annotation tables. An empty file is one only beside others, as Audacity saves a silent recording's."""
    tables = list(place.annotation_tables())
    return tables if any(map(_has_rows, tables)) else []


def _has_rows(table: AnnotationTable) -> bool:
    return any(table.by_recording.values())


def _from_annotation_tables(
    tables: list[AnnotationTable], place: GoldenLocation, dataset: Dataset, excluded: set[str]
) -> list[Item]:
    sounds = [name for name in place.files() if posixpath.splitext(name)[1].lower() in AUDIO_SUFFIXES]
    if not sounds and not place.remote:  # the tables' folder beside that of the audio
        beside = (path for path in Path(place.folder).parent.glob("*/*") if path.suffix.lower() in AUDIO_SUFFIXES)
        sounds = sorted(os.path.relpath(path, place.folder) for path in beside if not path.name.startswith("."))
    recordings, problems = Recordings(sounds), []
    found: dict[str, list[Annotation]] = {}
    for table in tables:
        own_name = table.place.removeprefix(place.beside(""))
        for given, listed in table.by_recording.items():
            fits = (
                (recordings.matches(given) or recordings.starting_with(given))
                if given
                else recordings.paired_with(own_name)
            )
            matches = [match.path for match in fits]
            if len(matches) == 1:
                found.setdefault(matches[0], []).extend(listed)
            elif matches:
                problems.append(f"{table.place} may be of {either(matches)}. Rename the files so that one fits.")
            elif listed:
                which = given or "of its name"
                problems.append(
                    f"{table.place} has no recording {which}. Add or rename it, or take its annotations out."
                )
        dataset.grid_s = dataset.grid_s or table.grid_s
        dataset.files += [] if place.remote else [Path(table.place)]
    bare = [name for name in sounds if name not in found and name not in excluded]
    if bare and place.manifest:
        dataset.left_out["recordings that the table does not name"] += len(bare)
    elif bare:
        problems += [
            f"{name} has no annotations. If it holds no species, give it an empty table; else move it." for name in bare
        ]
    if problems:
        raise WildlifeError(
            listing(f"The recordings and the annotation tables of {dataset.source} do not pair up:", problems)
        )
    row_of = {name: Record(str(dataset.source), {"path": name}) for name in found}
    return [replace(item_of(row_of[name], "", place), annotations=tuple(found[name])) for name in sorted(found)]


def _flag_columns(table: Table) -> dict[str, str]:
    """Returns the heading of each column that holds only 0 and 1."""
    columns = {name: heading for name, heading in zip(table.columns, table.headings) if name not in _NO_CLASSES}
    return {
        name: heading for name, heading in columns.items() if any(row[name].lower() in _FLAGS for row in table.records)
    }


def _from_rows(
    table: Table, place: GoldenLocation, dataset: Dataset, labels: dict[str, Label], sliced: set[str]
) -> list[Item]:
    """Reads a manifest, OpenSoundscape's 0/1 table or the species' folders. `labels` gets each name's other names."""
    by_name = bool(set(SPECIES_COLUMNS) & set(table.columns))
    flags = (
        {} if by_name else {name: text for name, text in _flag_columns(table).items() if name_key(text) not in sliced}
    )
    if not (by_name or flags) or not table.records:
        raise WildlifeError(f"{dataset.source} gives no species. Add rows with a path and a label.")
    if "start" in table.columns and "end" not in table.columns:
        raise WildlifeError(f"{dataset.source} has a column start but none named end. Add each call's end, in seconds.")
    items: dict[str, Item] = {}
    found: dict[str, list[Annotation]] = defaultdict(list)
    # A recording has many rows, so whatever repeats is worked out once.
    ids: dict[tuple[str, str, str], str] = {}
    split, band = cache(_split), ("low_hz", "high_hz") if "low_hz" in table.columns else ()
    for row, label in zip(table.records, names_in(table, str(dataset.source))):
        names = split(label.name) if by_name else [name for column, name in flags.items() if _flag(row, column)]
        if names == [label.name]:
            labels[label.name] = label
        absent = [] if place.manifest else [name for name in names if name.startswith("-")]
        if (key := (row["path"], row["group"], row["secondary_labels"])) not in ids:
            if not row["path"]:
                raise WildlifeError(f"{row.place}: the path is empty. Fill it in or delete the row.")
            item = item_of(row, "", place)
            first, ids[key] = items.get(item.id, item), item.id
            also_heard = first.also_heard | set(_split(cell(row, "secondary_labels")))
            not_heard = frozenset(name[1:] for name in absent if absent == names)
            items[item.id] = replace(first, also_heard=also_heard, not_heard=not_heard, group=first.group or item.group)
        span = (number(row, "start"), number(row, "end")) if cell(row, "start") or cell(row, "end") else None
        for name in [name for name in names if name not in absent] or [""]:
            found[ids[key]].append(timed(row, name, *span, band) if span else Annotation(name, place=row.place))
    if flags and "start" in table.columns:
        lengths = Counter(round(number(row, "end") - number(row, "start"), 3) for row in table.records)
        dataset.grid_s = lengths.most_common(1)[0][0]
    dataset.label_source = (
        ", ".join(sorted({row["label_source"] for row in table.records} - {""})) or dataset.label_source
    )
    return [replace(item, annotations=tuple(found[id])) for id, item in items.items()]


def _flag(row: Record, column: str) -> bool:
    if row[column].lower() not in _FLAGS:
        raise WildlifeError(f"{row.place}: `{row[column]}` under {column} is neither 0 nor 1. Write one of those.")
    return _FLAGS[row[column].lower()]


def _split(text: str) -> list[str]:
    return [name for part in _SEVERAL.split(text) if (name := part.strip())]


def _in_suite_names(
    items: list[Item], labels: dict[str, Label], config: SuiteConfig, place: GoldenLocation, dataset: Dataset
) -> list[Item]:
    """Gives each species one name, by the code table and the synonyms."""
    places = {each.label: each.place for item in reversed(items) for each in reversed(item.annotations or ())}
    given = {*places, *(name for item in items for name in item.also_heard | item.not_heard)}
    special = {name: UNIDENTIFIED for name in given if _UNIDENTIFIED.fullmatch(name)}
    special.update({name: "" for name in given - special.keys() if name_key(name) in NO_SPECIES})
    names = sorted(given - special.keys())
    spelled = [labels.get(name) or label_of(name, "", "", "") for name in names]
    unified = dict(zip(names, unified_labels(spelled, config, place, dataset)))
    ignored = set(map(name_key, config.ignore))
    unknown = [
        f"{places[name]}: {name}"
        for name, label in zip(names, spelled)
        if config.dataset.taxonomy
        and name in places
        and name_key(name) not in ignored
        and _is_code(label)
        and not dataset.complete(label)
    ]
    if unknown:
        heading = (
            f"{config.dataset.taxonomy} lacks these codes. Add them to it, mend them, or list them under `ignore`:"
        )
        raise WildlifeError(listing(heading, unknown))
    today = {**special, **{name: label.name for name, label in unified.items()}}
    dataset.labels = {label.name: label for label in unified.values()}
    return [
        replace(
            item,
            label=", ".join(sorted({today[each.label] for each in item.annotations or ()} - {""})) or "nocall",
            annotations=tuple(
                each if (name := today[each.label]) == each.label else each._replace(label=name)
                for each in item.annotations or ()
            ),
            also_heard=frozenset(map(today.__getitem__, item.also_heard)),
            not_heard=frozenset(map(today.__getitem__, item.not_heard)),
        )
        for item in items
    ]


def _is_code(label: Label) -> bool:
    return not label.scientific and " " not in label.name
