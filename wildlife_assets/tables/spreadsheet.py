"""This module writes CSV in which text stays text when a spreadsheet opens it."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence

from wildlife_assets.core.files import Row


def csv_text(rows: Iterable[Row], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))


def as_typed(cell: str) -> str:
    """Takes off the apostrophe that kept a cell from being a formula."""
    return cell[1:] if cell.startswith("'") and is_formula(cell[1:]) else cell


def _inert(value: object) -> object:
    if not isinstance(value, str):
        return value
    return ("'" if is_formula(value) else "") + value.replace("\0", "")
