"""This module reads the tables in which people annotate recordings: Raven's, Audacity's and BirdCLEF's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from wildlife_assets.core.annotations import UNIDENTIFIED, Annotation
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.tables.numbers import number
from wildlife_assets.tables.reader import Record

_BIRDCLEF_STEP_S = 5.0


class NoLabels(WildlifeError):
    """A Raven table has selections, but does not say what they are of."""


@dataclass(frozen=True)
class AnnotationTable:
    """An annotation table holds annotations by the recording that it names. The name is empty if it names none."""

    place: str
    by_recording: Mapping[str, list[Annotation]]
    grid_s: float | None = None


def timed(row: Record, label: str, start: float, end: float, band: Sequence[str] = ()) -> Annotation:
    """Makes a row's annotation. `band` names its columns of frequencies, which only draw its box."""
    if end < start:
        raise WildlifeError(f"{row.place}: it ends at {end:g} s, before its start at {start:g} s. Give the end time.")
    low = high = None
    if band:
        with suppress(WildlifeError):
            low, high = number(row, band[0]), number(row, band[1])
    return Annotation(label, start, end, low, high, row.place)


def _raven(file: Recognised[AnnotationTable]) -> AnnotationTable:
    table, place = file.table, file.file.name
    if table.records and "label" not in table.columns:
        raise NoLabels(f"{place} has no column of labels. Name it Species or Annotation.")
    # A selection is listed once for each view, and its label may stand in only one of them.
    selections = defaultdict(list)
    for row in table.records:
        selections[row["selection"], row["path"], row["start"], row["end"]].append(row)
    found = defaultdict(list)
    for views in selections.values():
        row = next((view for view in views if view["view"].lower().startswith("spectrogram")), views[0])
        start, end = number(row, "start"), number(row, "end")
        # In a table of many files, the times run on from file to file.
        shift = number(row, "file_offset_s") - start if row["path"] and row["file_offset_s"] else 0
        for label in sorted({view["label"] for view in views} - {""}) or [UNIDENTIFIED]:
            found[row["path"]].append(timed(row, label, start + shift, end + shift, ("low_freq_hz", "high_freq_hz")))
    return AnnotationTable(place, found or {"": []})


def _audacity(file: Recognised[AnnotationTable]) -> AnnotationTable:
    table, place = file.table, file.file.name
    found: list[Annotation] = []
    for row in table.records:
        if row["start"] == "\\" and found:  # the frequencies of the label above
            band = timed(row, "", 0, 0, ("end", "label"))
            found[-1] = found[-1]._replace(low_hz=band.low_hz, high_hz=band.high_hz)
        else:
            found.append(timed(row, row["label"] or UNIDENTIFIED, number(row, "start"), number(row, "end")))
    return AnnotationTable(place, {"": found})


def _birdclef(file: Recognised[AnnotationTable]) -> AnnotationTable:
    table, place = file.table, file.file.name
    found: dict[str, list[Annotation]] = defaultdict(list)
    for row in table.records:
        end, recording = (
            number(row, "seconds"),
            "_".join(filter(None, (row["audio_id"].removesuffix(".0"), row["site"]))),
        )
        found[recording] += [timed(row, code, end - _BIRDCLEF_STEP_S, end) for code in row["birds"].split() or [""]]
    return AnnotationTable(place, found, _BIRDCLEF_STEP_S)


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
