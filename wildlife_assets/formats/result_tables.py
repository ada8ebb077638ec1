"""Reads the two layouts of result tables: long, with a row for each detection, and wide, with a column for each class.

Both may have millions of scores, so they are read in blocks, column by column. A row that is in any way odd is read
again by itself, which gives its value or an error that names it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import compress, filterfalse
from operator import itemgetter
from typing import Any, Callable, Generic, Optional, TypeVar

import numpy as np

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.entry import Recognised
from wildlife_assets.formats.results import Floats, Numbers, ResultFile, Rows
from wildlife_assets.tables.numbers import number, signed
from wildlife_assets.tables.reader import Block, OpenTable, Record, tidy_cells
from wildlife_assets.taxonomy.keys import name_key, named, parse_label

T = TypeVar("T")
LabelOf = Callable[..., Optional[Label]]
"""Makes a label of a row's names. It gives None for a row that only says that its file was analysed."""

NAMES = ("label", "scientific_name", "common_name", "species_code")
SETTINGS = ("sensitivity", "overlap", "lat", "lon", "week", "species_list", "min_conf", "model")
_ABSENT = " "
"""No column has this name, so its cells are empty."""
_IS_WORD = re.compile(r"(?i)(?!(na|nan|inf|null|none)$)[^\W\d]")


class Numbering(Generic[T]):
    """Numbers what some columns stand for, such as a path or a label. Each distinct set of cells is read only once.

    `read` takes a cell for each column, and raises a ValueError that says what is wrong with them.
    """

    def __init__(self, columns: Sequence[str], read: Callable[..., T | None]) -> None:
        self._columns, self._read = columns, read
        self._by_cells: dict[tuple[str, ...], int] = {}
        self._by_value: dict[T, int] = {}

    @property
    def values(self) -> list[T]:
        return list(self._by_value)

    def of(self, block: Block) -> Numbers:
        """Returns each row's number, which is -1 where its cells stand for nothing."""
        keys = list(zip(*map(block.cells, self._columns)))
        for key in filterfalse(self._by_cells.__contains__, dict.fromkeys(keys)):
            try:
                value = self._read(*tidy_cells(key))
            except ValueError as error:
                raise WildlifeError(f"{block.record(keys.index(key)).place}: {error}") from None
            self._by_cells[key] = -1 if value is None else self._by_value.setdefault(value, len(self._by_value))
        return np.fromiter(map(self._by_cells.__getitem__, keys), np.int32, len(keys))


@lru_cache(maxsize=1 << 14)
def usual_label(other: str, scientific: str = "", common: str = "", code: str = "") -> Label | None:
    # In Audacity's form, a comma parts the scientific name from the common one.
    first, comma, second = other.partition(", ")
    is_pair = comma and parse_label(f"{first}_{second}").scientific == first
    label = named(scientific, common, f"{first}_{second}" if is_pair else other, code)
    return None if name_key(label.name) in ("", "nocall") else label


def read_long(
    file: Recognised[Any],
    label_of: LabelOf = usual_label,
    *,
    names: Sequence[str] = (),
    watch: Callable[[Block, Sequence[Label], Numbers], None] | None = None,
) -> ResultFile:
    """Reads a row for each detection.

    `label_of` gets the cells of `names`, which by default are `NAMES`. `watch` is shown each block, the labels so far
    and each row's number in them.
    """
    table = file.opened
    paths, labels = _paths(table), Numbering(names or _name_columns(file), label_of)
    stated: dict[str, set[str]] = {column: set() for column in SETTINGS}
    parts = []
    for block in table.blocks():
        owners, classes = paths.of(block), labels.of(block)
        has_label = classes >= 0
        scores = _scores(block, has_label)
        parts.append([each[has_label] for each in (owners, _spans(block, has_label), classes, scores)])
        for column in stated.keys() & table.columns:
            stated[column].update(filter(None, map(str.strip, set(block.cells(column)))))
        if watch:
            watch(block, labels.values, classes)
    if not parts:
        return ResultFile({"": Rows.of([])})
    owners, spans, classes, scores = map(np.concatenate, zip(*parts))
    all_labels = labels.values
    rows = {
        path: Rows(all_labels, spans[own], classes[own, None], scores[own, None])
        for path, own in zip(paths.values, _rows_by_owner(owners, len(paths.values)))
    }
    return _with_settings(rows, stated, table.name)


def _name_columns(file: Recognised[Any]) -> list[str]:
    """A column that has a role's name but not that role holds something else, such as the truth, and is not read."""
    return [role if role in (file.roles or file.opened.columns) else _ABSENT for role in NAMES]


def _with_settings(rows: dict[str, Rows], stated: dict[str, set[str]], name: str) -> ResultFile:
    if len(stated["model"]) > 1:
        models = " and ".join(sorted(stated["model"])[:2])
        raise WildlifeError(f"{name} has the results of {models}. Keep one model's in each file.")
    cut_offs = [signed(Record(name, {"min_conf": text}), "min_conf") for text in stated["min_conf"]]
    return ResultFile(rows, max(cut_offs, default=None), stated={key: each for key, each in stated.items() if each})


def read_wide(file: Recognised[Any], columns: Iterable[str]) -> ResultFile:
    """Reads a row for each window or file. Those of `columns` that hold no words are the classes."""
    return read_wide_at(file.opened, columns, _paths(file.opened), lambda block: _spans(block, wanted=True))


def read_wide_at(
    table: OpenTable, columns: Iterable[str], paths: Numbering[str], spans_of: Callable[[Block], Floats]
) -> ResultFile:
    """Reads a wide table whose paths and times are found in a way of its own."""
    parts: list[tuple[Numbers, Floats, Floats]] = []
    headings = dict(zip(table.columns, table.headings))
    labels = {column: parse_label(headings[column]) for column in columns}
    of_words: list[Label] = []
    for block in table.blocks():
        if not parts:
            of_words = [labels.pop(column) for column in list(labels) if _holds_words(block.cells(column))]
        owners, spans = paths.of(block), spans_of(block)
        # Tables of windows are the large ones, and float32 is what their models computed.
        scores = _score_matrix(block, list(labels)).astype(float if np.isnan(spans).all() else np.float32)
        parts.append((owners, spans, scores))
    if not parts:
        return ResultFile(cut_off=0.0)
    owners, spans, scores = map(np.concatenate, zip(*parts))
    parts.clear()
    if not labels:
        raise WildlifeError(f"{table.name} has no column of scores. Add one for each species, or a column `score`.")
    result = _wide_result(list(labels.values()), paths.values, owners, spans, scores)
    result.unscored += of_words
    return result


def _wide_result(labels: list[Label], paths: list[str], owners: Numbers, spans: Floats, scores: Floats) -> ResultFile:
    result = ResultFile(cut_off=0.0, is_wide=True)
    is_empty = np.asarray(np.isnan(scores).all(axis=0))
    if is_empty.any() and not is_empty.all():
        result.unscored = list(compress(labels, is_empty))
        labels, scores = list(compress(labels, ~is_empty)), scores[:, ~is_empty]
    classes = np.arange(len(labels))[None]
    for path, own in zip(paths, _rows_by_owner(owners, len(paths))):
        result.rows[path] = Rows(labels, spans[own], classes, scores[own])
        # OpenSoundscape leaves the cells empty for a file that it could not read, which is no silence.
        gaps = np.flatnonzero(np.isnan(result.rows[path].scores).any(axis=0))
        if len(gaps):
            result.failed[path] = f"empty cells under {labels[gaps[0]].name}"
    return result


def refuse_two_scores(result: ResultFile, name: str) -> ResultFile:
    """Fails if a class has two scores for one stretch of time, as when one run was appended to another."""
    for path, rows in result.rows.items():
        classes = np.zeros(len(rows.spans), int) if result.is_wide else rows.classes[:, 0]
        order = np.lexsort((classes, *rows.spans.T))
        earlier, later = order[:-1], order[1:]
        is_repeat = (rows.spans[earlier] == rows.spans[later]).all(axis=1) & (classes[earlier] == classes[later])
        earlier, later = earlier[is_repeat], later[is_repeat]
        clashes = earlier[(np.abs(rows.scores[earlier] - rows.scores[later]) > 1e-3).any(axis=1)]
        if len(clashes):
            what = "a window" if result.is_wide else rows.labels[classes[clashes[0]]].display
            raise WildlifeError(
                f"{name} gives {what} two different scores at {rows.spans[clashes[0], 0]:g} s"
                f"{path and f' of {path}'}, as if it held two runs. Keep one run's rows."
            )
    return result


def _rows_by_owner(owners: Numbers, count: int) -> list[Any]:
    """Returns the rows of each path. They are slices where the table is in order, so that nothing is copied."""
    ends = np.bincount(owners, minlength=count).cumsum().tolist()
    if (owners[1:] >= owners[:-1]).all():
        return list(map(slice, [0, *ends], ends))
    return list(np.split(np.argsort(owners, kind="stable"), ends[:-1]))


def _paths(table: OpenTable) -> Numbering[str]:
    def joined(*parts: str) -> str:
        if not parts[-1]:
            raise ValueError("the path is empty. Fill it in or delete the row.")
        return "/".join(filter(None, parts))

    if "path" not in table.columns:
        return Numbering([_ABSENT], str)
    return Numbering([part for part in ("directory", "folder", "path") if part in table.columns], joined)


def _plain_numbers(cells: Sequence[str]) -> Floats:
    """Reads cells that are all finite numbers as Python writes them. If any is not, all are NaN."""
    with suppress(ValueError):
        numbers = np.fromiter(map(float, cells), float, len(cells))
        if np.isfinite(numbers).all():
            return numbers
    return np.full(len(cells), np.nan)


def _scores(block: Block, has_label: Any) -> Floats:
    scores = _plain_numbers(block.cells("score"))
    for position in np.flatnonzero(~(np.isfinite(scores) & has_label)).tolist():
        row = block.record(position)
        if has_label[position]:
            scores[position] = signed(row, "score")
        elif row["score"] and not any(row[column] for column in NAMES):
            raise WildlifeError(f"{row.place}: it has a score but no label. Fill that in, or empty the score.")
    return scores


def _spans(block: Block, wanted: Any) -> Floats:
    columns = block.table.columns
    if "start" not in columns:
        return np.full((len(block.rows), 2), np.nan)
    starts = _plain_numbers(block.cells("start"))
    ends = _plain_numbers(block.cells("end")) if "end" in columns else starts + _plain_numbers(block.cells("duration"))
    spans = np.column_stack([starts, ends])
    if "file_offset_s" in columns:
        spans += (_plain_numbers(block.cells("file_offset_s")) - starts)[:, None]
    is_usual = (spans[:, 0] >= 0) & (spans[:, 0] <= spans[:, 1])
    for position in np.flatnonzero(wanted & ~is_usual).tolist():
        spans[position] = _span(block.record(position))
    return spans


def _span(row: Record) -> tuple[float, float]:
    if not (row["start"] or row["end" if "end" in row.cells else "duration"]):
        return math.nan, math.nan
    start = number(row, "start")
    end = number(row, "end") if "end" in row.cells else start + number(row, "duration")
    if end < start:
        raise WildlifeError(f"{row.place}: it ends at {end:g} s, before its start at {start:g} s. Give the end time.")
    # In a Raven table of many files, the times run on from file to file.
    shift = number(row, "file_offset_s") - start if row["file_offset_s"] else 0
    return start + shift, end + shift


def _holds_words(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in cells if cell.strip()]
    return bool(filled) and all(map(_IS_WORD.match, filled))


def _score_matrix(block: Block, columns: list[str]) -> Floats:
    """Returns shape [rows, columns], with NaN for an empty cell."""
    scores = np.full((len(block.rows), len(columns)), np.nan)
    positions = {column: position for position, column in enumerate(block.table.columns)}
    if columns:
        cells_of = itemgetter(*(positions[column] for column in columns))
        with suppress(ValueError):
            scores[:] = np.array(list(map(cells_of, block.rows)), float).reshape(scores.shape)
    for position in np.flatnonzero(~np.isfinite(scores).all(axis=1)).tolist():
        row = block.record(position)
        scores[position] = [signed(row, column) if row[column] else np.nan for column in columns]
    return scores
