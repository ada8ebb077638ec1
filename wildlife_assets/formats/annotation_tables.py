"""Reads the tables in which people annotate recordings: Raven's, Audacity's, BirdCLEF's and Zenodo's."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from wildlife_assets.core.annotations import UNIDENTIFIED, Annotation
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.formats.recordings import file_name
from wildlife_assets.tables.numbers import number
from wildlife_assets.tables.reader import Record

_BIRDCLEF_STEP_S = 5.0
_ROUNDING_S = 1e-3
_MOST = 0.9
_BAND = ("low_freq_hz", "high_freq_hz")


class NoLabels(WildlifeError):
    """A Raven table has selections, but does not say what they are of."""


@dataclass(frozen=True)
class AnnotationTable:
    """One file's annotations, by the recording that it names. The name is empty if it names none."""

    place: str
    account: InputRead
    by_recording: Mapping[str, list[Annotation]]
    grid_s: float | None = None
    """The length of its rows, if they lie on a grid. A stretch that has no row is then not judged."""
    is_partial: bool = False
    """Whether it comes with recordings that it says nothing of."""
    taxonomy: str = ""
    """The name, without its ending, of the table of codes that is published beside it."""
    crossing: Mapping[Annotation, tuple[str, str]] = field(default_factory=dict)
    """The annotations that run from one recording into the next, with the names of both."""
    may_run_on: bool = False
    """Whether it fails to say if its times start anew in each recording."""

    @property
    def has_rows(self) -> bool:
        return any(self.by_recording.values())


def timed(row: Record, label: str, start: float, end: float, band: Sequence[str] = ()) -> Annotation:
    """Makes a row's annotation. `band` names its columns of frequencies, which only draw its box."""
    if end < start:
        raise WildlifeError(f"{row.place}: it ends at {end:g} s, before its start at {start:g} s. Give the end time.")
    low = high = None
    if band:
        with suppress(WildlifeError):
            low, high = number(row, band[0]), number(row, band[1])
    return Annotation(label, start, end, low, high, row.place)


def _table(file: Recognised[Any], found: Mapping[str, list[Annotation]], **more: Any) -> AnnotationTable:
    account = file.account(sum(map(len, found.values())), "annotation")
    return AnnotationTable(file.file.name, account, found or {"": []}, **more)


def _raven(file: Recognised[AnnotationTable]) -> AnnotationTable:
    table = file.table
    if table.records and "label" not in table.columns:
        raise NoLabels(f"{file.file.name} has no column of labels. Name it Species or Annotation.")
    selections = _selections(table.records)
    origins = sorted((origin, path) for path, origin in {row["path"]: _origin(row) for row, _ in selections}.items())
    found: dict[str, list[Annotation]] = defaultdict(list)
    crossing: dict[Annotation, tuple[str, str]] = {}
    for row, labels in selections:
        start, end, origin = number(row, "start"), number(row, "end"), _origin(row)
        calls = [timed(row, label, start - origin, end - origin, _BAND) for label in labels]
        found[row["path"]] += calls
        last = row["path"] and _last_file(row, start, end, origins)
        if last:
            crossing.update(dict.fromkeys(calls, (row["path"], last)))
    for _, last in crossing.values():
        found.setdefault(last, [])
    may_run_on = "view" in table.columns and "file_offset_s" not in table.columns
    return _table(file, found, crossing=crossing, may_run_on=may_run_on)


def _selections(rows: Sequence[Record]) -> list[tuple[Record, list[str]]]:
    """Returns a row for each selection, with its labels. It is listed for each view, and may be labelled in one."""
    views_of = defaultdict(list)
    for row in rows:
        views_of[row["selection"], row["path"], row["start"], row["end"]].append(row)
    return [
        (
            next((view for view in views if view["view"].lower().startswith("spectrogram")), views[0]),
            sorted({view["label"] for view in views} - {""}) or [UNIDENTIFIED],
        )
        for views in views_of.values()
    ]


def _origin(row: Record) -> float:
    """Returns when a row's file begins. In a table of many files, the times run on from file to file."""
    return number(row, "start") - number(row, "file_offset_s") if row["path"] and row["file_offset_s"] else 0


def _last_file(row: Record, start: float, end: float, origins: Sequence[tuple[float, str]]) -> str:
    """Returns the file in which a selection ends, if that is another than it begins in. `origins` are sorted."""
    stated = row["end_path"] or row["end_file"]
    if stated:
        return "" if file_name(stated) == file_name(row["path"]) else stated
    begun = origins[bisect_left(origins, (start + _ROUNDING_S,)) : bisect_left(origins, (end,))]
    return next((name for _, name in begun if name != row["path"]), "")


def _audacity(file: Recognised[AnnotationTable]) -> AnnotationTable:
    found: list[Annotation] = []
    for row in file.table.records:
        if row["start"] == "\\" and found:  # the frequencies of the label above
            band = timed(row, "", 0, 0, ("end", "label"))
            found[-1] = found[-1]._replace(low_hz=band.low_hz, high_hz=band.high_hz)
        else:
            found.append(timed(row, row["label"] or UNIDENTIFIED, number(row, "start"), number(row, "end")))
    return _table(file, {"": found})


def _birdclef(file: Recognised[AnnotationTable]) -> AnnotationTable:
    found: dict[str, list[Annotation]] = defaultdict(list)
    for row in file.table.records:
        end, recording = (
            number(row, "seconds"),
            "_".join(filter(None, (row["audio_id"].removesuffix(".0"), row["site"]))),
        )
        found[recording] += [timed(row, code, end - _BIRDCLEF_STEP_S, end) for code in row["birds"].split() or [""]]
    return _table(file, found, grid_s=_BIRDCLEF_STEP_S)


def _birdclef_2026(file: Recognised[AnnotationTable]) -> AnnotationTable:
    found: dict[str, list[Annotation]] = defaultdict(list)
    seen = set()  # the published table has every row twice
    for row in file.table.records:
        start, end = number(row, "start"), number(row, "end")
        for code in re.split(r"\s*[;,|]\s*", row["label"]):
            if (row["path"], start, code) not in seen:
                seen.add((row["path"], start, code))
                found[_named(row)].append(timed(row, code, start, end))
    return _table(file, found, grid_s=_BIRDCLEF_STEP_S, is_partial=True, taxonomy="taxonomy")


def _is_on_birdclefs_grid(file: Recognised[AnnotationTable]) -> bool:
    """Tells BirdCLEF's table from a manifest of calls that has the same columns. Most of its rows last 5 s."""
    rows = file.table.records
    spans = [(number(row, "start"), number(row, "end")) for row in rows if row["start"] and row["end"]]
    on_grid = [start for start, end in spans if start % _BIRDCLEF_STEP_S == 0 and end - start == _BIRDCLEF_STEP_S]
    return len(on_grid) > _MOST * len(spans)


def _zenodo(file: Recognised[AnnotationTable]) -> AnnotationTable:
    found: dict[str, list[Annotation]] = defaultdict(list)
    for row in file.table.records:
        label = row["label"] or UNIDENTIFIED
        found[_named(row)].append(timed(row, label, number(row, "start"), number(row, "end"), _BAND))
    return _table(file, found, is_partial=True, taxonomy="species")


def _named(row: Record) -> str:
    if not row["path"]:
        raise WildlifeError(f"{row.place}: the path is empty. Fill it in or delete the row.")
    return row["path"]


RAVEN = Format(
    "Raven selection table",
    "labels",
    _raven,
    sample="dawn.Table.1.selections.txt",
    columns={
        "path": ["begin_path", "begin_file", "filename", "file_name", "file"],
        "start": ["begin_time_s", "begin_time"],
        "end": ["end_time_s", "end_time"],
        "label": [
            *("species", "scientific_name", "common_name", "species_code", "species_e_bird_code", "annotation"),
            *("annotations", "label", "class", "tags", "code"),
        ],
    },
    needs=["start", "end"],
    only_if=lambda file: any("selection" in column or "view" in column for column in file.header),
)
AUDACITY = Format(
    "Audacity labels",
    "labels",
    _audacity,
    sample="dawn.txt",
    columns={"start": [], "end": [], "label": []},
    first_line=r"""\s*"?\d[\d.,eE+-]*"?\t"?\d[\d.,eE+-]*"?(\t[^\t\n]*)?\t*(\n|$)|\s*\Z""",
    only_if=lambda file: bool((file.file.text or "").strip()) or file.file.name.lower().endswith(".txt"),
)
BIRDCLEF_2021 = Format(
    "BirdCLEF 2021 soundscape labels",
    "labels",
    _birdclef,
    sample="birdclef-2021-labels.csv",
    needs=["audio_id", "seconds", "birds"],
)
BIRDCLEF_2026 = Format(
    "BirdCLEF 2026 soundscape labels",
    "labels",
    _birdclef_2026,
    sample="birdclef-2026-labels.csv",
    columns={"path": ["filename"], "start": ["start"], "end": ["end"], "label": ["primary_label"]},
    needs=["path", "start", "end", "label"],
    only_if=_is_on_birdclefs_grid,
)
ZENODO = Format(
    "Zenodo soundscape collection",
    "labels",
    _zenodo,
    sample="zenodo-annotations.csv",
    columns={
        "path": ["filename"],
        "start": ["start_time_s"],
        "end": ["end_time_s"],
        "label": ["species_e_bird_code", "species_ebird_code"],
    },
    needs=["path", "start", "end", "label"],
)
