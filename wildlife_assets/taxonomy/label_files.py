"""This module reads a list of a model's classes: one a line, a table, or JSON."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_text
from wildlife_assets.core.records import Label
from wildlife_assets.tables.reader import read_table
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
    "index": ["idx", "class_id", "class_index"],
}
_NAMES = {name for column, others in _COLUMNS.items() if column != "index" for name in (column, *others)}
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
    first, *later = [_words(line) for line in lines[:_HEADER_WITHIN]] or [()]
    header = next((words for words in later if len(_NAMES.intersection(words)) > 1), first)
    if len(header) == 1 and (header[0] in _NAMES or _PERCH_HEADER.fullmatch(header[0])):
        return LabelFile([parse_label(line.strip().strip('"')) for line in lines[1:]], header)
    if _NAMES.isdisjoint(header):
        return LabelFile(list(map(parse_label, lines)))
    rows = read_table(path, [], _COLUMNS).records
    if all(row["index"].isdecimal() for row in rows):
        rows.sort(key=lambda row: int(row["index"]))
    return LabelFile([named(row["scientific_name"], row["common_name"], row["label"]) for row in rows], header)


def _words(line: str) -> tuple[str, ...]:
    return tuple(re.sub(r"\W+", "_", word.strip('" ').lower()) for word in re.split("[,;\t]", line))


def read_labels(path: Path) -> list[Label]:
    return read_label_file(path).labels


def _from_json(text: str, path: Path) -> list[str]:
    """Reads a list of names, or names by number as in the `id2label` of a Hugging Face config."""
    with suppress(ValueError, RecursionError):
        given = json.loads(text)
        names = given.get("id2label", given) if isinstance(given, dict) else given
        names = [names[key] for key in sorted(names, key=int)] if isinstance(names, dict) else list(names)
        if all(isinstance(name, str) for name in names):
            return names
    raise WildlifeError(f"{path} is no list of labels. Save one name a line, in the order of the model's outputs.")
