"""Keeps warehouse.duckdb equal to the files under data/runs.

Changes are made in a copy that then replaces the file. So a killed writer loses nothing, and a notebook that
holds the file open blocks no one.
"""

from __future__ import annotations

import errno
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Callable

import duckdb
import polars as pl

from wildlife_assets.config.workspace import BUNDLED, Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import locked, write_atomic
from wildlife_assets.core.hashing import sha256, sha256_json
from wildlife_assets.core.progress import log
from wildlife_assets.core.text import as_unicode
from wildlife_assets.reports.site.memo import Memo
from wildlife_assets.runs.journal import parse_rows
from wildlife_assets.runs.tables import TableFile, table_files

Connection = duckdb.DuckDBPyConnection
_Key = tuple[str, str, str | None, str | None, str]
_Files = dict[_Key, TableFile]
"""Each stored file by its row in `_loaded_files`."""

_SETTINGS: dict[str, Any] = {"storage_compatibility_version": "v1.0.0", "autoinstall_known_extensions": False}
_TYPES: dict[str, Any] = {
    "BIGINT": pl.Int64,
    "DOUBLE": pl.Float64,
    "BOOLEAN": pl.Boolean,
    "VARCHAR[]": pl.List(pl.String),
}


def sql(name: str) -> str:
    return (BUNDLED / "sql" / f"{name}.sql").read_text(encoding="utf-8")


def connect(path: Path) -> Connection:
    return duckdb.connect(str(path), config=_SETTINGS)


def way_out(from_scratch: bool) -> str:
    """Returns the advice for a warehouse that fails. One that was just made anew cannot be mended that way."""
    if from_scratch:
        return "The run folders are untouched. Check the disk, and install wildlife-assets again in a new environment."
    return "Make the warehouse anew with `wildlife rebuild`."


def sync(workspace: Workspace) -> None:
    """Loads the row files that have changed. It copies nothing if the warehouse is up to date."""
    with _lock(workspace):
        files = _stored_files(workspace)
        if not _is_current(workspace, files):
            with _next_version(workspace, files, from_scratch=False):
                pass


@contextmanager
def editing(workspace: Workspace, *, from_scratch: bool = False) -> Iterator[Path]:
    """Yields an up-to-date copy, closed, which becomes the warehouse if the block ends well."""
    with _lock(workspace), _next_version(workspace, _stored_files(workspace), from_scratch=from_scratch) as copy:
        yield copy


class Reading:
    """Access to the up-to-date warehouse, under its lock. The file is opened only once `db` is used."""

    def __init__(
        self,
        workspace: Workspace,
        held: ExitStack,
        ready: Callable[[Connection], bool],
        prepare: Callable[[Path], None],
    ) -> None:
        self._workspace, self._held, self._ready, self._prepare = workspace, held, ready, prepare
        self._files = _stored_files(workspace)
        self.files_sha256 = _files_sha256(self._files)
        self.is_current = _is_current(workspace, self._files)
        """Whether the file had nothing to load when the reading began."""

    @cached_property
    def db(self) -> Connection:
        """The warehouse, or a copy if that had to load new rows or to be prepared. The copy then replaces it."""
        with ExitStack() as live, suppress(duckdb.Error):  # a notebook may have it open for writing
            if self.is_current:
                path = str(self._workspace.warehouse)
                if self._ready(db := live.enter_context(duckdb.connect(path, read_only=True, config=_SETTINGS))):
                    self._held.push(live.pop_all())
                    return db
        copy = self._held.enter_context(_next_version(self._workspace, self._files, from_scratch=False))
        if not self._ready(db := self._held.enter_context(connect(copy))):
            db.close()
            self._prepare(copy)
            db = self._held.enter_context(connect(copy))
        return db


@contextmanager
def reading(
    workspace: Workspace, ready: Callable[[Connection], bool], prepare: Callable[[Path], None]
) -> Iterator[Reading]:
    """Yields a reading of the warehouse. `prepare` is given a copy of one that is not `ready`."""
    with _lock(workspace), ExitStack() as held:
        yield Reading(workspace, held, ready, prepare)


def _lock(workspace: Workspace) -> AbstractContextManager[None]:
    return locked(workspace.data / ".warehouse.lock")


@contextmanager
def _next_version(workspace: Workspace, files: _Files, *, from_scratch: bool) -> Iterator[Path]:
    live, scratch = workspace.warehouse, workspace.data / ".warehouse"
    outdated = live.with_name("warehouse.outdated.duckdb")
    last = live if live.exists() else outdated
    # A folder of its own, because the dbt of a killed process may still be writing to that one's copy.
    copy = scratch / uuid.uuid4().hex / live.name
    shutil.rmtree(scratch, ignore_errors=True)
    try:
        copy.parent.mkdir(parents=True)
        carried_over = last.exists() and not from_scratch and _update_copy(last, copy, files)
        if not carried_over:
            copy.unlink(missing_ok=True)
            _wal(copy).unlink(missing_ok=True)
            _load(copy, files)
        # The remembered queries do not hold for a rebuilt warehouse, or for one that another program has edited.
        if not carried_over or not _read_state(workspace).startswith(_own_stamp(live)):
            Memo(workspace).clear()
        yield copy
        _swap_in(copy, live, set_aside=None if carried_over else last)
        outdated.unlink(missing_ok=True)
        with suppress(OSError):
            write_atomic(_state_path(workspace), _state(live, files), durable=False)
    except (OSError, duckdb.Error) as error:
        if cause := _lacks_space(error):
            raise _out_of_space(workspace, files, outdated, cause) from None
        if isinstance(error, duckdb.Error):
            raise WildlifeError(f"{live} cannot be used ({error}). {way_out(from_scratch)}") from None
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _swap_in(copy: Path, live: Path, set_aside: Path | None) -> None:
    """Makes the copy the warehouse. A file that it does not continue is kept as warehouse.previous.duckdb."""
    # Closing a connection does not report a checkpoint that failed, and the swap would leave its log behind.
    if _wal(copy).exists():
        with connect(copy) as db:
            db.execute("checkpoint")
    _drop_foreign_log(live)
    if set_aside and set_aside.exists():
        os.replace(set_aside, live.with_name("warehouse.previous.duckdb"))
    os.replace(copy, live)


def _update_copy(source: Path, copy: Path, files: _Files) -> bool:
    try:
        shutil.copyfile(source, copy)
        _load(copy, files)
    except duckdb.Error as error:
        if _lacks_space(error):
            raise
        log.warning("%s cannot be updated (%s). Rebuilding it; the old file is kept beside it.", source, error)
        return False
    return True


def _lacks_space(error: BaseException) -> str | None:
    """Returns the system's words for it, which DuckDB passes on without the error's number."""
    causes = map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG))
    return next((cause for cause in causes if cause in str(error)), None)


def _out_of_space(workspace: Workspace, files: _Files, outdated: Path, cause: str) -> WildlifeError:
    """Sets an outdated warehouse aside, and makes the error.

    A warehouse that cannot follow the runs may show a withdrawn `passed`. Renaming it takes no space.
    """
    live = workspace.warehouse
    if live.exists() and not _is_current(workspace, files):
        _drop_foreign_log(live)
        os.replace(live, outdated)
    aside = f" Until then it is set aside as {outdated.name}." if outdated.exists() else ""
    return WildlifeError(
        f"There is no room to write {live} ({cause}). The runs are intact. "
        f"Free twice the warehouse's size and run again.{aside}"
    )


def _wal(database: Path) -> Path:
    return database.with_name(database.name + ".wal")


def _drop_foreign_log(live: Path) -> None:
    """Moves away a log that a read-write connection left. It is the old file's, and makes a new one unopenable."""
    with suppress(FileNotFoundError):
        os.replace(_wal(live), live.with_name(live.name + ".wal.stale"))
        log.warning("%s was open for writing; unsaved changes to it are dropped. Attach it read-only.", live)


def _state_path(workspace: Workspace) -> Path:
    """Returns where the warehouse's state is noted: beside it, since a notebook may keep the file from being opened."""
    return workspace.data / ".warehouse.state"


def _own_stamp(live: Path) -> bytes:
    return f"{_stamp(live)} {_stamp(_wal(live))} ".encode()


def _files_sha256(files: _Files) -> str:
    return sha256_json([sql("schema"), list(files)])


def _state(live: Path, files: _Files) -> bytes:
    return _own_stamp(live) + _files_sha256(files).encode()


def _read_state(workspace: Workspace) -> bytes:
    path = _state_path(workspace)
    return path.read_bytes() if path.exists() else b""


def _is_current(workspace: Workspace, files: _Files) -> bool:
    return _read_state(workspace) == _state(workspace.warehouse, files)


def built_with(db: Connection, part: str) -> str | None:
    if not db.execute("from duckdb_tables() where table_name = '_built'").fetchone():
        return None
    row = db.execute("select sha256 from _built where part = ?", [part]).fetchone()
    return str(row[0]) if row else None


def mark_built(db: Connection, part: str, digest: str) -> None:
    db.execute("insert or replace into _built values (?, ?)", [part, digest])


def _load(path: Path, files: _Files) -> None:
    with connect(path) as db:
        schema = sql("schema")
        if built_with(db, "schema") != sha256(schema):
            db.execute(schema)
            mark_built(db, "schema", sha256(schema))
        columns: dict[str, dict[str, str]] = {}
        for table, column, kind in db.execute(
            "select table_name, column_name, data_type from duckdb_columns() "
            "where schema_name = 'main' and not internal"
        ).fetchall():
            columns.setdefault(table, {})[column] = kind
        wanted = {key: file for key, file in files.items() if file.table in columns}
        # One file's rows must not keep out another's, and a failed statement ends the transaction.
        while refused := _replace_rows(db, wanted, columns):
            del wanted[refused]
        db.execute("checkpoint")


def _replace_rows(db: Connection, wanted: _Files, columns: dict[str, dict[str, str]]) -> _Key | None:
    """Makes the tables equal to the files. If one cannot be loaded, it changes nothing and returns that one's key."""
    loaded = set(db.execute("from _loaded_files").fetchall())
    db.begin()
    for table, suite, model, run_id, _ in loaded - wanted.keys():
        owner = {"suite": suite, "model": model, "run_id": run_id}
        given = {name: value for name, value in owner.items() if value is not None}
        condition = " and ".join(f"{name} = ${name}" for name in given)
        db.execute(f'delete from "{table}" where {condition}', given)
        db.execute(f'delete from _loaded_files where "table" = $table and {condition}', {"table": table, **given})
    for key in wanted.keys() - loaded:
        try:
            _insert(db, wanted[key], columns[key[0]])
            db.execute("insert into _loaded_files values (?, ?, ?, ?, ?)", key)
        except (Exception, pl.exceptions.PanicException) as error:  # each library has its own classes for a bad value
            if isinstance(error, (duckdb.IOException, duckdb.FatalException)) or _lacks_space(error):
                raise
            db.rollback()
            problem = f"{wanted[key].path} is left out of the warehouse ({error})"
            log.warning("%s. `wildlife run %s` makes it again.", problem, wanted[key].suite)
            return key
    db.commit()
    return None


def _stored_files(workspace: Workspace) -> _Files:
    stamped = ((file, _stamp(file.path)) for file in table_files(workspace.runs))
    # A file has no stamp if another run has just outdated it.
    return {(file.table, file.suite, file.model, file.run_id, stamp): file for file, stamp in stamped if stamp}


def _stamp(path: Path) -> str | None:
    try:
        stat = path.stat()
    except FileNotFoundError:
        return None
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}"


@dataclass
class _Stream:
    """Shows DuckDB only a frame's Arrow stream; given the frame itself it would ask for pyarrow."""

    frame: pl.DataFrame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


def _insert(db: Connection, file: TableFile, columns: dict[str, str]) -> None:
    try:
        rows = list(parse_rows(file.path.read_bytes(), file.path))
    except FileNotFoundError:
        return
    except WildlifeError:
        log.warning("%s is damaged and left out. `wildlife run %s` makes it again.", file.path, file.suite)
        return
    owner = {name: value for name in ("suite", "model", "run_id") if (value := getattr(file, name))}
    values = {name: [_cell(owner.get(name, row.get(name)), kind) for row in rows] for name, kind in columns.items()}
    frame = pl.DataFrame(
        values, schema={name: _TYPES.get(kind, pl.String) for name, kind in columns.items()}, strict=False
    )
    db.register("incoming", _Stream(frame))
    db.execute(f'insert into "{file.table}" by name from incoming')
    db.unregister("incoming")


def _cell(value: Any, kind: str) -> Any:
    if kind == "VARCHAR[]" and isinstance(value, list):
        return [_cell(each, "VARCHAR") for each in value]
    if kind == "JSON":
        return as_unicode(json.dumps(value, ensure_ascii=False))
    return as_unicode(str(value)) if kind == "VARCHAR" and value is not None else value


def columns_of(table: str) -> list[list[str]]:
    """Returns the name and the type of each of a table's columns, as sql/schema.sql declares them."""
    declared = sql("schema").partition(f"create or replace table {table} (")[2].partition(");")[0]
    return [column.replace('"', "").split() for column in declared.split(",")]
