"""Reads whole files, writes them atomically and locks them."""

from __future__ import annotations

import gzip
import io
import json
import os
import unicodedata
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Callable

import charset_normalizer
from filelock import FileLock, Timeout

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import canonical
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.core.nesting import TooDeep, parse_json
from wildlife_assets.core.pointers import awaits_dvc, refuse_pointer
from wildlife_assets.core.progress import log
from wildlife_assets.core.text import as_unicode

Row = dict[str, Any]
_PIECE_BYTES = 1 << 20
_ENCODINGS = {"utf_8": 0, "utf_16": 0, "cp1252": 1, "utf_16_le": 2, "utf_16_be": 2}
"""The lowest rank that fits wins. By its own ranking, the library misreads some short UTF-8 files."""


def now() -> str:
    return datetime.now(timezone.utc).isoformat()


def read_bytes(path: Path, limit: int | None = None) -> bytes:
    """Returns a file's content, unpacked if it is gzipped."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            data = _within(stream, os.fstat(file.fileno()).st_size, limit) if limit else stream.read()
        refuse_pointer(data)
        return data
    except FileNotFoundError:
        raise WildlifeError(f"{path} {awaits_dvc(path) or 'does not exist. Check the path.'}") from None
    except WildlifeError as error:
        raise WildlifeError(f"{path} {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise WildlifeError(f"{path} cannot be read ({error}). Check the path, or restore the file.") from None


def _within(stream: io.BufferedIOBase, size: int, limit: int) -> bytes:
    """Reads a stream unless it is too long. A packed file or a pipe holds more than its `size` says."""
    pieces, left = [], limit if size <= limit else -1
    while left >= 0 and (piece := stream.read(min(max(size + 1, _PIECE_BYTES), left + 1))):
        pieces.append(piece)
        left -= len(piece)
    if left < 0:
        raise WildlifeError(f"is larger than the limit of {limit // 10**6} MB. Split it, or drop unused columns.")
    return b"".join(pieces)


def read_text(path: Path, limit: int = TABLE_BYTES) -> str:
    return as_text(read_bytes(path, limit), path)


def as_text(data: bytes, path: Path) -> str:
    """Decodes text as editors and spreadsheets save it: UTF-8 or UTF-16, with or without a mark, or Windows-1252."""
    matches = charset_normalizer.from_bytes(data, cp_isolation=list(_ENCODINGS), threshold=1.0)
    found = min(matches, key=lambda match: _ENCODINGS[match.encoding], default=None)
    if found is None or "\0" in (text := str(found)):
        raise WildlifeError(f"{path} is not a text file. Save it as UTF-8 text; a workbook, as .xlsx or as CSV.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path, read: Callable[[Path], bytes | str] = read_bytes) -> Row:
    """Reads a JSON object. For a file that people write themselves, pass `read_text`."""
    try:
        value = parse_json(read(path))
    except TooDeep as error:
        raise WildlifeError(f"{path} {error}") from None
    except ValueError as error:
        raise WildlifeError(f"{path} is not valid JSON ({error}). Restore the file.") from None
    if not isinstance(value, dict):
        raise WildlifeError(f"{path} does not hold a JSON object. Restore the file.")
    return value


def write_atomic(path: Path, content: bytes | str, *, durable: bool = True) -> bool:
    """Writes a file so that readers see the old one or the new one, never a part. Returns whether it changed."""
    data = as_unicode(content).encode() if isinstance(content, str) else content
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return False
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with partial.open("wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
    return True


@contextmanager
def never_stale(*paths: Path) -> Iterator[None]:
    """Deletes files that hold a verdict if the block cannot replace them, as on a full disk."""
    try:
        yield
    except OSError:
        for path in paths:
            with suppress(OSError):
                path.unlink()
        raise


def json_text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, indent=2) + "\n"


def jsonl_text(rows: Iterable[Row]) -> str:
    """Writes a row a line. They are encoded as one list with marks between them, which takes half the time."""
    mark = uuid.uuid4().hex
    text = canonical([each for row in rows for each in (row, mark)])
    return (text[1:-1] + ", ").replace(f', "{mark}", ', "\n") if text != "[]" else ""


def write_json(path: Path, value: Any) -> None:
    write_atomic(path, json_text(value))


@contextmanager
def locked(path: Path, what: str | None = None) -> Iterator[None]:
    """Holds a lock between processes, which the system releases if the holder is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=2)
    except Timeout:
        if what:
            log.warning("Another process is working on %s; waiting for it.", what)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def editing(path: Path) -> Iterator[Path]:
    """Locks a user's file from reading it to rewriting it, and yields the file that any link leads to.

    The lock lies beside the file, so that it holds between workspaces. It is removed, so that git never sees it.
    """
    target = path.resolve()
    lock = target.with_name(f".{target.name}.lock")
    with locked(lock, str(path)):
        try:
            yield target
        finally:
            with suppress(OSError):
                lock.unlink()


def folded_path(path: str) -> str:
    """Returns a path in a form that is the same however Windows, macOS or Linux spell it."""
    return unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()
