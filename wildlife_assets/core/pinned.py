"""Ties a result to the very files that were hashed for it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import file_stamp, is_settled, sha256_file
from wildlife_assets.core.pointers import awaits_dvc


class PinnedFiles:
    """Pinned files are hashed once, and can then be checked for any change, even one that was undone.

    Without that, answers of a file that is replaced during a run would be cached under the old file's hash.
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = list(paths)
        self._stamps = list(map(file_stamp, self.paths))
        self._is_settled = all(map(is_settled, self._stamps))
        self.hashes = list(map(sha256_file, self.paths))

    @property
    def size(self) -> int:
        return sum(size for _, size, _, _ in self._stamps)

    def verify(self) -> None:
        # A new file can be written again within one tick of the file system's clock, which only its hash shows.
        is_settled_now = all(map(is_settled, self._stamps))
        for path, stamp, digest in zip(self.paths, self._stamps, self.hashes):
            if not path.exists() or file_stamp(path) != stamp or (not self._is_settled and sha256_file(path) != digest):
                raise WildlifeError(f"{path} changed during the run. Run again once it is in place.")
        self._is_settled = is_settled_now


def files_below(path: Path) -> list[Path]:
    """Lists a file, or those in a folder at any depth, less hidden ones and what Python and archivers leave there."""
    if not path.exists():
        raise WildlifeError(f"{path} {awaits_dvc(path) or 'does not exist. Check the path.'}")
    if not path.is_dir():
        return [path]
    found = []
    for top, folders, names in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in ("__pycache__", "__MACOSX")]
        found += [Path(top, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(found)
