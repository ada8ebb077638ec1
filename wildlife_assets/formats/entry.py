"""What an entry of the table of formats holds, and how a file is recognised by its signature."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import Any, Callable, Generic, Literal, TypeVar

from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.files import as_text, read_bytes
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.core.nesting import parse_json
from wildlife_assets.media.kinds import names_media
from wildlife_assets.tables.reader import OpenTable, Table, open_table, possible_headers

Content = TypeVar("Content", covariant=True)
SCORE_COLUMNS = frozenset(
    {"score", "scores", "confidence", "conf", "probability", "prob", "logit", "det_prob", "class_prob", "match_ratio"}
)
"""A table with one of these holds a model's results, unless a column says that a person checked each row."""
_MODELS_SCORE = re.compile(r"(pred|top_?1|model|birdnet|bird_net|max)\w*(score|conf|prob)\w*")
_RATINGS = frozenset(map(str, range(11)))
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)? ?%?")


class InputFile:
    """A user's file, read once and within the size limit. `name` is what messages call a local copy."""

    def __init__(self, path: Path, name: str = "") -> None:
        self.path = path
        self.name = name or str(path)
        data = read_bytes(path, TABLE_BYTES)
        self.text = None if data.startswith(b"PK\x03\x04") else as_text(data, path)
        """None for a workbook."""
        self.short_name = self.name.rpartition("/")[2]
        self._headers = possible_headers(path, self.text)

    def headers(self) -> Iterator[dict[str, str]]:
        """Yields each early row as if it were the header. The rows are parsed once for all formats."""
        self._headers, own = tee(self._headers)
        return own

    @cached_property
    def is_table(self) -> bool:
        """False for a workbook or JSON that cannot be read as rows."""
        with suppress(WildlifeError):
            next(self.headers(), None)
            return True
        return False

    @cached_property
    def scored_header(self) -> Mapping[str, str]:
        """The header that has a column named like a score. It is empty if there is none."""
        for header in self.headers() if self.is_table else ():
            if any(map(_is_score, header)) and not any(map(_is_value, header.values())):
                return header
        return {}

    @cached_property
    def score_heading(self) -> str | None:
        """The heading of a column of scores. A person's confidence, such as `high` or 4 of 5, is none."""
        return next((self.scored_header[each] for each in self.scored_header if self._holds_scores(each)), None)

    def _holds_scores(self, column: str) -> bool:
        if not _is_score(column):
            return False
        with suppress(WildlifeError):  # a broken table with such a column is no truth either
            for block in open_table(self.path, [column], text=self.text).blocks():
                numbers = set(filter(_NUMBER.fullmatch, map(str.strip, block.cells(column))))
                return bool(numbers) and not (numbers <= _RATINGS and numbers - {"0", "1"})
        return True

    @cached_property
    def json(self) -> dict[str, Any]:
        """The file's JSON object. It is empty if the file holds anything else."""
        if not self.text or not re.match(r"\s*\{", self.text):
            return {}
        try:
            return dict(parse_json(self.text))
        except ValueError:
            return {}

    def columns_found(self) -> str:
        """Lists the columns of the first row, as a sentence for a refusal."""
        headings = list(filter(None, next(self.headers(), {}).values()))
        return f"Its columns are: {some(headings, 20)}." if headings else "It is empty."


@dataclass(frozen=True, eq=False)
class Format(Generic[Content]):
    """One file format. Its signature is `needs` for a table, `keys` for JSON, or `first_line` if it has no header.

    Columns are spelled as the table reader does: in lower case with underscores, so `Begin Time (s)` is `begin_time_s`.
    """

    name: str
    """As reports and the manual call it."""
    holds: Literal["labels", "results"]
    """People's labels, or a model's results. A file that has both gets an entry for each."""
    read: Callable[[Recognised[Any]], Content]
    sample: str
    """A small made-up file in assets_tests/formats/samples."""
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The column that has each role, such as `path`, `start`, `label` or `score`. Of several, the first one present."""
    needs: Sequence[str] = ()
    """The roles and other columns that the header must have."""
    keys: Sequence[str] = ()
    """The keys that the JSON object must have."""
    first_line: str = ""
    """A pattern for the start of a tab-separated file with no header. Its cells are in the order of `columns`."""
    only_if: Callable[[Recognised[Any]], bool] | None = None
    """A further test, where the signature alone cannot tell."""
    is_plain: bool = False
    """Whether it is a plain table, whose columns have aliases and so are no sure signature."""

    def fits_without_header(self, file: InputFile) -> bool:
        if self.keys and file.json.keys() >= set(self.keys):
            return True
        return bool(self.first_line and file.text is not None and re.match(self.first_line, file.text))

    def roles_in(self, header: Collection[str]) -> dict[str, str] | None:
        """Returns the column of each role that a header has, or None if the header lacks the signature."""
        if not self.needs or any(columns.isdisjoint(header) for columns in self._needed):
            return None
        present = {role: [each for each in candidates if each in header] for role, candidates in self.columns.items()}
        return {role: columns[0] for role, columns in present.items() if columns}

    @cached_property
    def _needed(self) -> list[frozenset[str]]:
        """For each of `needs`, the columns that would meet it."""
        return [frozenset(self.columns.get(need, [need])) for need in self.needs]


@dataclass(frozen=True)
class Recognised(Generic[Content]):
    """A file and its format."""

    format: Format[Content]
    file: InputFile
    header: Mapping[str, str] = field(default_factory=dict)
    """Each column, and its heading as the file spells it."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """The column of each role that the file has."""

    def read(self) -> Content:
        return self.format.read(self)

    @cached_property
    def table(self) -> Table:
        """The file's rows, in which a column that has a role is named after it."""
        return self.opened.whole()

    @cached_property
    def opened(self) -> OpenTable:
        """The same table with its rows still unread, for one that may be large."""
        file = self.file
        if self.format.first_line:
            return open_table(file.path, list(self.format.columns), name=file.name, headerless=True, text=file.text)
        required = [column for column in self.header if column]
        return open_table(file.path, required, name=file.name, text=file.text, roles=self.roles)

    def account(self, count: int, unit: str) -> InputRead:
        """Says how the file was read, for the report."""
        columns = {role: self.header[column] for role, column in self.roles.items()}
        return InputRead(self.file.short_name, self.format.name, count, unit, columns=columns)


def recognise(file: InputFile, formats: Sequence[Format[Content]]) -> Recognised[Content] | None:
    """Finds the first of these formats whose signature the file has. Only a table's first rows are parsed."""
    for found in _candidates(file, formats):
        if found.format.only_if is None or found.format.only_if(found):
            return found
    return None


def _candidates(file: InputFile, formats: Sequence[Format[Content]]) -> Iterable[Recognised[Content]]:
    yield from (Recognised(each, file) for each in formats if each.fits_without_header(file))
    for header in file.headers() if any(each.needs for each in formats) else ():
        for each in formats:
            roles = each.roles_in(header)
            if roles is not None:
                yield Recognised(each, file, header, roles)


def own_signatures(formats: Sequence[Format[Content]], file: InputFile) -> list[Format[Content]]:
    """Returns the formats of other tools that a file could have: no plain table, and no table if it is none."""
    return [each for each in formats if not each.is_plain and (not each.needs or file.is_table)]


def _is_score(column: str) -> bool:
    return column in SCORE_COLUMNS or bool(_MODELS_SCORE.fullmatch(column))


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or names_media(cell)
