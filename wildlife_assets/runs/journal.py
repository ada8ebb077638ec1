"""Keeps JSON Lines files that are appended to as results arrive, and that survive `kill -9`."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_bytes
from wildlife_assets.core.hashing import canonical
from wildlife_assets.core.limits import NESTING
from wildlife_assets.core.nesting import parse_json
from wildlife_assets.core.progress import log


def parse_rows(data: bytes, place: Path) -> Iterator[Row]:
    """Yields the rows of a JSON Lines file. A last line that was cut off while it was written is no row."""
    lines = data.splitlines(keepends=True)
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        row = _parse(line)
        if row is not None:
            yield row
        elif line.endswith((b"\n", b"\r")):
            deep = f" of at most {NESTING} levels" if line.count(b"[") + line.count(b"{") > NESTING else ""
            raise WildlifeError(
                f"{place}, line {number}: not a JSON object{deep}. Restore the file, or delete that line."
            )


def read_rows(path: Path) -> list[Row]:
    return list(parse_rows(read_bytes(path), path))


def _parse(line: bytes) -> Row | None:
    try:
        row = parse_json(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


class Journal:
    """A file of rows that threads can append to. The caller's lock keeps other processes out."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._mended = False
        self._keeps_open = False
        self._file: FileIO | None = None

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """Keeps the file open between rows, since each system call makes a busy thread queue for the GIL."""
        self._keeps_open = True
        try:
            yield
        finally:
            with self._lock:
                self._keeps_open = False
                self._close()

    def _close(self) -> None:
        if self._file and not self._keeps_open:
            file, self._file = self._file, None
            file.close()

    def rows(self) -> list[Row]:
        return read_rows(self.path) if self.path.exists() else []

    def append(self, row: Row, *, sync: bool = True) -> int:
        """Appends a row and returns its size. Without `sync` it survives a kill, but not yet a power cut."""
        line = (canonical(row) + "\n").encode()
        with self._lock:
            if not self._mended:
                self.mend()
            self._mended = False  # stays so if the disk fills up halfway through the line
            self._file, rest = self._file or FileIO(self.path, "ab"), memoryview(line)
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            finally:
                self._close()
            self._mended = True
        if sync:
            self.sync()
        return len(line)

    def sync(self) -> None:
        if kept := self._keeps_open and self._file:
            os.fsync(kept.fileno())
            return
        with suppress(FileNotFoundError), FileIO(self.path, "r+b") as file:
            os.fsync(file.fileno())

    def tail(self) -> bytes:
        """Returns what follows the last line break."""
        data = self.path.read_bytes() if self.path.exists() else b""
        return data.rpartition(b"\n")[2].rpartition(b"\r")[2]

    def mend(self) -> None:
        """Ends the file on a whole line. A torn one is moved to a file beside it."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if not (tail := self.tail()):
            return
        with self.path.open("r+b") as file:
            if _parse(tail) is not None:
                file.seek(0, os.SEEK_END)
                file.write(b"\n")
                return
            with self.path.with_name(self.path.name + ".torn").open("ab") as kept:
                kept.write(tail + b"\n")
            file.truncate(self.path.stat().st_size - len(tail))
        log.warning("%s ended in a torn line, which was set aside.", self.path)
