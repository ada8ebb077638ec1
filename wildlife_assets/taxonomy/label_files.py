"""Reads a list of a model's classes: one a line, a table, or JSON."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_text
from wildlife_assets.core.labels import Label
from wildlife_assets.core.nesting import parse_json
from wildlife_assets.tables.reader import Record, Table, read_table
from wildlife_assets.taxonomy.keys import named, parse_label

_COLUMNS = {
    "scientific_name": ["sci_name", "scientificname", "latin_name", "scientific"],
    "common_name": ["com_name", "primary_com_name", "commonname", "english_name"],
    "label": [
        "labels",
        "species",
        "class_name",
        "display_name",
        "name",
        "category",
        "class",
        "classes",
        "primary_label",
    ],
    "species_code": ["ebird_code", "code"],
}
_NAMES = {name for column, others in _COLUMNS.items() for name in (column, *others)}
_HEADER_WITHIN = 6
_PERCH_HEADER = re.compile(r"(inat|ebird)20\d\d(_\w+)?")


@dataclass(frozen=True)
class LabelFile:
    """A label file names classes in the order of a model's outputs."""

    labels: list[Label]
    header: tuple[str, ...] = ()
    """The words of its first line, if that is no class. They can tell whose file it is."""


def read_label_file(path: Path) -> LabelFile:
    text = read_text(path)
    if re.match(r'\s*[\[{]\s*"', text):
        return LabelFile(list(map(parse_label, _from_json(text, path))))
    lines = [line for line in text.split("\n") if line.strip()]
    header = _header(lines)
    if len(header) == 1 and (header[0] in _NAMES or _PERCH_HEADER.fullmatch(header[0])):
        return LabelFile([parse_label(line.strip().strip('"')) for line in lines[1:]], header)
    if header == ("", "0"):  # as pandas saves a bare list
        return LabelFile([parse_label(line.partition(",")[2].strip('"')) for line in lines[1:]])
    if _NAMES.isdisjoint(header):
        return LabelFile(list(map(parse_label, lines)))
    return LabelFile(_from_table(read_table(path, [], _COLUMNS)), header)


def _header(lines: list[str]) -> tuple[str, ...]:
    """Returns the words of the first line, or of an early one below a title that names several columns."""
    first, *later = [_words(line) for line in lines[:_HEADER_WITHIN]] or [()]
    return next((words for words in later if len(_NAMES.intersection(words)) > 1), first)


def _from_table(table: Table) -> list[Label]:
    """Reads a row for each class. A column that numbers the rows from 0 or from 1 gives their order, and no name."""
    numbers = [name for name in table.columns if all(row[name].isdecimal() for row in table.records)]
    rows = _in_order(table.records, numbers)
    other = next((name for name in ("label", *_COLUMNS["label"]) if name in table.columns and name not in numbers), "?")
    return [named(row["scientific_name"], row["common_name"], row[other], row["species_code"]) for row in rows]


def _in_order(rows: list[Record], numbers: list[str]) -> list[Record]:
    for column in numbers:
        if sorted(int(row[column]) for row in rows) in (list(range(len(rows))), list(range(1, len(rows) + 1))):
            return sorted(rows, key=lambda row: int(row[column]))
    return rows


def _words(line: str) -> tuple[str, ...]:
    return tuple(re.sub(r"\W+", "_", word.strip('" ').lower()) for word in re.split("[,;\t]", line))


def read_labels(path: Path) -> list[Label]:
    return read_label_file(path).labels


def _from_json(text: str, path: Path) -> list[str]:
    """Reads a list of names, names by number as in a Hugging Face config's `id2label`, or numbers by name."""
    with suppress(ValueError):
        given = parse_json(text)
        names = _by_number(given.get("id2label", given)) if isinstance(given, dict) else list(given)
        names = [each[-1] if each and isinstance(each, list) else each for each in names]
        if all(isinstance(name, str) for name in names):
            return names
    raise WildlifeError(f"{path} is no list of labels. Save one name a line, in the order of the model's outputs.")


def _by_number(names: Any) -> list[Any]:
    if not isinstance(names, dict):
        return list(names)
    if all(isinstance(number, int) for number in names.values()):
        names = {number: name for name, number in names.items()}
    return [names[key] for key in sorted(names, key=int)]
