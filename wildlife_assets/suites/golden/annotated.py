"""Reads a golden set's labels for detection, where a recording may hold many species or none."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.annotations import UNIDENTIFIED, Annotation
from wildlife_assets.core.errors import WildlifeError, listing, some
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.annotation_tables import timed
from wildlife_assets.formats.manifests import FLAGS, PLAIN_EXAMPLE, SPECIES_COLUMNS, Manifest, flag_columns
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.rows import cell, item_of, names_in, unified_labels
from wildlife_assets.suites.golden.species_labels import label_of, split_names
from wildlife_assets.tables.numbers import number
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.keys import NO_SPECIES, name_key

_UNIDENTIFIED = re.compile(r"(?i).*\?|unk(n|nown)?|unid(entified)?")
_NAME = re.compile(r"[^\W\d_][\w'’. -]{2,}")
"""What a species' name or code looks like."""


def listed_items(
    manifest: Manifest, config: SuiteConfig, place: GoldenLocation, dataset: Dataset, *, from_folders: bool
) -> tuple[list[Item], dict[str, Label]]:
    """Makes an item of each file that a manifest lists. It also returns the other names that the rows give a name."""
    table, source = manifest.table, str(dataset.source)
    flags = {} if manifest.names_species else _species_flags(table, config)
    _refuse_if_incomplete(table, bool(manifest.names_species or flags), source)
    labels, split = names_in(table, source), cache(split_names)
    if flags:
        names = [[name for column, name in flags.items() if _flag(row, column)] for row in table.records]
        dataset.grid_s = _grid(table)
    else:
        names = [split(label.name) for label in labels]
    items = _items(table, names, place, from_folders)
    return items, {label.name: label for label in labels if split(label.name) == [label.name]}


def usual_length(spans: Iterable[tuple[float, float]]) -> float | None:
    lengths = Counter(round(end - start, 3) for start, end in spans)
    return lengths.most_common(1)[0][0] if lengths else None


def _grid(table: Table) -> float | None:
    return usual_length((number(row, "start"), number(row, "end")) for row in table.records if "start" in table.columns)


def _species_flags(table: Table, config: SuiteConfig) -> dict[str, str]:
    sliced = set(map(name_key, config.slices))
    return {column: heading for column, heading in flag_columns(table).items() if name_key(heading) not in sliced}


def _refuse_if_incomplete(table: Table, has_species: bool, source: str) -> None:
    if not (has_species and table.records):
        raise WildlifeError(
            f"{source} gives no species. Add rows with a path and a label. "
            f"Its columns are: {some(table.headings or table.columns, 20)}. {PLAIN_EXAMPLE}"
        )
    if "start" in table.columns and "end" not in table.columns:
        raise WildlifeError(f"{source} has a column start but none named end. Add each call's end, in seconds.")


def _flag(row: Record, column: str) -> bool:
    if row[column].lower() not in FLAGS:
        raise WildlifeError(f"{row.place}: `{row[column]}` under {column} is neither 0 nor 1. Write one of those.")
    return FLAGS[row[column].lower()]


def _items(table: Table, names: Sequence[list[str]], place: GoldenLocation, from_folders: bool) -> list[Item]:
    """Gathers the rows of each file. `names` has each row's species."""
    items: dict[str, Item] = {}
    ids: dict[tuple[str, str, str], str] = {}  # a recording has many rows, so whatever repeats is worked out once
    found: dict[str, list[Annotation]] = defaultdict(list)
    band = ("low_hz", "high_hz") if "low_hz" in table.columns else ()
    for row, given in zip(table.records, names):
        heard, not_heard = _heard_and_not(given) if from_folders else (given, frozenset())
        key = (row["path"], row["group"], row["secondary_labels"])
        if key not in ids:
            item = _with_row(items, row, place)
            items[item.id], ids[key] = (
                item if not_heard == item.not_heard else replace(item, not_heard=not_heard),
                item.id,
            )
        found[ids[key]] += _annotations(row, heard, band)
    return [replace(item, annotations=tuple(found[id])) for id, item in items.items()]


def _heard_and_not(names: list[str]) -> tuple[list[str], frozenset[str]]:
    """Reads BirdNET's folder `-A` as holding no A. Beside a species that is there, all others are absent anyway."""
    heard = [name for name in names if not name.startswith("-")]
    return heard, frozenset() if heard else frozenset(name[1:] for name in names)


def _with_row(items: Mapping[str, Item], row: Record, place: GoldenLocation) -> Item:
    """Returns a row's item, with what earlier rows said of the same file."""
    item = item_of(row, "", place)
    first = items.get(item.id, item)
    if first is item and not row["secondary_labels"]:
        return item
    also_heard = first.also_heard | set(split_names(cell(row, "secondary_labels")))
    return replace(first, also_heard=also_heard, group=first.group or item.group)


def _annotations(row: Record, names: list[str], band: Sequence[str]) -> list[Annotation]:
    if not (row["start"][:1].isdecimal() or cell(row, "start") or cell(row, "end")):
        return [Annotation(name, place=row.place) for name in names or [""]]
    start, end = number(row, "start"), number(row, "end")
    return [timed(row, name, start, end, band) for name in names or [""]]


def why_not_naming(manifest: Manifest) -> str | None:
    """Says what in a manifest cannot be one species for each recording."""
    table = manifest.table
    if not manifest.names_species:
        return "has a 0/1 column for each species" if flag_columns(table) else None
    rows = [(row["path"], row["start"], *(cell(row, each) for each in SPECIES_COLUMNS)) for row in table.records]
    if any(path and set(labels) <= {"", UNIDENTIFIED} for path, _, *labels in rows):
        return "has a recording with no species"
    return "has several rows for one recording" if len({row[0] for row in rows}) < len(set(rows)) else None


def why_folders_are_not_naming(names: Collection[str], of_photos: bool) -> str | None:
    folders = [name for name in names if name.startswith("-") or "," in name]
    return f"has the folder {min(folders)}" if folders and not of_photos else None  # "Fox, red" is one species


def label_of_several(names: Collection[str]) -> str | None:
    """Finds a label that lists several species. With a comma it may be one name, unless a part is another label."""
    keys = set(map(name_key, names))
    for name in sorted(names):
        parts = split_names(name)
        is_a_list = re.search(r"[;|\[]", name) and all(map(_NAME.fullmatch, parts))
        if len(parts) > 1 and (is_a_list or not keys.isdisjoint(map(name_key, parts))):
            return name
    return None


def in_suite_names(
    items: list[Item], labels: Mapping[str, Label], config: SuiteConfig, place: GoldenLocation, dataset: Dataset
) -> list[Item]:
    """Gives each species one name, by the code table and the synonyms. `labels` has what else is known of a name."""
    places = {each.label: each.place for item in reversed(items) for each in reversed(item.marks)}
    given = {*places, *(name for item in items for name in item.also_heard | item.not_heard)}
    today = _no_species(given)
    spelled = {name: labels.get(name) or label_of(name, "", "", "") for name in sorted(given - today.keys())}
    unified = unified_labels(list(spelled.values()), config, place, dataset)
    _refuse_unknown_codes(spelled, places, config, dataset)
    today.update(zip(spelled, (label.name for label in unified)))
    dataset.labels = {label.name: label for label in unified}
    return [_renamed(item, today) for item in items]


def _no_species(names: Collection[str]) -> dict[str, str]:
    """Maps each label that stands for no species to the empty one, and each unidentified call to `UNIDENTIFIED`."""
    empty = {name: "" for name in names if name_key(name) in NO_SPECIES}
    return {**empty, **{name: UNIDENTIFIED for name in names if _UNIDENTIFIED.fullmatch(name)}}


def _refuse_unknown_codes(
    spelled: Mapping[str, Label], places: Mapping[str, str], config: SuiteConfig, dataset: Dataset
) -> None:
    ignored = set(map(name_key, config.ignore))
    codes = [name for name, label in spelled.items() if not label.scientific and " " not in label.name]
    unknown = [
        f"{places[name]}: {name}"
        for name in codes
        if name in places and name_key(name) not in ignored and not dataset.complete(spelled[name])
    ]
    if unknown and config.dataset.taxonomy:
        heading = (
            f"{config.dataset.taxonomy} lacks these codes. Add them to it, mend them, or list them under `ignore`:"
        )
        raise WildlifeError(listing(heading, unknown))


def _renamed(item: Item, today: Mapping[str, str]) -> Item:
    def renamed(marks: Iterable[Annotation]) -> tuple[Annotation, ...]:
        return tuple(
            each if today[each.label] == each.label else each._replace(label=today[each.label]) for each in marks
        )

    annotations = renamed(item.annotations or ())
    return replace(
        item,
        label=", ".join(sorted({each.label for each in annotations} - {""})) or "nocall",
        annotations=annotations,
        denied=item.denied and renamed(item.denied),
        also_heard=item.also_heard and frozenset(map(today.__getitem__, item.also_heard)),
        not_heard=item.not_heard and frozenset(map(today.__getitem__, item.not_heard)),
    )
