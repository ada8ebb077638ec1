"""This module reads the tables in which people annotate recordings: Raven's, Audacity's and BirdCLEF's."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wildlife_assets.core.annotations import UNIDENTIFIED, Annotation
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import as_text, read_bytes
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.tables.numbers import number
from wildlife_assets.tables.reader import Record, Table, read_table

_RAVEN = {
    "begin_time_s": ["begin_time", "start_time_s"],
    "end_time_s": ["end_time"],
    "begin_path": ["begin_file", "filename", "file_name", "file"],
    "species": [
        *("scientific_name", "common_name", "species_code", "species_e_bird_code", "annotation", "annotations"),
        *("label", "class", "tags", "code"),
    ],
}
_BIRDCLEF_STEP_S = 5.0
_IS_RAVEN = re.compile(r"(?im)^(?=.*(selection|view))(?=.*begin[ ._]?time)(?=.*end[ ._]?time)")
_IS_AUDACITY = re.compile(r"""\s*"?\d[\d.,eE+-]*"?\t"?\d[\d.,eE+-]*"?(\t[^\t\n]*)?\t*(\n|$)""")
_IS_BIRDCLEF = re.compile(r"(?im)^(?=.*audio[ _]?id)(?=.*seconds)(?=.*birds)")


class NoLabels(WildlifeError):
    """A Raven table has selections, but does not say what they are of."""


@dataclass(frozen=True)
class AnnotationTable:
    """An annotation table holds annotations by the recording that it names. The name is empty if it names none."""

    place: str
    by_recording: Mapping[str, list[Annotation]]
    grid_s: float | None = None


def read_annotations(path: Path, place: str) -> AnnotationTable | None:
    """Reads a file in any of the three forms. It returns None for any other, and for a model's results."""
    try:
        data = read_bytes(path, TABLE_BYTES)
        text = None if data.startswith(b"PK") else as_text(data, path)
        head = ",".join(read_table(path, [], _RAVEN).headings) if text is None else text[:2000]
    except WildlifeError:
        return None
    if _IS_RAVEN.search(head):
        table = read_table(path, ["begin_time_s", "end_time_s"], _RAVEN, name=place, text=text)
        return None if "confidence" in table.columns and "BirdNET" in path.name else _raven(table, place)
    if _IS_BIRDCLEF.search(head):
        return _birdclef(read_table(path, ["audio_id", "seconds", "birds"], name=place, text=text), place)
    if _IS_AUDACITY.match(head) or (not head.strip() and path.suffix.lower() == ".txt"):
        return _audacity(read_table(path, ["start", "end", "label"], name=place, headerless=True, text=text), place)
    return None


def timed(row: Record, label: str, start: float, end: float, band: Sequence[str] = ()) -> Annotation:
    """Makes a row's annotation. `band` names its columns of frequencies, which only draw its box."""
    if end < start:
        raise WildlifeError(f"{row.place}: it ends at {end:g} s, before its start at {start:g} s. Give the end time.")
    low = high = None
    if band:
        with suppress(WildlifeError):
            low, high = number(row, band[0]), number(row, band[1])
    return Annotation(label, start, end, low, high, row.place)


def _raven(table: Table, place: str) -> AnnotationTable:
    if table.records and "species" not in table.columns:
        raise NoLabels(f"{place} has no column of labels. Name it Species or Annotation.")
    # A selection is listed once for each view, and its label may stand in only one of them.
    selections = defaultdict(list)
    for row in table.records:
        selections[row["selection"], row["begin_path"], row["begin_time_s"], row["end_time_s"]].append(row)
    found = defaultdict(list)
    for views in selections.values():
        row = next((view for view in views if view["view"].lower().startswith("spectrogram")), views[0])
        start, end = number(row, "begin_time_s"), number(row, "end_time_s")
        # In a table of many files, the times run on from file to file.
        shift = number(row, "file_offset_s") - start if row["begin_path"] and row["file_offset_s"] else 0
        for label in sorted({view["species"] for view in views} - {""}) or [UNIDENTIFIED]:
            found[row["begin_path"]].append(
                timed(row, label, start + shift, end + shift, ("low_freq_hz", "high_freq_hz"))
            )
    return AnnotationTable(place, found or {"": []})


def _audacity(table: Table, place: str) -> AnnotationTable:
    found: list[Annotation] = []
    for row in table.records:
        if row["start"] == "\\" and found:  # the frequencies of the label above
            band = timed(row, "", 0, 0, ("end", "label"))
            found[-1] = found[-1]._replace(low_hz=band.low_hz, high_hz=band.high_hz)
        else:
            found.append(timed(row, row["label"] or UNIDENTIFIED, number(row, "start"), number(row, "end")))
    return AnnotationTable(place, {"": found})


def _birdclef(table: Table, place: str) -> AnnotationTable:
    found: dict[str, list[Annotation]] = defaultdict(list)
    for row in table.records:
        end, recording = (
            number(row, "seconds"),
            "_".join(filter(None, (row["audio_id"].removesuffix(".0"), row["site"]))),
        )
        found[recording] += [timed(row, code, end - _BIRDCLEF_STEP_S, end) for code in row["birds"].split() or [""]]
    return AnnotationTable(place, found, _BIRDCLEF_STEP_S)
