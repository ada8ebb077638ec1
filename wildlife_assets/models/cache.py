"""Keeps what a model made of each file, by the model's settings and the file's hash."""

from __future__ import annotations

import os
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable, TypeVar

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.runs.arrays import open_arrays

T = TypeVar("T")


class OutputCache:
    """An output cache is one model's folder of arrays. An entry that is absent, damaged or too old is made again."""

    def __init__(self, root: Path, settings: Row) -> None:
        self.folder = root / "outputs" / sha256_json(settings)[:24]
        self._distrusts = False
        self._made: set[Path] = set()

    def distrust(self) -> None:
        """Takes no entry from now on that it has not made itself."""
        self._distrusts = True

    def get(self, name: str, read: Callable[[Any], T], make: Callable[[Path], object]) -> tuple[T, bool]:
        """Returns what `read` takes from an entry's arrays, and whether an earlier run had made the entry."""
        path = self.folder / f"{name}.npz"
        if path in self._made or not self._distrusts:
            with suppress(Exception), open_arrays(path) as stored:  # damage shows as errors of many classes
                return read(stored), path not in self._made
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            make(partial)
            # It need not be synced: the archive has checksums, so one that a power cut damaged is made again.
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
        self._made.add(path)
        with open_arrays(path) as stored:
            return read(stored), False
