"""This module reads one result file of another tool, as rows for each path that it names."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.files import as_text, read_bytes, read_json, read_text
from wildlife_assets.core.labels import Label
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.models.external.rows import Found
from wildlife_assets.tables.numbers import number, signed
from wildlife_assets.tables.reader import Record, Table, read_table
from wildlife_assets.taxonomy.keys import name_key, named, parse_label

_ALIASES = {
    "path": [
        *("begin_path", "file", "filepath", "file_path", "filename", "file_name", "begin_file", "in_file"),
        *("audio_path", "image_path", "audio", "image", "recording", "input"),
    ],
    "start": ["start_s", "begin_time_s", "start_time"],
    "end": ["end_s", "end_time_s", "end_time"],
    "score": ["confidence", "probability", "prob", "conf", "logit"],
    "scientific_name": ["sci_name", "scientificname"],
    "common_name": ["com_name", "commonname"],
    "label": ["species", "species_name", "class", "class_name", "category", "tags"],
    "species_code": [],
}
_LIKE = {
    "start": r"(\w+_)?(start|begin|onset|from)(_(time|s|secs?|seconds))*|offset",
    "end": r"(\w+_)?(end|stop|to)(_(time|s|secs?|seconds))*|offset(_s)?",
    "score": r"(pred|top_?1)\w*(score|prob|conf)\w*",
    "predicted_scientific": r"(pred|top_?1)\w*sci\w*",
    "predicted": r"(pred|top_?1)(?!\w*(_id|idx|index|source|time))\w*",
}
"""How people name these columns, where they do not use one of the aliases."""
_NAMES = ("scientific_name", "common_name", "label", "species_code")
_NO_CLASSES = {
    *("path", "start", "end", "duration", "", "index", "unnamed_0", "id", "site", "channel"),
    *("lat", "lon", "latitude", "longitude", "year", "week"),
}
_IS_AUDACITY = re.compile(r'\s*("?\d[\d.,eE+-]*"?\t){2}[^\t\n]+\t"?-?\d[\d.,eE+-]*"?\s*(\n|$)')
_IS_SPECIESNET = re.compile(r'\s*\{.*?"predictions"\s*:\s*\[', re.DOTALL)


class NotResults(WildlifeError):
    """A file is in no form of results."""


@dataclass
class ResultFile:
    """A result file holds rows by the path that it gives. The path is empty if the file's own name must tell."""

    rows: dict[str, list[Found]] = field(default_factory=lambda: defaultdict(list))
    cut_off: float | None = None
    """The score below which it has no rows, where that is known."""
    failed: set[str] = field(default_factory=set)
    """The paths that the tool could not analyse."""


def read_results(path: Path) -> ResultFile:
    data = read_bytes(path, TABLE_BYTES)
    text = "a workbook" if data.startswith(b"PK") else as_text(data, path)
    if not text.strip() and path.suffix.lower() == ".txt":  # as BirdNET writes Audacity's labels for a silent recording
        return ResultFile({"": []})
    if (
        _IS_SPECIESNET.match(text)
        and '"filepath"' in text
        and re.search('"(classifications|prediction|failures)"', text)
    ):
        return _speciesnet(path)
    if _IS_AUDACITY.match(text):
        return _long(read_table(path, ["start", "end", "label", "score"], headerless=True, text=text))
    try:
        table = read_table(path, [], _ALIASES, text=None if data.startswith(b"PK") else text)
    except WildlifeError as error:
        raise NotResults(str(error)) from None
    table = _in_usual_names(table)
    columns = set(table.columns)
    if "detections" in columns and "score" not in columns:
        raise WildlifeError(f"{path} has a detector's boxes, as MegaDetector writes them. Give a classifier's species.")
    if "start" in columns and not columns & {"end", "duration"}:
        raise WildlifeError(f"{path} has start times but no column named end. Add each row's end, in seconds.")
    if "score" in columns and columns & set(_NAMES):
        return _long(table)
    if columns & {"path", "start"} and columns - _NO_CLASSES and not columns & {"score", "selection", *_NAMES}:
        return _wide(table)
    raise NotResults(
        f"{path} is no table of results. It needs the columns path, label and score, or a path and a column for each "
        f"species. It has: {some(table.headings, 12)}."
    )


def _in_usual_names(table: Table) -> Table:
    """Renames the columns that are told by a pattern. Names that stand beside a prediction are the truth, and go."""
    names = {column: column for column in table.columns}
    for usual, pattern in _LIKE.items():
        alike = [old for old, new in names.items() if new not in _LIKE and re.fullmatch(pattern, old)]
        if alike and usual not in names.values():
            names[min(alike, key=lambda name: name == "offset")] = usual
    if {"predicted", "predicted_scientific"} & set(names.values()):
        usual_names = {"predicted": "label", "predicted_scientific": "scientific_name", **dict.fromkeys(_NAMES, "")}
        names = {old: usual_names.get(new, new) for old, new in names.items()}
    if list(names) == list(names.values()):
        return table
    rows = [Record(row.place, {names[old]: cell for old, cell in row.cells.items()}) for row in table.records]
    return Table(tuple(names[column] for column in table.columns), rows, table.headings)


def _span(row: Record) -> tuple[float, float] | tuple[None, None]:
    if not (row["start"] or row["end"]):
        return None, None
    start = number(row, "start")
    end = number(row, "end") if "end" in row.cells else start + number(row, "duration")
    if end < start:
        raise WildlifeError(f"{row.place}: it ends at {end:g} s, before its start at {start:g} s. Give the end time.")
    # In a Raven table of many files, the times run on from file to file.
    shift = number(row, "file_offset_s") - start if row["file_offset_s"] else 0
    return start + shift, end + shift


def _path(row: Record, table: Table) -> str:
    if "path" in table.columns and not row["path"]:
        raise WildlifeError(f"{row.place}: the path is empty. Fill it in or delete the row.")
    return f"{row['folder']}/{row['path']}" if row["folder"] else row["path"]


@lru_cache(maxsize=1 << 14)
def _label(scientific: str, common: str, other: str, code: str) -> Label:
    """Makes a row's label. In Audacity's form, a comma parts the scientific name from the common one."""
    first, comma, second = other.partition(", ")
    is_pair = comma and parse_label(f"{first}_{second}").scientific == first
    return named(scientific, common, f"{first}_{second}" if is_pair else other, code)


def _long(table: Table) -> ResultFile:
    """Reads a row for each detection. One with no species only says that its recording was analysed."""
    result = ResultFile()
    for row in table.records:
        label, found = _label(*map(row.__getitem__, _NAMES)), result.rows[_path(row, table)]
        if name_key(label.name) not in ("", "nocall"):
            found.append(Found(label, signed(row, "score"), *_span(row)))
        elif not label.name and row["score"]:
            raise WildlifeError(f"{row.place}: it has a score but no label. Fill that in, or empty the score.")
    stated = [signed(row, "min_conf") for row in table.records[:1] if row["min_conf"]]
    return ResultFile(result.rows or {"": []}, max(stated, default=None))


def _wide(table: Table) -> ResultFile:
    """Reads a row for each window or file, with a column for each class."""
    classes = {name: parse_label(text) for name, text in zip(table.columns, table.headings) if name not in _NO_CLASSES}
    of_words = [name for name in classes if all(re.match(r"(?i)(?!na)[^\W\d]", row[name]) for row in table.records)]
    classes = {name: label for name, label in classes.items() if name not in of_words}
    result = ResultFile(cut_off=0.0)
    for row in table.records:
        span = _span(row)
        # OpenSoundscape leaves the cells empty for a file that it could not read, which is no silence.
        scored = [Found(label, signed(row, name), *span) for name, label in classes.items() if row[name]]
        result.rows[_path(row, table)] += scored
        if not scored:
            result.failed.add(_path(row, table))
    return result


def _speciesnet(path: Path) -> ResultFile:
    """Reads the ensemble's one prediction for each photo where there is one, and else the classifier's best classes."""
    result = ResultFile(cut_off=0.0)
    try:
        for entry in read_json(path, read_text)["predictions"]:
            if entry.get("failures"):
                result.failed.add(str(entry["filepath"]))
                result.rows[str(entry["filepath"])] += []
                continue
            listed = entry.get("classifications", {})
            given = (
                [(entry["prediction"], entry["prediction_score"])]
                if "prediction" in entry
                else zip(listed["classes"], listed["scores"])
            )
            result.rows[str(entry["filepath"])] += [Found(parse_label(name), float(score)) for name, score in given]
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise WildlifeError(f"{path} is not as SpeciesNet's classifier writes it ({error!r}). Save it again.") from None
    return result
