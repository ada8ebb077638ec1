"""Reads what the rows of a camera-trap set say besides their labels: cameras, sequences and lineages."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.formats.manifests import FLAGS, Manifest
from wildlife_assets.media.kinds import PHOTO_SUFFIXES, VIDEO_SUFFIXES, suffix_of
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.rows import cell, names_in
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.kinds import ABOVE_SPECIES, is_person
from wildlife_assets.taxonomy.names import LabelIndex

_CAMERA_COLUMNS = ("camera", "deployment", "deployment_id", "station")
TAXON_COLUMNS = (*ABOVE_SPECIES, "taxon_rank")


def without_unjudged(manifest: Manifest) -> tuple[Manifest, dict[str, str]]:
    """Takes out the videos among photos, and the photos that nobody labelled. It also returns why, by path."""
    rows = manifest.table.records
    suffixes = {path: suffix_of(path) for path in dict.fromkeys(row["path"] for row in rows)}
    reasons = dict.fromkeys(sorted(manifest.unlabelled), "photos with no annotation by a person")
    if not PHOTO_SUFFIXES.isdisjoint(suffixes.values()):
        reasons.update((path, "videos") for path, suffix in suffixes.items() if suffix in VIDEO_SUFFIXES)
    if not reasons:
        return manifest, reasons
    kept = replace(manifest.table, records=[row for row in rows if row["path"] not in reasons])
    return replace(manifest, table=kept), reasons


def with_any_person(item: Item, row: Record) -> Item:
    """Notes a person among a row's secondary labels, which naming has no other use for. No page may show one."""
    other = row["secondary_labels"]
    return replace(item, also_heard=frozenset([other])) if other and is_person(other) else item


def add_cameras_and_sequences(dataset: Dataset, table: Table, place: GoldenLocation) -> None:
    """Makes the camera a slice, and each sequence a group, since its frames are never independent."""
    column = next((each for each in _CAMERA_COLUMNS if each in table.columns), "")
    if dataset.modality != "image" or not (column or "sequence" in table.columns):
        return
    rows = {place.locate(row["path"])[0]: row for row in table.records}
    cameras = {id: cell(row, column) for id, row in rows.items()}
    if len(set(cameras.values())) > 1 and cameras not in dataset.slices.values():
        dataset.slices.setdefault(column, cameras)
    _add_sequences(dataset, rows, cameras)


def _add_sequences(dataset: Dataset, rows: dict[str, Record], cameras: dict[str, str]) -> None:
    frames = _frames(dataset.items, {id: cell(row, "sequence") for id, row in rows.items()}, cameras)
    in_sequence = {item.id: item for name, items in frames.items() for item in _as_one_group(name, items)}
    dataset.items = [in_sequence.get(item.id, item) for item in dataset.items]
    dataset.has_sequence_labels = any(FLAGS.get(rows[id]["sequence_level"].lower()) for id in in_sequence)


def _frames(items: list[Item], sequences: dict[str, str], cameras: dict[str, str]) -> dict[str, list[Item]]:
    """Lists the photos of each sequence. Where each camera counts its own sequences, the name has the camera too."""
    by_camera: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in items:
        if sequences.get(item.id):
            by_camera[sequences[item.id]][cameras[item.id]].append(item)
    return {
        f"{camera}/{name}" if len(own) > 1 else name: frames
        for name, own in by_camera.items()
        for camera, frames in own.items()
    }


def _as_one_group(sequence: str, frames: list[Item]) -> Iterator[Item]:
    groups = sorted({frame.group for frame in frames} - {""}) or [sequence]
    if groups[1:]:
        raise WildlifeError(
            f"{frames[0].place}: the sequence {sequence} has photos in the groups {groups[0]} and {groups[1]}. Give "
            "them one group, or rename the column `sequence` if it does not name a camera's bursts."
        )
    return (replace(frame, sequence=sequence, group=groups[0]) for frame in frames)


def add_lineages(dataset: Dataset, table: Table) -> None:
    """Notes each label's class, order, family and genus, and its `taxon_rank` if that is above the species."""
    columns = [column for column in TAXON_COLUMNS if column in table.columns]
    if not columns:
        return
    index = LabelIndex(dataset.labels.values(), dataset.synonyms)
    for label, row in dict(zip(names_in(table, str(dataset.source)), table.records)).items():
        own = index.match(label)
        if own:
            dataset.taxa[own.name] = _lineage(row)


def _lineage(row: Record) -> dict[str, str]:
    rank = cell(row, "taxon_rank").lower()
    names = {each: cell(row, each).capitalize() for each in ABOVE_SPECIES if cell(row, each)}
    return {"rank": rank, **names} if rank in (*ABOVE_SPECIES, "animal") else names
