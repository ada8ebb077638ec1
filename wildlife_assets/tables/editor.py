"""Changes, adds or removes rows of a table's file, and leaves the rest of the file as it is."""

from __future__ import annotations

import csv
import gzip
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, Optional

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import as_text, read_bytes
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.tables.reader import Table
from wildlife_assets.tables.spreadsheet import inert

Edits = Mapping[int, Optional[Mapping[str, str]]]
"""By a row's number, its new cells by column, or None if the row is to go."""
_AS_CSV = "Save it as CSV in UTF-8, and apply the changes to that."


def edited(path: Path, table: Table, edits: Edits) -> bytes:
    """Returns the file's content with the edits made. `table` is what the table reader made of that file."""
    if table.sheet:
        return _packed(_workbook(read_bytes(path, TABLE_BYTES), path, table, edits), path)
    if table.delimiter:
        return _with_text(path, lambda text: _delimited(text, table, edits))
    return _with_text(path, lambda text: _json(text, path, table, edits))


def appended(path: Path, table: Table, rows: Iterable[Mapping[str, str]]) -> bytes:
    """Returns the content of a CSV file with rows added at its end, in its own columns, separator and encoding."""
    if not table.delimiter:
        raise WildlifeError(f"{path} is no CSV file, so no rows are added to it. {_AS_CSV}")
    added = io.StringIO(newline="")
    writer = csv.writer(added, delimiter=table.delimiter)
    writer.writerows([inert(row.get(column, "")) for column in table.columns] for row in rows)
    return _with_text(path, lambda text: text + ("" if text.endswith("\n") else "\r\n") + added.getvalue())


def _with_text(path: Path, change: Callable[[str], str]) -> bytes:
    data = read_bytes(path, TABLE_BYTES)
    # The reader has chosen an encoding, and these differ from its text only in their line ends.
    encoding = _encoding_of(data, as_text(data, path))
    text = data.decode(encoding)
    mark, text = ("\ufeff", text[1:]) if text.startswith("\ufeff") else ("", text)
    try:
        return _packed((mark + change(text)).encode(encoding), path)
    except UnicodeEncodeError as error:
        raise WildlifeError(f"The encoding of {path} has no {error.object[error.start]}. {_AS_CSV}") from None


def _packed(content: bytes, path: Path) -> bytes:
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
    is_list = text.lstrip().startswith("[")
    items = _objects(text, is_list)
    if not items or len(items) < len(table.records):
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


def _objects(text: str, is_list: bool) -> list[dict[str, Any]]:
    with suppress(ValueError):
        items = json.loads(text) if is_list else [json.loads(line) for line in text.split("\n") if line.strip()]
        if all(isinstance(item, dict) for item in items):
            return list(items)
    return []


def _workbook(data: bytes, path: Path, table: Table, edits: Edits) -> bytes:
    import openpyxl

    workbook = openpyxl.load_workbook(io.BytesIO(data))
    sheet = workbook[table.sheet]
    _refuse_if_fragile(workbook, sheet, path, deletes=None in edits.values())
    for number, changes in sorted(edits.items(), reverse=True):
        if changes is None:
            sheet.delete_rows(number)
        for column, value in (changes or {}).items():
            sheet.cell(number, table.columns.index(column) + 1).value = value or None
    for cell in (cell for cell in _cells(sheet) if cell.hyperlink):
        cell.hyperlink.ref = cell.coordinate  # openpyxl leaves a link at the row that its cell came from
    saved = io.BytesIO()
    workbook.save(saved)
    return saved.getvalue()


def _refuse_if_fragile(workbook: Any, sheet: Any, path: Path, *, deletes: bool) -> None:
    if any(cell.data_type == "f" for each in workbook.worksheets for cell in _cells(each)):
        raise WildlifeError(f"{path} has formulas, whose results would be lost if it were rewritten. {_AS_CSV}")
    if deletes and (sheet.merged_cells.ranges or sheet.tables):
        raise WildlifeError(
            f"{path} has merged cells or a formatted table, which deleting a row would upset. {_AS_CSV}"
        )


def _cells(sheet: Any) -> Iterator[Any]:
    return (cell for row in sheet.iter_rows() for cell in row)
