"""Writes fitted cut-offs as the table that `min_confidence` takes, and keeps what people typed into it."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path

from wildlife_assets.config.model import cut_off
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, editing, write_atomic
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.grading.detection.cut_offs import COLUMNS
from wildlife_assets.grading.detection.deployment import FITTED_ON, recording_marks
from wildlife_assets.tables.reader import Record, Table, read_table
from wildlife_assets.tables.spreadsheet import as_typed, comments_in, csv_text
from wildlife_assets.taxonomy.keys import keys_of, parse_label

_AS_WRITTEN = "as_written"
"""The column with a checksum of the row's cut-off and note, by which an edited row is known."""
_OWN_COLUMNS = (*COLUMNS, _AS_WRITTEN, FITTED_ON)


@dataclass
class Written:
    """What became of the table that was there before."""

    kept: list[Row] = field(default_factory=list)
    """The rows that a person edited or added, which stay as they were."""
    replaced: dict[str, str] = field(default_factory=dict)
    """By species, the cut-off that gave way to another."""
    copy: Path | None = None
    """Where the table was copied to, if it had no checksums and so may have had edits that cannot be told."""


def write_cut_offs(path: Path, fitted: list[Row], tasks: TaskSet) -> Written:
    """Writes the fitted rows in place of the unedited ones. Edited rows, added columns and comments stay."""
    with editing(path) as target:
        earlier, written = _earlier_table(target), Written()
        rows = _merged(fitted, earlier.records, tasks, written)
        if earlier.records and _AS_WRITTEN not in earlier.columns:
            written.copy = path.with_name(f"{path.stem}.earlier{path.suffix}")
            write_atomic(written.copy, target.read_bytes())
        write_atomic(target, _text(rows, tasks) + comments_in(target, earlier))
    return written


def _earlier_table(path: Path) -> Table:
    if not (path.exists() and path.stat().st_size):
        return Table((), [])
    with suppress(WildlifeError):
        table = read_table(path, ["species", "min_confidence", FITTED_ON])
        if table.delimiter:
            return table
    raise WildlifeError(
        f"{path} was not written by this command, or can no longer be read, and is not replaced. Name another file."
    )


def _merged(fitted: list[Row], earlier: list[Record], tasks: TaskSet, written: Written) -> list[Row]:
    """Returns the new table's rows, and notes in `written` what became of the earlier ones."""
    by_species = _by_species(earlier, tasks)
    rows = []
    for new in fitted:
        if not any(map(_is_edited, by_species[new["species"]])):
            rows.append(_in_place_of(by_species.pop(new["species"]), new, written))
    left = chain.from_iterable(by_species.values())
    written.kept = [_cells(row) for row in left if _is_edited(row) or any(_added_cells(row).values())]
    return [*rows, *written.kept]


def _by_species(rows: list[Record], tasks: TaskSet) -> dict[str | None, list[Record]]:
    """Groups rows by the set's species that they name, by any of its names. The others are under None."""
    species_by_key = {key: name for name, label in tasks.labels.items() for key in keys_of(label)}
    groups = defaultdict(list)
    for row in rows:
        keys = [key for key in keys_of(parse_label(row["species"])) if key in species_by_key]
        groups[species_by_key[keys[0]] if keys else None].append(row)
    return groups


def _is_edited(row: Record) -> bool:
    if not (row["species"] or row["min_confidence"] or row["note"]):  # it only names further recordings
        return False
    if not row[_AS_WRITTEN]:  # added by hand, or of an earlier release, where a fitted cut-off has its figures
        return _AS_WRITTEN in row.cells or not row["segments"] or bool(row["min_confidence"]) != bool(row["precision"])
    return row[_AS_WRITTEN] != _checksum(row["min_confidence"], row["note"])


def _checksum(given: object, note: str | None) -> str:
    """Hashes the two cells that people edit. A spreadsheet may respell the number, as in 0,30."""
    return "x" + sha256_json([_number(given), note or ""])[:7]


def _number(given: object) -> object:
    with suppress(ValueError):
        return cut_off(given)
    return given or None


def _cells(row: Record) -> Row:
    return {name: as_typed(cell) for name, cell in row.cells.items() if name}


def _added_cells(row: Record) -> Row:
    return {name: cell for name, cell in _cells(row).items() if name not in _OWN_COLUMNS}


def _in_place_of(before: list[Record], row: Row, written: Written) -> Row:
    """Returns a fitted row, with the cells of the user's own columns from the row that it replaces."""
    added: Row = {}
    for each in before:
        added.update(_added_cells(each))
        if each["min_confidence"] and _number(each["min_confidence"]) != row.get("min_confidence"):
            written.replaced[row["species"]] = each["min_confidence"]
    return {**added, **row, _AS_WRITTEN: _checksum(row.get("min_confidence"), row.get("note"))}


def _text(rows: list[Row], tasks: TaskSet) -> str:
    marked = [{**(row or {}), FITTED_ON: mark} for row, mark in zip_longest(rows, recording_marks(tasks, len(rows)))]
    added = dict.fromkeys(name for row in rows for name in row if name not in _OWN_COLUMNS)
    return csv_text(marked, [*COLUMNS, *added, _AS_WRITTEN, FITTED_ON])
