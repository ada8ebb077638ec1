"""Writes CSV in which text stays text when a spreadsheet opens it."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from wildlife_assets.core.files import Row, read_text
from wildlife_assets.tables.reader import Table, is_comment, tidy_cells


def csv_text(rows: Iterable[Row], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def comments_in(path: Path, table: Table) -> str:
    """Returns a table's comments as CSV, and its title as one more. The reader passes over them; a rewrite must not."""
    if not table.delimiter:
        return ""
    rows = csv.reader(io.StringIO(read_text(path)), delimiter=table.delimiter, skipinitialspace=True)
    text, is_above_header = io.StringIO(), True
    for cells in map(tidy_cells, rows):
        is_above_header = is_above_header and tuple(cells) != table.headings
        if any(cells) and (is_above_header or is_comment(cells)):
            line = f"{table.delimiter} ".join(filter(None, cells))
            csv.writer(text).writerow([line if line.startswith("#") else f"# {line}"])
    return text.getvalue()


def is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))


def as_typed(cell: str) -> str:
    """Takes off the apostrophe that kept a cell from being a formula."""
    return cell[1:] if cell.startswith("'") and is_formula(cell[1:]) else cell


def inert(value: object) -> object:
    """Guards text that a spreadsheet would take for a formula."""
    if not isinstance(value, str):
        return value
    return ("'" if is_formula(value) else "") + value.replace("\0", "")
