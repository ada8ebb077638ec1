"""SHA-256 of bytes, JSON values and files, with the one memo of file hashes."""

from __future__ import annotations

import hashlib
import json
import os
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

SHA256_PATTERN = r"^[0-9a-f]{64}$"
READ_EVENT = "wildlife_assets.read"
"""The audit event for a file that counts as read although it may not be opened. See `core.reads`."""
_ENCODER = json.JSONEncoder(sort_keys=True)
_SETTLED_NS = 2_000_000_000

Stamp = tuple[int, ...]
known_hashes: dict[str, tuple[Stamp, str]] = {}
"""By absolute path: a file's stamp, and its hash at that stamp. `core.reads.kept_hashes` stores it between runs."""


def canonical(value: Any) -> str:
    """Returns the JSON form that Wildlife CSI hashes and stores: sorted keys and Python's defaults."""
    return _ENCODER.encode(value)


def sha256(data: bytes | str) -> str:
    # A model's reply can hold half of a surrogate pair.
    return hashlib.sha256(data.encode("utf-8", "surrogatepass") if isinstance(data, str) else data).hexdigest()


def sha256_json(value: Any) -> str:
    return sha256(canonical(value))


def file_stamp(path: Path | str) -> Stamp:
    """Returns numbers that change when the file is written or replaced. The last is the time of that change."""
    stat = os.stat(path)
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def is_settled(stamp: Sequence[int]) -> bool:
    """Tells whether a stamp is so old that even a coarse file system clock would give a new write another."""
    return time.time_ns() - stamp[-1] >= _SETTLED_NS


def sha256_file(path: Path | str) -> str:
    """Hashes a file, once for as long as it is untouched."""
    name = absolute(path)
    sys.audit(READ_EVENT, name)
    stamp = file_stamp(name)
    known = known_hashes.get(name)
    if known and known[0] == stamp:
        return known[1]
    was_settled = is_settled(stamp)
    digest = _digest(name)
    if was_settled:
        known_hashes[name] = stamp, digest
    return digest


def known_hash(path: str) -> str:
    """Returns a file's hash if that needs no reading, and else an empty text."""
    name = absolute(path)
    known = known_hashes.get(name)
    sys.audit(READ_EVENT, name)
    with suppress(OSError, ValueError):
        return known[1] if known and known[0] == file_stamp(name) else ""
    return ""


def absolute(path: Path | str) -> str:
    """Makes a path absolute. Unlike `abspath` it keeps `..`, which leads elsewhere after a symbolic link."""
    name = os.fspath(path)
    return name if os.path.isabs(name) else os.path.join(os.getcwd(), name)


def hash_ahead(path: Path) -> None:
    """Begins to hash a file on another core, so that `sha256_file` has its answer ready. Faults wait for that call."""

    def work() -> None:
        with suppress(OSError, ValueError):
            sha256_if_present(path)

    threading.Thread(target=work, daemon=True).start()


def sha256_if_present(path: Path) -> str | None:
    sys.audit(READ_EVENT, path)
    return sha256_file(path) if path.is_file() else None


@cache
def code_sha256() -> str:
    """Hashes the product's own source, so that whatever another release derived is derived again."""
    return sha256_json([sha256_file(path) for path in sorted(Path(__file__).parents[1].rglob("*.py"))])


def _digest(path: str) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 18):
            digest.update(block)
    return digest.hexdigest()
