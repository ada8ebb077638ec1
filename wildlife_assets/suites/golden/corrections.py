"""This module rewrites a golden set's manifest with corrected labels, and without the files that are left out."""

from __future__ import annotations

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.core.text import as_unicode
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.rows import SPECIES_COLUMNS, cell
from wildlife_assets.tables.editor import edited
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.tables.spreadsheet import csv_text
from wildlife_assets.taxonomy.keys import BINOMIAL, parse_label
from wildlife_assets.taxonomy.names import LabelIndex

_DISPLAYED = re.compile(r"(.+?) *\(([A-Z][a-z]+(?: [a-z-]+){1,2})\)")


def label_meant(text: str, tasks: TaskSet) -> Label:
    """Returns the set's class of that name, or else a new one. A page writes a species as `Common (Scientific)`."""
    shown = _DISPLAYED.fullmatch(text)
    typed = Label(shown[2], shown[2], shown[1]) if shown else parse_label(text)
    index = LabelIndex(tasks.labels.values(), tasks.synonyms)
    return index.find(text) or index.match(typed) or typed


def corrected(place: GoldenLocation, tasks: TaskSet, attribute: str, changes: Mapping[str, Label | None]) -> bytes:
    """Returns the manifest with these files relabelled, or left out for None. A set of folders gets a new one."""
    table = place.table(Counter())
    ids = [as_unicode(place.locate(row["path"])[0]) for row in table.records]
    truths = {as_unicode(task.name): task.truth for task in tasks.tasks}
    of_class = {truths[id]: row for id, row in zip(ids, table.records) if id in truths}
    columns = (
        [attribute]
        if attribute in table.columns and attribute != "species"
        else _naming_columns(table, ids, truths, tasks)
    )
    edits = [
        (row, None if (label := changes[id]) is None else _cells(label, columns, of_class.get(label.name), row))
        if id in changes
        else (row, {})
        for id, row in zip(ids, table.records)
    ]
    expected = [{**row.cells, **cells} for row, cells in edits if cells is not None]
    if not expected:
        raise WildlifeError("These decisions leave out every file of the set. Keep some.")
    if not place.manifest:
        return csv_text(expected, table.columns).encode("utf-8", "surrogateescape")
    path = Path(place.manifest)
    if not table.headings:
        raise WildlifeError(f"{path} is a COCO file, which is not rewritten. Make the changes in it yourself.")
    content = edited(path, table, {row.number: cells for row, cells in edits if cells != {}})
    with tempfile.TemporaryDirectory() as scratch:
        (copy := Path(scratch, path.name)).write_bytes(content)
        again = place.read(str(copy), Counter())
    if [_filled(row.cells) for row in again.records] != list(map(_filled, expected)):
        raise WildlifeError(f"{path} cannot be rewritten without changing other cells. Save it as plain CSV first.")
    return content


def _filled(cells: Mapping[str, str]) -> dict[str, str]:
    return {column: value for column, value in cells.items() if value}


def _naming_columns(table: Table, ids: list[str], truths: Mapping[str, str], tasks: TaskSet) -> list[str]:
    """Lists the columns that say which class a row is. A `label` that several share, such as `song`, is not one."""
    classes: dict[tuple[str, str], set[str]] = defaultdict(set)
    present = [column for column in SPECIES_COLUMNS if column in table.columns]
    for id, row in zip(ids, table.records):
        for column in (column for column in present if id in truths and cell(row, column)):
            classes[column, cell(row, column)].add(truths[id])
    shared = {column for (column, _), names in classes.items() if len(names) > 1 and column in ("species", "label")}
    # Beside another column of names, a `label` in words of its own is a note.
    notes = (
        row
        for id, row in zip(ids, table.records)
        if id in truths and (given := cell(row, "label")) and not given.isdecimal()
        if any(cell(row, column) for column in present if column != "label")
        and label_meant(given, tasks).name != truths[id]
    )
    return [column for column in present if column not in shared and not (column == "label" and any(notes))]


def _cells(label: Label, columns: list[str], example: Record | None, row: Record) -> dict[str, str]:
    """Spells a class as another of its rows does. Of a new class, the names that are not known are left empty."""
    if example:
        return {column: example[column] for column in columns}
    is_scientific = label.scientific or BINOMIAL.fullmatch(label.name)
    names = {
        "scientific_name": label.name if is_scientific else "",
        "common_name": label.common if is_scientific else label.name,
        **{column: label.name for column in ("species", "label") if row[column] and not row[column].isdecimal()},
    }
    cells = {column: names.get(column, "") for column in columns}
    return cells if any(cells.values()) else {**cells, columns[0]: label.name}
