"""The result files of tools for sound: BirdNET-Analyzer, Nighthawk, BatDetect2, Kaleidoscope Pro and BirdCLEF."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from wildlife_assets.core.labels import Label
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.formats.plain_results import says_where
from wildlife_assets.formats.result_json import as_written_by, finite
from wildlife_assets.formats.result_tables import Numbering, read_long, read_wide_at, refuse_two_scores, usual_label
from wildlife_assets.formats.results import Floats, Found, ResultFile, Rows
from wildlife_assets.tables.numbers import number, signed
from wildlife_assets.tables.reader import Block, Record, tidy_cells
from wildlife_assets.taxonomy.keys import name_key, parse_label

File = Recognised[ResultFile]
_BIRDCLEF_STEP_S = 5
_ROW_ID = re.compile(r"(.+)_(\d+)")
_NIGHTHAWK_RANKS = ("order", "family", "group", "species")
_TWO_TIMES = r'\s*("?\d[\d.,eE+-]*"?\t){2}'
_BIRDNET_NAMES = {"scientific_name": ["scientific_name"], "common_name": ["common_name"], "score": ["confidence"]}
_BIRDNET_COLUMNS = {
    *("file", "filepath", "start_s", "end_s", "start", "end", "scientific_name", "common_name", "confidence", ""),
    *("lat", "lon", "week", "overlap", "sensitivity", "min_conf", "species_list", "model"),
}


def _birdnet(file: File) -> ResultFile:
    return refuse_two_scores(read_long(file), file.file.name)


def _nighthawk(file: File) -> ResultFile:
    """Reads the finest taxon that Nighthawk is sure of, which may be an order, a family or a group of its own."""
    taxa = {}

    def label_of(name: str, *taxa_of_row: str) -> Label | None:
        label, lineage = usual_label(name), {rank: taxon for rank, taxon in zip(_NIGHTHAWK_RANKS, taxa_of_row) if taxon}
        rank = next((rank for rank, taxon in lineage.items() if taxon == name), None)
        if label and rank:
            taxa[label.line] = {"rank": rank, "class": "Aves", **lineage}
        return label

    result = read_long(file, label_of, names=["label", *_NIGHTHAWK_RANKS])
    return replace(result, taxa=taxa)


def _nighthawk_audacity(file: File) -> ResultFile:
    found = []
    for row in file.table.records:
        name, _, score = row["label"].removesuffix(")").rpartition(" (")
        value = signed(Record(row.place, {"score": score}), "score")
        found.append(Found(parse_label(name), value, number(row, "start"), number(row, "end")))
    return ResultFile({"": Rows.of(found)})


def _batdetect2_json(file: File) -> ResultFile:
    content = file.file.json
    with as_written_by("BatDetect2", file):
        # Its times are the bat's, which a time-expanded recording plays slower.
        slower = finite(content["time_exp"])
        found = [
            Found(
                parse_label(call["class"]),
                finite(call["class_prob"]),
                finite(call["start_time"]) * slower,
                finite(call["end_time"]) * slower,
            )
            for call in content["annotation"]
        ]
        # The id has no folders, so the file's own path is the better guide unless it was renamed.
        is_renamed = not file.file.path.name.startswith(PurePath(content["id"]).stem)
    return ResultFile({content["id"] if is_renamed else "": Rows.of(found)})


def _has_scored_calls(file: File) -> bool:
    calls = file.file.json["annotation"]
    return isinstance(calls, list) and all(isinstance(call, dict) and "class_prob" in call for call in calls)


def _kaleidoscope(file: File) -> ResultFile:
    def label_of(name: str) -> Label | None:
        return None if name_key(name) in ("noid", "noise") else usual_label(name)

    return replace(read_long(file, label_of, names=["label"]), cut_off=0.0)


def _birdclef(file: File) -> ResultFile:
    """Reads a wide table whose `row_id` is the recording's name and the end of the window."""

    def recording_of(row_id: str) -> str:
        found = _ROW_ID.fullmatch(row_id)
        if not found or int(found[2]) < _BIRDCLEF_STEP_S:
            raise ValueError(f"`{row_id}` is no recording's name and end of a window. Write it like dawn_5.")
        return found[1]

    def spans_of(block: Block) -> Floats:
        ends = np.array([row_id.rpartition("_")[2] for row_id in tidy_cells(block.cells("path"))], float)
        return np.column_stack([ends - _BIRDCLEF_STEP_S, ends])

    table, paths = file.opened, Numbering(["path"], recording_of)
    classes = [column for column in table.columns if column not in ("path", "", "unnamed_0")]
    return refuse_two_scores(read_wide_at(table, classes, paths, spans_of), table.name)


def _has_only_classes(file: File) -> bool:
    of_labels = {"birds", "target", "seconds"}
    return len(file.header) > 1 and of_labels.isdisjoint(file.header) and not says_where(file.header)


BIRDNET_RAVEN = Format(
    "BirdNET-Analyzer selection table",
    "results",
    _birdnet,
    sample="dawn.BirdNET.selection.table.txt",
    columns={
        "path": ["begin_path", "begin_file"],
        "start": ["begin_time_s"],
        "end": ["end_time_s"],
        "species_code": ["species_code"],
        **_BIRDNET_NAMES,
    },
    needs=["selection", "start", "end", "common_name", "species_code", "score"],
)
BIRDNET_CSV = Format(
    "BirdNET-Analyzer CSV",
    "results",
    _birdnet,
    sample="dawn.BirdNET.results.csv",
    columns={"path": ["file", "filepath"], "start": ["start_s", "start"], "end": ["end_s", "end"], **_BIRDNET_NAMES},
    needs=["start", "end", *_BIRDNET_NAMES],
    # With any other column it is somebody's own table, in which that column may be the answer.
    only_if=lambda file: _BIRDNET_COLUMNS.issuperset(file.header),
)
BIRDNET_KALEIDOSCOPE = Format(
    "BirdNET-Analyzer table for Kaleidoscope",
    "results",
    _birdnet,
    sample="BirdNET_Kaleidoscope.csv",
    columns={"directory": ["indir"], "path": ["in_file"], "start": ["offset"], **_BIRDNET_NAMES},
    needs=["path", "start", "duration", *_BIRDNET_NAMES],
)
BIRDNET_AUDACITY = Format(
    "BirdNET-Analyzer labels for Audacity",
    "results",
    read_long,
    sample="dawn.BirdNET.results.txt",
    columns={"start": [], "end": [], "label": [], "score": []},
    first_line=_TWO_TIMES + r'[^\t\n]+\t"?-?\d[\d.,eE+-]*"?\s*(\n|$)',
)
NIGHTHAWK = Format(
    "Nighthawk detections",
    "results",
    _nighthawk,
    sample="night_detections.csv",
    columns={
        "path": ["path", "filename", "begin_file"],
        "start": ["start_sec", "begin_time_s"],
        "end": ["end_sec", "end_time_s"],
        "label": ["predicted_category"],
        "score": ["prob"],
    },
    needs=["start", "end", "label", "score"],
)
NIGHTHAWK_AUDACITY = Format(
    "Nighthawk labels for Audacity",
    "results",
    _nighthawk_audacity,
    sample="night_audacity.txt",
    columns={"start": [], "end": [], "label": []},
    first_line=_TWO_TIMES + r'[^\t\n]+ \([01][.,]\d+\)"?\s*(\n|$)',
)
BATDETECT2_CSV = Format(
    "BatDetect2 CSV",
    "results",
    read_long,
    sample="bat.wav.csv",
    columns={
        "path": ["file_name", "filename", "file", "path"],
        "start": ["start_time"],
        "end": ["end_time"],
        "label": ["class"],
        "score": ["class_prob"],
    },
    needs=["det_prob", "start", "end", "label", "score"],
)
BATDETECT2_JSON = Format(
    "BatDetect2 JSON",
    "results",
    _batdetect2_json,
    sample="bat.wav.json",
    keys=["annotation", "id", "time_exp"],
    only_if=_has_scored_calls,
)
KALEIDOSCOPE = Format(
    "Kaleidoscope Pro id.csv",
    "results",
    _kaleidoscope,
    sample="kaleidoscope-id.csv",
    columns={
        "directory": ["indir"],
        "path": ["in_file"],
        "start": ["offset"],
        "label": ["auto_id"],
        "score": ["match_ratio"],
    },
    needs=["path", "start", "duration", "label", "score"],
)
BIRDCLEF_SUBMISSION = Format(
    "BirdCLEF submission",
    "results",
    _birdclef,
    sample="birdclef-submission.csv",
    columns={"path": ["row_id"]},
    needs=["path"],
    only_if=_has_only_classes,
)
