"""This module keeps JSON Lines files that are appended to as results arrive, and that survive `kill -9`."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_bytes
from wildlife_assets.core.hashing import canonical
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
            raise WildlifeError(f"{place}, line {number}: not a JSON object. Restore the file, or delete that line.")


def read_rows(path: Path) -> list[Row]:
    return list(parse_rows(read_bytes(path), path))


def _parse(line: bytes) -> Row | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


@contextmanager
def _descriptor(path: Path, flags: int = 0) -> Iterator[int]:
    """Opens a file to write with half the system calls of `open`, each of which makes a thread queue for the GIL."""
    file = os.open(path, os.O_WRONLY | getattr(os, "O_BINARY", 0) | flags, 0o666)
    try:
        yield file
    finally:
        os.close(file)


class Journal:
    """A journal is a file of rows that threads can append to. The caller's lock keeps other processes out."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._mended = False

    def rows(self) -> list[Row]:
        return read_rows(self.path) if self.path.exists() else []

    def append(self, row: Row, *, sync: bool = True) -> int:
        """Appends a row and returns its size. Without `sync` it survives a kill, but not yet a power cut."""
        line = (canonical(row) + "\n").encode()
        with self._lock:
            if not self._mended:
                self.mend()
            self._mended = False  # stays so if the disk fills up halfway through the line
            with _descriptor(self.path, os.O_APPEND | os.O_CREAT) as file:
                rest = memoryview(line)
                while rest:
                    rest = rest[os.write(file, rest) :]
            self._mended = True
        if sync:
            self.sync()
        return len(line)

    def sync(self) -> None:
        with suppress(FileNotFoundError), _descriptor(self.path) as file:
            os.fsync(file)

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
