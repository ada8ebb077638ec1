"""This module changes or removes rows of a table's file, and leaves the rest of the file as it is."""

from __future__ import annotations

import csv
import gzip
import io
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Optional

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import as_text, read_bytes
from wildlife_assets.tables.reader import Table

Edits = Mapping[int, Optional[Mapping[str, str]]]
"""By a row's number, its new cells by column, or None if the row is to go."""
_AS_CSV = "Save it as CSV in UTF-8, and apply the changes to that."


def edited(path: Path, table: Table, edits: Edits) -> bytes:
    """Returns the file's content with the edits made. `table` is what the table reader made of that file."""
    data = read_bytes(path)
    if table.sheet:
        content = _workbook(data, path, table, edits)
    else:
        # The reader has chosen an encoding, and these differ from its text only in their line ends.
        encoding = _encoding_of(data, as_text(data, path))
        text = data.decode(encoding)
        mark, text = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
        text = _delimited(text, table, edits) if table.delimiter else _json(text, path, table, edits)
        try:
            content = (mark + text).encode(encoding)
        except UnicodeEncodeError as error:
            raise WildlifeError(f"The encoding of {path} has no {error.object[error.start]}. {_AS_CSV}") from None
    return gzip.compress(content, mtime=0) if path.suffix.lower() == ".gz" else content


def _encoding_of(data: bytes, text: str) -> str:
    for encoding in ("utf-8", "cp1252", "utf-16-le", "utf-16-be"):
        with suppress(UnicodeDecodeError):
            if data.decode(encoding).lstrip("\ufeff").splitlines() == text.lstrip("\ufeff").splitlines():
                return encoding
    return "latin-1"


def _delimited(text: str, table: Table, edits: Edits) -> str:
    lines, kept, start = list(io.StringIO(text, newline="")), io.StringIO(newline=""), 0
    reader = csv.reader(lines, delimiter=table.delimiter, skipinitialspace=True)
    for number, cells in enumerate(reader, start=1):
        own, start = "".join(lines[start : reader.line_num]), reader.line_num
        if number not in edits:
            kept.write(own)
        elif (changes := edits[number]) is not None:
            cells += [""] * (len(table.columns) - len(cells))
            for column, value in changes.items():
                cells[table.columns.index(column)] = value
            row = io.StringIO(newline="")
            csv.writer(row, delimiter=table.delimiter).writerow(cells)
            kept.write(row.getvalue().removesuffix("\r\n") + own[len(own.rstrip("\r\n")) :])
    return kept.getvalue()


def _json(text: str, path: Path, table: Table, edits: Edits) -> str:
    is_list, items = text.lstrip().startswith("["), None
    with suppress(ValueError):
        items = json.loads(text) if is_list else [json.loads(line) for line in text.split("\n") if line.strip()]
    if not (items and len(items) >= len(table.records) and all(isinstance(item, dict) for item in items)):
        raise WildlifeError(f"{path} is neither a list of objects nor JSON Lines, so it is not rewritten. {_AS_CSV}")
    headings = dict(zip(table.columns, table.headings))
    rows = [
        {**item, **{headings[column]: value for column, value in changes.items()}}
        for number, item in enumerate(items, start=1)
        if (changes := edits.get(number, {})) is not None
    ]
    if is_list:
        return json.dumps(rows, indent=2, ensure_ascii=False) + "\n"
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _workbook(data: bytes, path: Path, table: Table, edits: Edits) -> bytes:
    import openpyxl

    workbook = openpyxl.load_workbook(io.BytesIO(data))
    if any(cell.data_type == "f" for sheet in workbook.worksheets for row in sheet.iter_rows() for cell in row):
        raise WildlifeError(f"{path} has formulas, whose results would be lost if it were rewritten. {_AS_CSV}")
    sheet = workbook[table.sheet]
    if None in edits.values() and (sheet.merged_cells.ranges or sheet.tables):
        raise WildlifeError(
            f"{path} has merged cells or a formatted table, which deleting a row would upset. {_AS_CSV}"
        )
    for number, changes in sorted(edits.items(), reverse=True):
        if changes is None:
            sheet.delete_rows(number)
        for column, value in (changes or {}).items():
            sheet.cell(number, table.columns.index(column) + 1).value = value or None
    for cell in (cell for row in sheet.iter_rows() for cell in row if cell.hyperlink):
        cell.hyperlink.ref = cell.coordinate  # openpyxl leaves a link at the row that its cell came from
    saved = io.BytesIO()
    workbook.save(saved)
    return saved.getvalue()
