"""Reads the tables of labels that Wildlife Insights exports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from wildlife_assets.core.annotations import UNIDENTIFIED
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.formats.manifests import FLAGS, Manifest
from wildlife_assets.formats.photo_labels import (
    BLANK,
    MAYBE_A_PERSON,
    Names,
    Photo,
    beside,
    distinct,
    downloaded,
    manifest_of,
    names_by_id,
)
from wildlife_assets.tables.reader import Record, read_table
from wildlife_assets.taxonomy.keys import name_key
from wildlife_assets.taxonomy.kinds import ABOVE_SPECIES, is_person

_NOT_IDENTIFIED = ("nocvresult", "unknown", "unknownspecies")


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
        said = of_sequence.get((camera, sequence), rows)
        labels = distinct(map(_identified, filter(_is_checked, said)))
        other_names = names_by_id(row["image_id"], own_name, row["location"])
        hint = MAYBE_A_PERSON if any(map(_is_a_machines_person, [*rows, *said])) else {}
        photos.append(Photo(row.place, own_name, camera, sequence, labels, bool(sequence), hint, other_names))
    manifest = manifest_of(found, photos, downloaded(found.file, photos))
    return replace(manifest, companions=(sequences.name,) if sequences else ())


def _grouped(rows: Iterable[Record], *columns: str) -> dict[tuple[str, ...], list[Record]]:
    groups = defaultdict(list)
    for row in rows:
        groups[(row["deployment_id"], *(row[column] for column in columns))].append(row)
    return groups


def _is_checked(row: Record) -> bool:
    is_labelled = _is_set(row, "is_blank") or any(row[column] for column in ("common_name", *ABOVE_SPECIES))
    return is_labelled and name_key(row["identified_by"]) != "computervision"


def _is_a_machines_person(row: Record) -> bool:
    return not _is_checked(row) and (row["genus"].casefold() == "homo" or is_person(row["common_name"]))


def _identified(row: Record) -> Names:
    """Reads a row's taxon. Its `species` is only the epithet."""
    common = row["common_name"]
    if _is_set(row, "is_blank") or name_key(common) == "blank":
        return BLANK
    if name_key(common) in _NOT_IDENTIFIED:
        return {"label": UNIDENTIFIED}
    lineage = {rank: row[rank] for rank in ABOVE_SPECIES if row[rank]}
    if row["genus"] and row["species"]:
        return {"scientific_name": f"{row['genus']} {row['species']}", "common_name": common, **lineage}
    if not lineage:
        return {"common_name": common, "taxon_rank": "animal" * (name_key(common) == "animal")}
    rank = list(lineage)[-1]
    return {"common_name": common or lineage[rank], "taxon_rank": rank, **lineage}


def _is_set(row: Record, column: str) -> bool:
    return FLAGS.get(row[column].lower(), False)


WILDLIFE_INSIGHTS = Format(
    "Wildlife Insights images",
    "labels",
    _wildlife_insights,
    sample="wildlife-insights/images.csv",
    needs=["deployment_id", "filename", "genus", "species"],
    only_if=lambda found: not found.header.keys().isdisjoint(("is_blank", "wi_taxon_id", "image_id")),
)
