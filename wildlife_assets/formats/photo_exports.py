"""Reads the tables of labels that Wildlife Insights and Timelapse export."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from wildlife_assets.core.annotations import UNIDENTIFIED
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.formats.manifests import FLAGS, SPECIES_COLUMNS, Manifest
from wildlife_assets.formats.photo_labels import (
    BLANK,
    Names,
    Photo,
    beside,
    distinct,
    downloaded,
    manifest_of,
    names_by_id,
)
from wildlife_assets.tables.reader import Record, Table, read_table
from wildlife_assets.taxonomy.keys import name_key
from wildlife_assets.taxonomy.kinds import kind_of

_LINEAGE = ("class", "order", "family", "genus")
_NOT_IDENTIFIED = ("nocvresult", "unknown", "unknownspecies")
_SPECIES_FIELD = re.compile(r"(species|species_name|label)_?\d*")
_BLANK_FLAGS, _OTHER_FLAGS = ("empty", "blank"), ("person", "human", "vehicle")
_EPISODE = re.compile(r"(\d+):\d+\|\d+")
"""Timelapse writes the second of five frames of episode 7 as `7:2|5`."""


def _wildlife_insights(found: Recognised[Manifest]) -> Manifest:
    """Reads images.csv. In a project that labels sequences, their labels are those of sequences.csv if it is there."""
    name = found.file.path.name.removesuffix(".gz")
    tables = [beside(found.file, each) for each in (name.replace("images", "sequences"), "sequences.csv")]
    sequences = next((each for each in tables if each and each != found.file.path), None)
    of_sequence = _grouped(read_table(sequences, ["sequence_id"]).records if sequences else (), "sequence_id")
    photos = []
    for rows in _grouped(found.table.records, "image_id", "filename").values():
        row = rows[0]
        camera, sequence, own_name = row["deployment_id"], row["sequence_id"], row["filename"]
        labels = distinct(map(_identified, filter(_is_checked, of_sequence.get((camera, sequence), rows))))
        other_names = names_by_id(row["image_id"], own_name, row["location"])
        photos.append(Photo(row.place, own_name, camera, sequence, labels, bool(sequence), other_names=other_names))
    manifest = manifest_of(found, photos, downloaded(found.file, photos))
    return replace(manifest, companions=(sequences.name,) if sequences else ())


def _grouped(rows: Iterable[Record], *columns: str) -> dict[tuple[str, ...], list[Record]]:
    groups = defaultdict(list)
    for row in rows:
        groups[(row["deployment_id"], *(row[column] for column in columns))].append(row)
    return groups


def _is_checked(row: Record) -> bool:
    is_labelled = _is_set(row, "is_blank") or any(row[column] for column in ("common_name", *_LINEAGE))
    return is_labelled and name_key(row["identified_by"]) != "computervision"


def _identified(row: Record) -> Names:
    """Reads a row's taxon. Its `species` is only the epithet."""
    common = row["common_name"]
    if _is_set(row, "is_blank") or name_key(common) == "blank":
        return BLANK
    if name_key(common) in _NOT_IDENTIFIED:
        return {"label": UNIDENTIFIED}
    lineage = {rank: row[rank] for rank in _LINEAGE if row[rank]}
    if row["genus"] and row["species"]:
        return {"scientific_name": f"{row['genus']} {row['species']}", "common_name": common, **lineage}
    if not lineage:
        return {"common_name": common, "taxon_rank": "animal" * (name_key(common) == "animal")}
    rank = list(lineage)[-1]
    return {"common_name": common or lineage[rank], "taxon_rank": rank, **lineage}


def _is_set(row: Record, column: str) -> bool:
    return FLAGS.get(row[column].lower(), False)


def _timelapse(found: Recognised[Manifest]) -> Manifest:
    """Reads a row for each photo, and further rows for further species. Each project names its own fields."""
    table = found.table
    fields = list(filter(_SPECIES_FIELD.fullmatch, table.columns))
    by_path = defaultdict(list)
    for row in table.records:
        by_path[posixpath.join(row["relative_path"].replace("\\", "/"), row["file"])].append(row)
    labels = {path: distinct(each for row in rows for each in _entered(row, fields)) for path, rows in by_path.items()}
    # Empty fields are a blank, unless the project marks its blanks, or has its animals in a field of another name.
    has_animals = bool(fields or {"animal", *SPECIES_COLUMNS}.intersection(table.columns))
    otherwise = [BLANK] if has_animals and [BLANK] not in labels.values() else []
    manifest = manifest_of(found, [_frame(path, rows[0], labels[path] or otherwise) for path, rows in by_path.items()])
    if any(labels.values()):
        return manifest
    return Manifest(_without_names(manifest.table, table), found.account(len(by_path), "photo"))


def _without_names(rows: Table, table: Table) -> Table:
    """Keeps the columns of a project that names no species. It may have a flag for each, or be a field set."""
    columns = tuple(dict.fromkeys(["path", "camera", "sequence", *table.columns]))
    headings = dict(zip(table.columns, table.headings))
    kept = tuple(column for column in columns if column not in (*SPECIES_COLUMNS, "delete_flag"))
    return Table(kept, rows.records, tuple(headings.get(column, column) for column in kept))


def _entered(row: Record, fields: Sequence[str]) -> list[Names]:
    animals = _typed(row, fields) or [{"label": "animal", "taxon_rank": "animal"}] * _is_set(row, "animal")
    others = [{"label": flag} for flag in _OTHER_FLAGS if _is_set(row, flag)]
    return [*animals, *others, *(BLANK for flag in _BLANK_FLAGS if _is_set(row, flag))]


def _typed(row: Record, fields: Sequence[str]) -> list[Names]:
    """Reads the fields of species. A scientific or a common name belongs to the first."""
    typed = filter(None, (row[field] for field in fields))
    labels: list[Names] = [BLANK if kind_of(Label(each)) == "blank" else {"label": each} for each in typed]
    names = {column: row[column] for column in ("scientific_name", "common_name") if row[column]}
    return [{**next(iter(labels), BLANK), **names}, *labels[1:]] if names else labels


def _frame(path: str, row: Record, labels: Sequence[Names]) -> Photo:
    folder = posixpath.dirname(path)
    camera = row["camera"] or row["station"] or row["deployment"] or folder
    episode = _EPISODE.fullmatch(row["episode"] or row["sequence"])
    sequence = f"{folder}/{episode[1]}" if episode else row["sequence"]
    others = {column: value for column, value in row.cells.items() if column not in SPECIES_COLUMNS}
    return Photo(row.place, path, camera, sequence, labels, other_cells=others)


WILDLIFE_INSIGHTS = Format(
    "Wildlife Insights images",
    "labels",
    _wildlife_insights,
    sample="wildlife-insights/images.csv",
    needs=["deployment_id", "filename", "genus", "species"],
    only_if=lambda found: not found.header.keys().isdisjoint(("is_blank", "wi_taxon_id", "image_id")),
)
TIMELAPSE = Format(
    "Timelapse CSV",
    "labels",
    _timelapse,
    sample="TimelapseData.csv",
    columns={"relative_path": ["relative_path", "relativepath"]},
    needs=["file", "relative_path"],
)
