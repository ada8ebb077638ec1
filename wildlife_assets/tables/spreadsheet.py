"""Writes CSV in which text stays text when a spreadsheet opens it."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from wildlife_assets.core.files import Row, read_text


def csv_text(rows: Iterable[Row], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def comments_in(path: Path, delimiter: str) -> str:
    """Returns a table's comment lines as CSV. The reader passes over them, and a rewrite must keep them."""
    rows = csv.reader(io.StringIO(read_text(path)), delimiter=delimiter) if delimiter else ()
    text = io.StringIO()
    csv.writer(text).writerows(row[:1] for row in rows if row and row[0].startswith("#") and not any(row[1:]))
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
