"""Writes a person's answers to their table of verifications. Nothing else ever writes to it."""

from __future__ import annotations

from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, editing, write_atomic
from wildlife_assets.formats.entry import InputFile, recognise
from wildlife_assets.formats.verifications import COLUMNS, VERIFICATIONS
from wildlife_assets.tables.editor import appended, edited
from wildlife_assets.tables.reader import Table
from wildlife_assets.tables.spreadsheet import csv_text, inert

_OWN_TABLE = "Name a new CSV file as the first of the verifications, and this one after it."


class AnswerTable:
    """The table's file. Each change is synced and replaces the file whole, so a kill loses no answer."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read()  # refuses a table that cannot take answers, before anyone has listened
        self._known = self._stamp()

    def was_changed_elsewhere(self) -> bool:
        """Tells whether someone else has written to the file since this was last asked."""
        known, self._known = self._known, self._stamp()
        return known != self._known

    def add(self, row: Row) -> None:
        with editing(self.path) as target:
            table = self._read()
            self._write(target, appended(target, table, [row]) if table else csv_text([row], (*COLUMNS, "sha256")))

    def remove(self, row: Row) -> None:
        """Removes the last row that says the same."""
        with editing(self.path) as target:
            table = self._read()
            rows = table.records if table else []
            same = [each for each in rows if all(each[column] == inert(row[column]) for column in COLUMNS)]
            if not (table and same):
                raise WildlifeError(f"That answer is no longer in {self.path} as it was written, so it is not undone.")
            self._write(target, edited(target, table, {same[-1].number: None}))

    def _write(self, target: Path, content: bytes | str) -> None:
        is_known = self._known == self._stamp()
        write_atomic(target, content)
        if is_known:
            self._known = self._stamp()

    def _stamp(self) -> object:
        stat = self.path.stat() if self.path.exists() else None
        return stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns)

    def _read(self) -> Table | None:
        if self.path.is_dir():
            raise WildlifeError(f"Answers cannot be added to the folder {self.path}. {_OWN_TABLE}")
        file = InputFile(self.path) if self.path.exists() else None
        if file is None or (file.text is not None and not file.text.strip()):
            return None
        found = recognise(file, [VERIFICATIONS])
        if found is None or not found.table.delimiter:
            raise WildlifeError(
                f"Answers are added only to a CSV file of {','.join(COLUMNS)}, which {self.path} is not. {_OWN_TABLE}"
            )
        return found.table
