"""Notes each paid call before it is sent, so that not even `kill -9` hides what it may have cost."""

from __future__ import annotations

import threading
from contextlib import suppress
from typing import BinaryIO

from wildlife_assets.core.files import Row, now
from wildlife_assets.core.hashing import canonical
from wildlife_assets.core.nesting import parse_json
from wildlife_assets.runs.bill import Charge
from wildlife_assets.runs.journal import Journal


class Ledger:
    """The charges that no row of a reply accounts for. The caller's lock keeps other processes out.

    While calls are under way, a hidden file has a line for each change in what a task has cost so far. Whatever
    is still owed there when the calls end, or when the run is next opened, moves to the journal `closed`.
    """

    def __init__(self, closed: Journal) -> None:
        self._closed, self._path = closed, closed.path.with_name(f".{closed.path.stem}.open")
        self._file: BinaryIO | None = None
        self._lock = threading.Lock()

    def note(self, task_id: str, charge: Charge) -> None:
        """Replaces what is owed for a task. An empty charge says that the task's own row now accounts for it."""
        owed = charge.fields()
        line = canonical({"task_id": task_id, **({"status": "stopped", "at_utc": now(), **owed} if owed else {})})
        with self._lock:
            file = self._file = self._file or self._path.open("ab", buffering=0)
        # One append is atomic. The break comes first, so that a line that a full disk tore spoils no other.
        file.write(f"\n{line}".encode())

    def rows(self) -> list[Row]:
        closed = self._closed.rows()
        return closed + [row for row in self._owed() if row not in closed]

    def settle(self) -> None:
        """Moves what is owed to the journal. It is safe to repeat after a kill at any point."""
        with self._lock:
            if self._file:
                self._file.close()
                self._file = None
            if self._path.exists():
                for row in self.rows()[len(self._closed.rows()) :]:
                    self._closed.append(row)
                self._path.unlink()

    def _owed(self) -> list[Row]:
        last: dict[str, Row] = {}
        with suppress(FileNotFoundError):
            for line in self._path.read_bytes().splitlines():
                with suppress(ValueError):
                    row = parse_json(line)
                    last[row["task_id"]] = row
        return [row for row in last.values() if "status" in row]
