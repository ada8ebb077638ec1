"""Reads how a model is deployed: its cut-offs, and the list of classes that it may report."""

from __future__ import annotations

import csv
import io
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from wildlife_assets.config.defaults import DEFAULT_MIN_CONFIDENCE
from wildlife_assets.config.model import cut_off
from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.tables.reader import Record, read_table
from wildlife_assets.taxonomy.keys import keys_of, parse_label
from wildlife_assets.taxonomy.label_files import read_labels

FITTED_ON = "fitted_on"
_ALIASES = {
    "species": ["scientific_name", "common_name", "label", "name", "class", "species_code"],
    "min_confidence": ["threshold", "cut_off", "cutoff", "min_conf", "confidence"],
}
_DIGITS, _RELEASED_DIGITS = 12, 8
_FEWEST_IN_A_CELL, _MOST_IN_A_CELL = 200, 2400
"""A spreadsheet's cell holds 32,767 characters."""


def recording_marks(tasks: TaskSet, rows: int) -> list[str]:
    """Names every recording of a set by hash, as the `fitted_on` cells of a table with so many rows.

    Each cell names a small set whole, and a large set is spread over the cells. A very large one needs further cells.
    """
    hashes = sorted({media.sha256[:_DIGITS] for media in tasks.media})
    size = min(max(_FEWEST_IN_A_CELL, math.ceil(len(hashes) / rows)), _MOST_IN_A_CELL)
    cells = ["/".join(hashes[start : start + size]) + "/" for start in range(0, len(hashes), size)]
    return [cells[number % len(cells)] for number in range(max(rows, len(cells)))]


class Deployment:
    """The cut-offs and the species list that turn scores into detections. Classes are given as their name keys."""

    def __init__(self, min_confidence: float | Path | None = None, species_list: Path | None = None) -> None:
        self._table = min_confidence if isinstance(min_confidence, Path) else None
        self._common = min_confidence if isinstance(min_confidence, float) else DEFAULT_MIN_CONFIDENCE
        self._list = species_list

    @cached_property
    def _rows(self) -> list[Record]:
        pair = ("species", "min_confidence")
        rows = read_table(self._table, pair, _ALIASES, pair=pair).records if self._table else []
        if self._table and not rows:
            raise WildlifeError(
                f"{self._table} has no rows. Add one for each species, or give a number as the cut-off."
            )
        return rows

    @cached_property
    def _listed(self) -> list[Label]:
        return read_labels(self._list) if self._list else []

    def described(self) -> Row:
        """Returns the cut-off and the list as settings. A file is given by a hash of what it says."""
        table = sha256_json(sorted([row["species"], row["min_confidence"]] for row in self._rows))[:12]
        listed = sha256_json(sorted(label.line for label in self._listed))[:12]
        return {
            "min_confidence": f"table {table}" if self._table else self._common,
            "species_list": f"list {listed}" if self._list else None,
        }

    def file_names(self) -> dict[str, str]:
        files = {"min_confidence": self._table, "species_list": self._list}
        return {key: path.name for key, path in files.items() if path}

    def file_lines(self) -> dict[str, list[str]]:
        """Returns what the table and the list say, so that a baseline can hand them on."""
        columns = ("species", "min_confidence", FITTED_ON)
        table = [",".join(columns), *(_as_line([row[column] for column in columns]) for row in self._rows)]
        files = {"min_confidence": table, "species_list": [label.line for label in self._listed]}
        return {key: files[key] for key in self.file_names()}

    def was_fitted_on(self, tasks: TaskSet) -> bool:
        marks = {mark for row in self._rows for mark in row[FITTED_ON].split("/") if mark}
        return any(media.sha256[:digits] in marks for media in tasks.media for digits in (_DIGITS, _RELEASED_DIGITS))

    def cut_offs(self, classes: Sequence[Collection[str]], known: Collection[str] | None) -> list[float]:
        """Returns each class's cut-off. `known` has the keys of species that are no class, but may be in the table.

        It is None for a model whose classes are not all known.
        """
        numbers = defaultdict(list)
        for number, keys in enumerate(classes):
            for key in keys:
                numbers[key].append(number)
        given: dict[int, float] = {}
        problems = [
            f"{row.place}: {problem}"
            for row in self._rows
            if row["min_confidence"] and (problem := _apply(row, numbers, known, given))
        ]
        if problems:
            raise WildlifeError(listing(f"{self._table} cannot be used as `min_confidence`:", problems))
        return [given.get(number, self._common) for number in range(len(classes))]

    def unused_rows(self, classes: Sequence[Collection[str]]) -> list[str]:
        """Returns the table's names that fit none of these classes."""
        known = {key for keys in classes for key in keys}
        names = (row["species"] for row in self._rows if row["min_confidence"])
        return [name for name in names if known.isdisjoint(keys_of(parse_label(name)))]

    def has_row_for(self, keys: Collection[str]) -> bool:
        return any(key in keys for row in self._rows for key in keys_of(parse_label(row["species"])))

    def reports(self, classes: Sequence[Collection[str]]) -> list[bool]:
        """Tells of each class whether the species list lets the model report it."""
        listed = {key for label in self._listed for key in keys_of(label)}
        allowed = [not self._list or not listed.isdisjoint(keys) for keys in classes]
        if self._list and not any(allowed):
            raise WildlifeError(f"{self._list} names none of the model's classes. Write one of its labels a line.")
        return allowed


def _as_line(cells: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()


def _apply(
    row: Record, numbers: Mapping[str, list[int]], known: Collection[str] | None, given: dict[int, float]
) -> str | None:
    """Enters a row's cut-off in `given` for each class that it names, and returns what is wrong with the row."""
    keys = keys_of(parse_label(row["species"]))
    try:
        value = cut_off(row["min_confidence"])
    except ValueError as error:
        return f"{error}."
    named = [number for key in keys for number in numbers.get(key, ())]
    if known is not None and not named and not any(key in known for key in keys):
        return f"the model has no class `{row['species']}`. Mend or delete the row."
    if any(given.setdefault(number, value) != value for number in named):
        return f"{row['species']} has two cut-offs. Delete one."
    return None
