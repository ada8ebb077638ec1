"""Keeps what a model made of each file, by the model's settings and the file's hash."""

from __future__ import annotations

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, TypeVar

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.runs.arrays import open_arrays, packed

T = TypeVar("T")


class OutputCache:
    """An output cache is one model's folder of arrays. An entry that is absent, damaged or too old is made again."""

    def __init__(self, root: Path, settings: Row) -> None:
        self.folder = root / "outputs" / sha256_json(settings)[:24]
        self._distrusts = False
        self._made: set[str] = set()

    def distrust(self) -> None:
        """Takes no entry from now on that it has not made itself."""
        self._distrusts = True

    def get(self, name: str, read: Callable[[Any], T], make: Callable[[], Row]) -> tuple[T, bool]:
        """Returns what `read` takes from an entry's arrays, and whether an earlier run had made the entry.

        `make` gives the arrays. Entries are not synced: they have checksums, so one that is cut off is made again.
        """
        found = self._stored(name, read)
        if found:
            return found
        arrays = make()
        try:
            _write(self._file(name), packed(arrays))
        except FileNotFoundError:
            self.folder.mkdir(parents=True, exist_ok=True)
            _write(self._file(name), packed(arrays))
        self._made.add(name)
        return read(arrays), False

    def get_large(self, name: str, read: Callable[[Any], T], write: Callable[[Path], object]) -> tuple[T, bool]:
        """Does the same for an entry that may not fit in memory, which `write` puts into a file bit by bit."""
        found = self._stored(name, read)
        if found:
            return found
        path = Path(self._file(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            write(partial)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
        self._made.add(name)
        with open_arrays(path) as stored:
            return read(stored), False

    def _file(self, name: str) -> str:
        return f"{self.folder}/{name}.npz"

    def _stored(self, name: str, read: Callable[[Any], T]) -> tuple[T, bool] | None:
        if (name in self._made or not self._distrusts) and os.path.exists(self._file(name)):
            # Damage shows as errors of many classes.
            with suppress(Exception), open_arrays(Path(self._file(name))) as stored:
                return read(stored), name not in self._made
        return None


def _write(path: str, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)
