"""Reads numbers from a table's cells, as people and spreadsheets write them."""

from __future__ import annotations

import math
import re
from contextlib import suppress

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.tables.reader import Record


def number(row: Record, column: str) -> float:
    """Reads a number, with a decimal point or comma. A time may also be written as m:ss or h:mm:ss."""
    if (text := row.cells.get(column, "")).replace(".", "", 1).isdecimal():
        return float(text)
    if not re.fullmatch(r"(\d+:){0,2}(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,2})?", text):
        raise WildlifeError(
            f"{row.place}: `{text}` under {row.own_name(column)} is no number of 0 or more. Write it like 12.5."
        )
    return sum(float(part) * 60.0**power for power, part in enumerate(reversed(text.replace(",", ".").split(":"))))


def signed(row: Record, column: str) -> float:
    """Reads any finite number, with a decimal point or comma, or as a percentage."""
    text = row[column]
    with suppress(ValueError):
        value = float(text.removesuffix("%").replace(",", ".").replace("\u2212", "-"))
        if math.isfinite(value):
            return value / 100 if text.endswith("%") else value
    raise WildlifeError(f"{row.place}: `{text}` under {row.own_name(column)} is no number. Write it like 0.85.")
