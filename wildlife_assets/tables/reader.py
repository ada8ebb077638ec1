"""The one reader of tables as people and programs save them: CSV, TSV, JSON, JSON Lines and xlsx."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Callable

from wildlife_assets.core.errors import WildlifeError, listing, some
from wildlife_assets.core.files import as_text, read_bytes
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.tables.json_rows import from_json
from wildlife_assets.tables.workbook import from_workbook

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson", ".json", ".txt")
_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 25
_HEADER_CHARACTERS = 1_000_000
_PIECE_CHARACTERS = 1 << 16
_BLOCK_CELLS = 50_000
_IS_JSON = re.compile(r"""\s*(\{\s*["'}]|\[\s*[\[\]{"])""")
_SURELY_A_HEADER = 3
"""A first row with so many known columns is no title, so the rows below it need not be tried."""
_END = "#\x03"
"""A comment line after the last, which only a quote that is never closed takes in."""
_FILE = re.compile(r"(?i)\.(wav|flac|ogg|mp3|m4a|webm|jpe?g|png)[,;\t|]")

Aliases = Mapping[str, Iterable[str]]


@dataclass
class Record:
    """A record is one row. A column that it lacks reads as empty."""

    place: str
    """The file and the row's number as a spreadsheet shows it, for messages."""
    cells: Mapping[str, str]
    number: int = 0
    """The row's number in a spreadsheet, or the item's in JSON."""
    roles: Mapping[str, str] | None = None
    """The file's own name for each column that was renamed."""

    def own_name(self, column: str) -> str:
        return (self.roles or {}).get(column, column)

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    records: list[Record]
    headings: tuple[str, ...] = ()
    """The columns' names as the file spells them."""
    delimiter: str = ""
    sheet: str = ""
    """The sheet of a workbook. A table with neither a sheet nor a delimiter came from JSON."""


@dataclass(frozen=True)
class _Reading:
    """A reading is one way to take a file as rows: with one delimiter, or as one sheet."""

    rows: Callable[[], Iterable[list[str]]]
    delimiter: str = ""
    sheet: str = ""


@dataclass(frozen=True)
class Block:
    """Some rows of a table, for a reader that takes them column by column. Each has a cell for every column."""

    table: OpenTable
    numbers: Sequence[int]
    rows: list[list[str]]

    def cells(self, column: str) -> Sequence[str]:
        """Returns a column's cells, which may have spaces around them. A column that the table lacks is empty."""
        return self._by_column.get(column) or [""] * len(self.rows)

    def record(self, position: int) -> Record:
        return self.table.record(self.numbers[position], tidy_cells(self.rows[position]))

    @cached_property
    def _by_column(self) -> dict[str, Sequence[str]]:
        return dict(zip(self.table.columns, zip(*self.rows)))


@dataclass(frozen=True)
class OpenTable:
    """A table whose header is known. Its rows are parsed as they are asked for, so a large one takes little memory."""

    name: str
    columns: tuple[str, ...]
    headings: tuple[str, ...]
    reading: _Reading
    header_at: int
    roles: Mapping[str, str] | None

    def whole(self) -> Table:
        records = [self.record(*row) for row in self._checked(self._numbered_rows())]
        return Table(self.columns, records, self.headings, self.reading.delimiter, self.reading.sheet)

    def blocks(self) -> Iterator[Block]:
        rows, width = self._numbered_rows(), len(self.columns)
        while numbered := list(islice(rows, _BLOCK_CELLS // max(width, 1) + 1)):
            while numbered and numbered[-1][1] in ([], [_END]):  # every text ends so, and is regular all the same
                numbered.pop()
            if not self._are_regular([row for _, row in numbered]):
                numbered = [(number, (cells + [""] * width)[:width]) for number, cells in self._checked(numbered)]
            if numbered:
                yield Block(self, [number for number, _ in numbered], [row for _, row in numbered])

    def record(self, number: int, cells: list[str]) -> Record:
        unit, shown = ("row", number) if self.reading.delimiter or self.reading.sheet else ("item", number - 1)
        return Record(f"{self.name}, {unit} {shown}", dict(zip(self.columns, cells)), shown, self.roles)

    def _numbered_rows(self) -> Iterator[tuple[int, list[str]]]:
        try:
            yield from islice(enumerate(self.reading.rows(), start=1), self.header_at, None)
        except csv.Error as error:
            raise WildlifeError(f"{self.name}, {error}") from None

    def _checked(self, rows: Iterable[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
        """Tidies rows, and drops empty ones, comments and repeats of the header. It fails last, on all that misfit."""
        header, delimiter, problems = list(self.headings), self.reading.delimiter, []
        for number, row in rows:
            cells = tidy_cells(row)
            if not any(cells) or cells == header or is_comment(cells):
                continue
            problem = delimiter and _misfit(cells, len(self.columns), delimiter)
            if problem:
                problems.append(f"{self.name}, row {number}: {problem}")
            yield number, cells
        if problems:
            raise WildlifeError(listing(f"{self.name} has rows that do not fit its header:", problems))

    def _are_regular(self, rows: list[list[str]]) -> bool:
        """Tells quickly that `_checked` would neither drop nor refuse any of these rows."""
        if set(map(len, rows)) != {len(self.columns)} or "\n" in "".join(map("".join, rows)):
            return False
        firsts = tidy_cells(list({row[0] for row in rows}))
        return not any(first in ("", *self.headings[:1]) or first[0] == "#" for first in firsts)


def read_table(
    path: Path,
    required: Sequence[str],
    aliases: Aliases | None = None,
    *,
    pair: Sequence[str] = (),
    name: str = "",
    headerless: bool = False,
    text: str | None = None,
    roles: Mapping[str, str] | None = None,
) -> Table:
    """Reads a table, whose format is told from its content. Columns are named in lower case with underscores.

    An alias stands in only for a column that is absent. `pair` names the two columns of a flat JSON object, and
    `name` is what messages call a file that is a local copy. A `headerless` table has just the required columns,
    with tabs between them. `text` is the file's content, where the caller has decoded it already. `roles` gives
    the column that is to be renamed to each role.
    """
    opened = open_table(path, required, aliases, pair=pair, name=name, headerless=headerless, text=text, roles=roles)
    return opened.whole()


def open_table(
    path: Path,
    required: Sequence[str],
    aliases: Aliases | None = None,
    *,
    pair: Sequence[str] = (),
    name: str = "",
    headerless: bool = False,
    text: str | None = None,
    roles: Mapping[str, str] | None = None,
) -> OpenTable:
    """Finds a table's header, and leaves its rows for later. The arguments are those of `read_table`."""
    name = name or str(path)
    readings = _readings(path, pair, text)
    if headerless:
        reading = next((each for each in readings if each.delimiter == "\t"), readings[0])
        header_at, columns, header = 0, list(required), []
    else:
        reading, header_at, columns = _find_header(name, readings, required, aliases or {})
        header = tidy_cells(next(islice(reading.rows(), header_at - 1, None)))
    repeated = sorted(column for column, count in Counter(columns).items() if column and count > 1)
    if repeated:
        raise WildlifeError(f"{name} has more than one column named {some(repeated)}. Rename or remove one.")
    return OpenTable(name, tuple(_renamed(columns, roles or {})), tuple(header), reading, header_at, roles)


def possible_headers(path: Path, text: str | None = None) -> Iterator[dict[str, str]]:
    """Yields each early row as if it were the header, as its columns with their headings.

    The first row comes first, under every delimiter or on every sheet, and then the second.
    """
    is_long = text is not None and len(text) > _HEADER_CHARACTERS and not _IS_JSON.match(text)
    readings = _readings(path, (), text[:_HEADER_CHARACTERS] if text and is_long else text)
    for rows in zip_longest(*map(_early_rows, readings), fillvalue=[]):
        for row in sorted(filter(None, rows), key=len, reverse=True):
            yield dict(zip(_columns(row, {}), map(_tidy, row)))


def _early_rows(reading: _Reading) -> Iterator[list[str]]:
    with suppress(csv.Error):  # reported when the table is read
        yield from islice(reading.rows(), _HEADER_WITHIN)


def _renamed(columns: list[str], roles: Mapping[str, str]) -> list[str]:
    """Names columns after their roles. A column that merely has a role's name makes way, as `other_label`."""
    names = {**{role: f"other_{role}" for role in roles}, **{column: role for role, column in roles.items()}}
    return [names.get(column, column) for column in columns]


def _readings(path: Path, pair: Sequence[str], text: str | None) -> list[_Reading]:
    if text is None:
        data = read_bytes(path, TABLE_BYTES)
        if data.startswith(b"PK\x03\x04"):
            return [_Reading(rows.copy, sheet=title) for title, rows in from_workbook(data, path).items()]
        text = as_text(data, path)
    if _IS_JSON.match(text):
        return [_Reading(from_json(text, path, pair).copy)]
    return [_Reading(partial(_delimited, text, delimiter), delimiter) for delimiter in _DELIMITERS]


def _delimited(text: str, delimiter: str) -> Iterator[list[str]]:
    """Yields the rows. The one fault that `csv` finds in such text is an over-long cell, which gets its place here."""
    lines_in_turn = chain.from_iterable(map(io.StringIO, _pieces(text)))
    reader = csv.reader(lines_in_turn, delimiter=delimiter, skipinitialspace=True)
    number = start = width = 0
    try:
        for row in reader:
            number, start, width = number + 1, reader.line_num, len(row)
            yield row
    except csv.Error:
        lines = "\n".join(text.split("\n", reader.line_num)[start : reader.line_num])
        too_long = f"a cell has more than {csv.field_size_limit():,} characters. Shorten it, or drop its column."
        raise csv.Error(f"row {number + 1}: {_misfit([lines], max(width, 1), delimiter) or too_long}") from None


def _pieces(text: str) -> Iterator[str]:
    """Cuts a text at line ends, since StringIO takes four bytes for each character. The last piece ends in `_END`."""
    start = 0
    while end := text.find("\n", start + _PIECE_CHARACTERS) + 1:
        yield text[start:end]
        start = end
    yield f"{text[start:]}\n{_END}"


def _misfit(cells: list[str], width: int, delimiter: str) -> str | None:
    if any(cells[width:]):
        return f"more cells than columns. Put quotes around a value that holds {delimiter!r}."
    if "\n" not in "".join(cells):
        return None
    swallowed = (line for cell in cells for line in cell.split("\n")[1:])
    if any(line.count(delimiter) >= width - 1 > 0 or _END in line or _FILE.search(line) for line in swallowed):
        return "a quote is left open and swallows the next rows. Close or remove it."
    return None


def tidy_cells(row: Sequence[str]) -> list[str]:
    """Removes the spaces around cells, and the invisible marks in them."""
    return list(map(str.strip if "".join(row).isascii() else _tidy, row))


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", cell).replace("\xa0", " ")).strip()


def is_comment(cells: list[str]) -> bool:
    """Tells a line that starts with `#`. One with further cells needs a space after that, and must name no file."""
    first = cells[0] if cells else ""
    is_prose = first.startswith("# ") and not _FILE.search(",".join([*cells, ""]))
    return first.startswith("#") and "\n" not in first and (is_prose or not any(cells[1:]))


@lru_cache(maxsize=1 << 14)
def column_name(heading: str) -> str:
    """Spells a heading in lower case with underscores, so that `Begin Time (s)` is `begin_time_s`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", _tidy(heading))
    return re.sub(r"[\W_]+", "_", words.casefold()).strip("_")


def _columns(row: list[str], aliases: Aliases) -> list[str]:
    columns = list(map(column_name, row))
    for name, others in aliases.items():
        alias = next((other for other in others if other in columns), None)
        if alias and name not in columns:
            columns[columns.index(alias)] = name
    return columns


def _obvious_header(
    readings: list[_Reading], required: Sequence[str], aliases: Aliases
) -> tuple[_Reading, int, list[str]] | None:
    for reading in (each for each in readings if each.delimiter):
        columns = _columns(next(_early_rows(reading), []), aliases)
        if {*required} <= {*columns} and len({*required, *aliases} & {*columns}) >= _SURELY_A_HEADER:
            return reading, 1, columns
    return None


def _no_header(name: str, readings: list[_Reading], required: Sequence[str]) -> WildlifeError:
    rows = (row for reading in readings for row in _early_rows(reading))
    lines = (",".join(row).strip(", ").split("\n")[0][:200].removesuffix(_END) for row in rows)
    first = next(filter(None, lines), "")
    try:
        for reading in () if first else readings:
            list(islice(reading.rows(), _HEADER_WITHIN))
    except csv.Error as error:
        return WildlifeError(f"{name}, {error}")
    seen = f"Its first line is: {first}" if first else "It is empty."
    return WildlifeError(f"{name} needs a header row with the columns {', '.join(required)}. {seen}")


def _find_header(
    name: str, readings: list[_Reading], required: Sequence[str], aliases: Aliases
) -> tuple[_Reading, int, list[str]]:
    """Returns the early row that names the most known columns, so a title above the header does no harm."""
    known = {*required, *aliases}
    obvious = _obvious_header(readings, required, aliases)
    if obvious:
        return obvious
    found = [
        ((len(known & {*columns}), len(known & {*_columns(row, {})}), sum(map(bool, columns))), (reading, at, columns))
        for reading in readings
        for at, row in enumerate(_early_rows(reading), start=1)
        if {*required} <= {*(columns := _columns(row, aliases))}
    ]
    if not found:
        raise _no_header(name, readings, required)
    best, header = max(found, key=lambda each: each[0])
    sheets = dict.fromkeys(reading.sheet for rank, (reading, _, _) in found if rank[0] >= min(best[0], 2))
    if len(sheets) > 1:
        raise WildlifeError(
            f"{name} has such a table on the sheets {' and '.join(sheets)}. Hide or delete all but one."
        )
    return header
