"""Rewrites a golden set's manifest with corrected labels, and without the files that are left out."""

from __future__ import annotations

import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.core.text import as_unicode
from wildlife_assets.formats.entry import InputFile
from wildlife_assets.formats.manifests import SPECIES_COLUMNS, read_plain
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.photos import TAXON_COLUMNS
from wildlife_assets.suites.golden.rows import cell, names_in
from wildlife_assets.tables.editor import edited
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.tables.spreadsheet import csv_text
from wildlife_assets.taxonomy.keys import BINOMIAL, parse_label
from wildlife_assets.taxonomy.kinds import kind_of
from wildlife_assets.taxonomy.names import LabelIndex

NOTHING = Label("nocall")
"""The label of a blank photo in detection. Its row has no name."""
_DISPLAYED = re.compile(r"(.+?) *\(([A-Z][a-z]+(?: [a-z-]+){1,2})\)")


def label_meant(text: str, tasks: TaskSet) -> Label:
    """Returns the set's class of that name, or else a new one. A page writes a species as `Common (Scientific)`."""
    if tasks.tasks[0].segments and kind_of(Label(text)) == "blank":
        return NOTHING
    shown = _DISPLAYED.fullmatch(text)
    typed = Label(shown[2], shown[2], shown[1]) if shown else parse_label(text)
    index = LabelIndex(tasks.labels.values(), tasks.synonyms)
    return index.find(text) or index.match(typed) or typed


def corrected(
    place: GoldenLocation,
    manifest: Path | None,
    table: Table,
    tasks: TaskSet,
    attribute: str,
    changes: Mapping[str, Label | None],
) -> bytes:
    """Returns the manifest with these files relabelled, or left out for None. A set of folders gets a new one."""
    edits = _edits(place, table, tasks, attribute, changes)
    expected = [{**row.cells, **cells} for row, cells in edits if cells is not None]
    if not expected:
        raise WildlifeError("These decisions leave out every file of the set. Keep some.")
    if manifest is None:
        return csv_text(expected, table.columns).encode("utf-8", "surrogateescape")
    if not table.headings:
        raise WildlifeError(f"{manifest} is no plain table, so it is not rewritten. Make the changes in it yourself.")
    content = edited(manifest, table, {row.number: cells for row, cells in edits if cells != {}})
    if _rows_of(content, manifest.name) != list(map(_filled, expected)):
        raise WildlifeError(f"{manifest} cannot be rewritten without changing other cells. Save it as plain CSV first.")
    return content


def _edits(
    place: GoldenLocation, table: Table, tasks: TaskSet, attribute: str, changes: Mapping[str, Label | None]
) -> list[tuple[Record, dict[str, str] | None]]:
    """Returns each row with its new cells, or with None if it is to go."""
    ids = [as_unicode(place.locate(row["path"])[0]) for row in table.records]
    judged = _judged(table, ids, tasks)
    of_class = {truth: row for row, truth in judged}
    has_own_column = attribute in table.columns and attribute != "species"
    columns = [attribute] if has_own_column else _naming_columns(table, judged, tasks)
    first_rows = dict(zip(reversed(ids), reversed(table.records)))

    def new_cells(id: str, row: Record) -> dict[str, str] | None:
        if id not in changes:
            return {}
        label = changes[id]
        if label is None or row is not first_rows[id]:  # a photo has a row for each species
            return None
        return dict.fromkeys(columns, "") if label == NOTHING else _cells(label, columns, of_class.get(label.name), row)

    return [(row, new_cells(id, row)) for id, row in zip(ids, table.records)]


def _judged(table: Table, ids: Sequence[str], tasks: TaskSet) -> list[tuple[Record, str]]:
    """Returns the rows of the tasks, each with its class. In detection a task may have several."""
    if tasks.tasks[0].segments:
        found = map(LabelIndex(tasks.labels.values(), tasks.synonyms).match, names_in(table, "The manifest"))
        return [(row, label.name) for row, label in zip(table.records, found) if label]
    truths = {as_unicode(task.name): task.truth for task in tasks.tasks}
    return [(row, truths[id]) for id, row in zip(ids, table.records) if id in truths]


def _rows_of(content: bytes, name: str) -> list[dict[str, str]]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, name)
        copy.write_bytes(content)
        return [_filled(row.cells) for row in read_plain(InputFile(copy)).table.records]


def _filled(cells: Mapping[str, str]) -> dict[str, str]:
    return {column: value for column, value in cells.items() if value}


def _naming_columns(table: Table, judged: Sequence[tuple[Record, str]], tasks: TaskSet) -> list[str]:
    """Lists the columns that say which class a row is. `judged` has each row with its class."""
    lineage = TAXON_COLUMNS if tasks.modality == "image" else ()
    present = [column for column in (*SPECIES_COLUMNS, *lineage) if column in table.columns]
    others = {column for column in ("species", "label") if _is_shared(column, judged)}
    if any(_has_a_note(row, truth, tasks) for row, truth in judged):
        others.add("label")
    return [column for column in present if column not in others]


def _is_shared(column: str, judged: Sequence[tuple[Record, str]]) -> bool:
    """Tells whether several classes have one value in a column, such as `song`."""
    classes: dict[str, set[str]] = defaultdict(set)
    for row, truth in judged:
        classes[cell(row, column)].add(truth)
    return any(value and len(names) > 1 for value, names in classes.items())


def _has_a_note(row: Record, truth: str, tasks: TaskSet) -> bool:
    """Tells whether `label` holds words of its own beside another column of names."""
    given = cell(row, "label")
    is_named = any(cell(row, column) for column in SPECIES_COLUMNS if column != "label")
    return bool(given) and is_named and not given.isdecimal() and label_meant(given, tasks).name != truth


def _cells(label: Label, columns: list[str], example: Record | None, row: Record) -> dict[str, str]:
    """Spells a class as another of its rows does. Of a new class, the names that are not known are left empty."""
    if example:
        return {column: example[column] for column in columns}
    names = _names(label, row)
    cells = {column: names.get(column, "") for column in columns}
    return cells if any(cells.values()) else {**cells, columns[0]: label.name}


def _names(label: Label, row: Record) -> dict[str, str]:
    is_scientific = label.scientific or BINOMIAL.fullmatch(label.name)
    return {
        "scientific_name": label.name if is_scientific else "",
        "common_name": label.common if is_scientific else label.name,
        **{column: label.name for column in ("species", "label") if row[column] and not row[column].isdecimal()},
    }
