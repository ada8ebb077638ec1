"""Records which files and folders a piece of code reads, and tells later whether any of them has changed.

The record comes from Python's audit events, so readers need not report what they open or list. Looking for a file
raises no event. That is why the folder of each file is recorded too: its stamp changes when a file appears there.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Optional

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_json, write_atomic
from wildlife_assets.core.hashing import READ_EVENT, absolute, canonical, file_stamp, is_settled, known_hashes

Reads = dict[str, Optional[Sequence[int]]]
"""By absolute path: the stamp just before it was first read, or None if it was absent."""

_FOLDER_EVENTS = ("os.listdir", "os.scandir")
_EVENTS = frozenset({"open", READ_EVENT, *_FOLDER_EVENTS})
_TOO_NEW = (-1,)
"""Stands for the stamp of a file so new that a further write might not change it. It equals no real stamp."""
_recordings: dict[object, Reads] = {}


@contextmanager
def recording() -> Iterator[Reads]:
    """Yields a record of what any thread reads during the block. It can hold more than the block itself read."""
    _listen()
    token = object()
    _recordings[token] = {}
    try:
        yield _recordings[token]
    finally:
        del _recordings[token]


def is_file(path: Path) -> bool:
    """Like `Path.is_file`, but counts as a read. It is for a file whose folder may hold nothing else that is read."""
    sys.audit(READ_EVENT, path)
    return path.is_file()


def is_unchanged(reads: Mapping[str, Sequence[int] | None]) -> bool:
    return all(_stamp(name) == (stamp and tuple(stamp)) for name, stamp in reads.items())


@contextmanager
def kept_hashes(cache_folder: Path) -> Iterator[None]:
    """Keeps the hashes of the block's files between processes, since a season's recordings take minutes to read."""
    path = cache_folder / "hashes.json"
    stored = _stored_hashes(path)
    for name, entry in stored.items():
        known_hashes.setdefault(name, entry)
    before = dict(known_hashes)
    try:
        yield
    finally:
        learnt = {name: entry for name, entry in dict(known_hashes).items() if entry != before.get(name)}
        if learnt:
            with suppress(OSError):  # a cache that cannot be written only costs time
                write_atomic(path, canonical({**_stored_hashes(path), **learnt}), durable=False)


def _stored_hashes(path: Path) -> dict[str, tuple[tuple[int, ...], str]]:
    with suppress(WildlifeError, TypeError, ValueError):
        return {name: (tuple(stamp), digest) for name, (stamp, digest) in read_json(path).items()}
    return {}


@cache
def _listen() -> None:
    """Adds the audit hook on first use, since it cannot be removed again."""
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _recordings or event not in _EVENTS or not isinstance(arguments[0], (str, bytes, os.PathLike)):
        return
    if event == "open" and arguments[2] & os.O_WRONLY:
        return
    name = absolute(os.fsdecode(arguments[0]))
    for reads in list(_recordings.values()):
        _note(reads, name)
        if event not in _FOLDER_EVENTS:
            _note(reads, os.path.dirname(name))


def _note(reads: Reads, name: str) -> None:
    if name not in reads:
        stamp = _stamp(name)
        reads[name] = stamp if stamp is None or is_settled(stamp) else _TOO_NEW


def _stamp(name: str) -> tuple[int, ...] | None:
    try:
        return file_stamp(name)
    except (OSError, ValueError):
        return None
