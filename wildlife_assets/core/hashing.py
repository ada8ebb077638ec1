"""SHA-256 of bytes, JSON values and files."""

from __future__ import annotations

import hashlib
import json
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

SHA256_PATTERN = r"^[0-9a-f]{64}$"
_SETTLED_NS = 2_000_000_000


def canonical(value: Any) -> str:
    """The JSON form that Wildlife CSI hashes and stores: sorted keys and Python's defaults."""
    return json.dumps(value, sort_keys=True)


def sha256(data: bytes | str) -> str:
    # A model's reply can hold half of a surrogate pair.
    return hashlib.sha256(data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data).hexdigest()


def sha256_json(value: Any) -> str:
    return sha256(canonical(value))


def sha256_file(path: Path) -> str:
    """Every stage asks for the same hashes, so a process remembers those of files that have not changed."""
    stat = path.stat()
    if time.time_ns() - stat.st_ctime_ns < _SETTLED_NS:
        # A coarse file system clock could give a second write the same stamp.
        return _digest(path)
    return _remembered(path.absolute(), (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@lru_cache(maxsize=200_000)
def _remembered(path: Path, _stamp: tuple[int, ...]) -> str:
    return _digest(path)


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
