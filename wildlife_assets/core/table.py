"""The one reader of CSV and TSV files, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import read_text

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 25


@dataclass(frozen=True)
class Record:
    place: str
    """The file and the row's number as a spreadsheet shows it, for messages."""
    cells: Mapping[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    records: list[Record]


def read_table(path: Path, required: Sequence[str], aliases: Mapping[str, Iterable[str]] | None = None) -> Table:
    """Columns are named in lower case with underscores. An alias stands in only for a column that is absent."""
    text = read_text(path)
    delimiter, header_at, columns = _find_header(path, text, required, aliases or {})
    if repeated := sorted({name for name in columns if name and columns.count(name) > 1}):
        raise WildlifeError(f"{path} has more than one column named {', '.join(repeated)}. Rename or remove one.")
    rows = _rows(text, delimiter)
    records, problems, header = [], [], []
    try:
        for number, row in enumerate(rows, start=1):
            cells = [cell.strip() if cell.isascii() else _tidy(cell) for cell in row]
            if number == header_at:
                header = cells
            if number <= header_at or not any(cells) or cells == header or _is_comment(cells):
                continue
            place = f"{path}, row {number}"
            if any(cells[len(columns) :]):
                problems.append(
                    f"{place}: more cells than columns. Put quotes around a value that holds {delimiter!r}."
                )
            elif any(
                cell.count("\n") and cell.split("\n")[1].count(delimiter) >= len(columns) - 1 > 0 for cell in cells
            ):
                problems.append(f"{place}: a quote is left open and swallows the next rows. Close or remove it.")
            records.append(Record(place, dict(zip(columns, cells))))
    except csv.Error as error:
        raise WildlifeError(f"{path} is not a readable table ({error}). Check its quotes.") from None
    if problems:
        raise WildlifeError(listing(f"{path} has rows that do not fit its header:", problems))
    return Table(tuple(columns), records)


def _rows(text: str, delimiter: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", cell).replace("\xa0", " ")).strip()


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def _column(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _tidy(name))
    return re.sub(r"[\W_]+", "_", words.casefold()).strip("_")


def _find_header(
    path: Path, text: str, required: Sequence[str], aliases: Mapping[str, Iterable[str]]
) -> tuple[str, int, list[str]]:
    """The widest early row that names the required columns, so a title above the header does no harm."""
    found = []
    for delimiter in _DELIMITERS:
        try:
            for number, row in enumerate(islice(_rows(text[:200_000], delimiter), _HEADER_WITHIN), start=1):
                columns = [_column(cell) for cell in row]
                for name, others in aliases.items():
                    alias = next((other for other in others if other in columns), None)
                    if alias and name not in columns:
                        columns[columns.index(alias)] = name
                if set(required) <= set(columns):
                    found.append((delimiter, number, columns))
        except csv.Error:
            continue
    if not found:
        first = text.strip().split("\n")[0][:200]
        seen = f"Its first line is: {first}" if first else "It is empty."
        raise WildlifeError(f"{path} needs a header row with the columns {', '.join(required)}. {seen}")
    return max(found, key=lambda header: sum(map(bool, header[2])))
