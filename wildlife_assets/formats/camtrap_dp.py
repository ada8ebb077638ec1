"""Reads a Camtrap DP package, as Agouti, TRAPPER and GBIF publish them: media.csv, with observations.csv beside it."""

from __future__ import annotations

import posixpath
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

from wildlife_assets.core.annotations import UNIDENTIFIED
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_json, read_text
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.formats.manifests import Manifest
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
from wildlife_assets.taxonomy.kinds import ABOVE_SPECIES, is_person

MEDIA, OBSERVATIONS, PACKAGE = "media.csv", "observations.csv", "datapackage.json"
_UNKNOWN: Names = {"label": UNIDENTIFIED}
_BY_TYPE: dict[str, Names] = {
    "blank": BLANK,
    "human": {"scientific_name": "Homo sapiens", "common_name": "human"},
    "vehicle": {"label": "vehicle"},
    "animal": {"label": "animal", "taxon_rank": "animal"},
    "unknown": _UNKNOWN,
}


def _read(found: Recognised[Manifest]) -> Manifest:
    tables = {name: beside(found.file, name) for name in (OBSERVATIONS, PACKAGE, "deployments.csv")}
    path = tables[OBSERVATIONS]
    if path is None:
        raise WildlifeError(f"{found.file.name} needs the package's {OBSERVATIONS} beside it, on this machine.")
    rows = read_table(path, ["deployment_id", "observation_type"]).records
    media = [row for row in found.table.records if _is_a_photo(row)]
    photos = list(_Observations(rows, media, _taxa(tables[PACKAGE])).photos())
    manifest = manifest_of(found, photos, downloaded(found.file, photos))
    others = {
        "videos and sounds": len(found.table.records) - len(media),
        "labels that only a machine gave, whose photos count as unidentified": sum(map(_is_by_machine, rows)),
    }
    companions = tuple(each.name for each in tables.values() if each)
    return replace(manifest, left_out=manifest.left_out + Counter(others), companions=companions)


def _is_a_photo(row: Record) -> bool:
    return not row["file_mediatype"].startswith(("video", "audio"))


def _is_by_machine(row: Record) -> bool:
    return row["classification_method"] == "machine"


def _taxa(package: Path | None) -> dict[str, Names]:
    """Reads each taxon's English name, and its rank and lineage as far as the package gives them."""
    try:
        listed = read_json(package, read_text).get("taxonomic") or () if package else ()
        return {taxon["scientificName"]: _taxon(taxon) for taxon in listed}
    except (KeyError, TypeError, AttributeError):
        raise WildlifeError(f"{package} has an entry under `taxonomic` with no scientificName. Add it.") from None


def _taxon(taxon: Row) -> Names:
    name, rank, vernacular = taxon["scientificName"], taxon.get("taxonRank"), taxon.get("vernacularNames") or {}
    lineage = {each: str(taxon[each]) for each in ABOVE_SPECIES if taxon.get(each)}
    coarse = {rank: name, "taxon_rank": rank} if rank in ABOVE_SPECIES else {}
    return {"common_name": str(vernacular.get("eng") or vernacular.get("en") or ""), **lineage, **coarse}


class _Observations:
    """Gives each photo its event and its labels. An observation is of one photo, or of a whole event."""

    def __init__(self, rows: Sequence[Record], media: Sequence[Record], taxa: Mapping[str, Names]) -> None:
        self._media, self._taxa = media, taxa
        self._own: dict[str, list[Names]] = defaultdict(list)
        self._of_event: dict[tuple[str, str], list[Names]] = defaultdict(list)
        self._event = {row["media_id"]: row["event_id"] for row in media if row["event_id"]}
        of_events = []
        for row in rows:
            if row["media_id"] and row["event_id"]:
                self._event[row["media_id"]] = row["event_id"]
            if row["media_id"] and row["observation_level"] != "event":
                self._own[row["media_id"]] += self._labels(row)
            else:
                self._of_event[row["deployment_id"], _event_of(row)] += self._labels(row)
                of_events.append(row)
        self._place_by_time(of_events)

    def _labels(self, row: Record) -> list[Names]:
        kind, name = row["observation_type"], row["scientific_name"]
        if kind == "unclassified":
            return []
        if kind not in _BY_TYPE:
            raise WildlifeError(f"{row.place}: `{kind}` is no observationType. Write one of {', '.join(_BY_TYPE)}.")
        if _is_by_machine(row):
            return [{**_UNKNOWN, **MAYBE_A_PERSON} if kind == "human" or is_person(name) else _UNKNOWN]
        return [{"scientific_name": name, **self._taxa.get(name, {})} if kind == "animal" and name else _BY_TYPE[kind]]

    def _place_by_time(self, of_events: Sequence[Record]) -> None:
        """Puts each photo that no row ties to an event in the one of its deployment during which it was taken."""
        loose = defaultdict(list)
        for row in self._media if of_events else ():
            if row["media_id"] not in self._event:
                loose[row["deployment_id"]].append((_time(row, "timestamp"), row["media_id"]))
        for taken in loose.values():
            taken.sort()
        for row in of_events:
            taken = loose[row["deployment_id"]]
            if taken:
                first = bisect_left(taken, (_time(row, "event_start"), ""))
                last = bisect_right(taken, (_time(row, "event_end"), chr(0x10FFFF)))
                self._event.update((id, _event_of(row)) for _, id in taken[first:last])

    def photos(self) -> Iterator[Photo]:
        frames = defaultdict(list)
        for row in self._media:
            frames[row["deployment_id"], self._event.get(row["media_id"], "")].append(row)
        for (camera, event), rows in frames.items():
            of_event = self._of_event.get((camera, event), [])
            in_frames = [names for row in rows for names in self._own[row["media_id"]]]
            in_no_frame = [names for names in of_event if names and names not in in_frames]
            for row in rows:
                own = self._own[row["media_id"]]
                inherited = in_no_frame if own else of_event
                yield _photo(row, event, distinct([*own, *inherited]), is_sequence_level=any(inherited))


def _event_of(row: Record) -> str:
    return row["event_id"] or row["event_start"]


def _photo(row: Record, event: str, labels: Sequence[Names], *, is_sequence_level: bool) -> Photo:
    photo = Photo(row.place, row["file_path"], row["deployment_id"], event, labels, is_sequence_level)
    if "://" not in photo.path:
        return photo
    name = row["file_name"] or posixpath.basename(photo.path)
    return replace(photo, path=name, other_names=names_by_id(row["media_id"], name, photo.path))


def _time(row: Record, column: str) -> datetime:
    try:
        time = datetime.fromisoformat(row[column].replace("Z", "+00:00"))
    except ValueError:
        raise WildlifeError(f"{row.place}: `{row[column]}` is no time. Write it as 2024-05-30T04:57:37Z.") from None
    return time if time.tzinfo else time.replace(tzinfo=timezone.utc)


CAMTRAP_DP = Format(
    "Camtrap DP", "labels", _read, sample=f"camtrap-dp/{MEDIA}", needs=["media_id", "deployment_id", "file_path"]
)
