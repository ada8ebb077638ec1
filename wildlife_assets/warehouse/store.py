"""Keeps warehouse.duckdb equal to the files under data/runs.

Changes are made in a copy that then replaces the file. So a killed writer loses nothing, and a notebook that
holds the file open blocks no one.
"""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import locked
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.journal import parse_rows
from wildlife_assets.core.progress import log
from wildlife_assets.core.run_tables import TableFile, table_files
from wildlife_assets.core.workspace import BUNDLED, Workspace

Connection = duckdb.DuckDBPyConnection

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


def sync(workspace: Workspace) -> None:
    with editing(workspace):
        pass


@contextmanager
def editing(workspace: Workspace, *, from_scratch: bool = False) -> Iterator[Path]:
    """Yields an up-to-date copy, closed, which becomes the warehouse if the block ends well."""
    live, folder = workspace.warehouse, workspace.cache / "warehouse"
    with locked(workspace.data / ".warehouse.lock"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        copy = folder / live.name
        carried_over = live.exists() and not from_scratch and _update_copy(live, copy, workspace)
        if not carried_over:
            copy.unlink(missing_ok=True)
            copy.with_name(copy.name + ".wal").unlink(missing_ok=True)
            _load(copy, workspace)
        yield copy
        if live.exists() and not carried_over:
            shutil.copyfile(live, live.with_name("warehouse.previous.duckdb"))
        _swap(copy, live)


def _update_copy(live: Path, copy: Path, workspace: Workspace) -> bool:
    try:
        shutil.copyfile(live, copy)
        _load(copy, workspace)
    except duckdb.Error as error:
        log.warning("%s cannot be updated (%s). Rebuilding it; the old file is kept beside it.", live, error)
        return False
    return True


def _swap(copy: Path, live: Path) -> None:
    # A log that someone's read-write connection left belongs to the old file, and would make the new one unopenable.
    wal = live.with_name(live.name + ".wal")
    if wal.exists():
        os.replace(wal, wal.with_name(wal.name + ".stale"))
        log.warning("%s was open for writing; unsaved changes to it are dropped. Attach it read-only.", live)
    os.replace(copy, live)


def built_with(db: Connection, part: str) -> str | None:
    if not db.execute("from duckdb_tables() where table_name = '_built'").fetchone():
        return None
    row = db.execute("select sha256 from _built where part = ?", [part]).fetchone()
    return str(row[0]) if row else None


def mark_built(db: Connection, part: str, digest: str) -> None:
    db.execute("insert or replace into _built values (?, ?)", [part, digest])


def _load(path: Path, workspace: Workspace) -> None:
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
        wanted = {key: file for file in table_files(workspace.runs) if file.table in columns and (key := _key(file))}
        loaded = set(db.execute("from _loaded_files").fetchall())
        db.begin()
        for table, suite, model, run_id, _ in loaded - wanted.keys():
            owner = {"suite": suite, "model": model, "run_id": run_id}
            given = {name: value for name, value in owner.items() if value is not None}
            condition = " and ".join(f"{name} = ${name}" for name in given)
            db.execute(f'delete from "{table}" where {condition}', given)
            db.execute(f'delete from _loaded_files where "table" = $table and {condition}', {"table": table, **given})
        for key in wanted.keys() - loaded:
            _insert(db, wanted[key], columns[key[0]])
            db.execute("insert into _loaded_files values (?, ?, ?, ?, ?)", key)
        db.commit()


def _key(file: TableFile) -> tuple[str, str, str | None, str | None, str] | None:
    try:
        stat = file.path.stat()
    except FileNotFoundError:  # another run has just outdated it
        return None
    return file.table, file.suite, file.model, file.run_id, f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}"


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
    values = {
        name: [json.dumps(row.get(name)) if kind == "JSON" else owner.get(name, row.get(name)) for row in rows]
        for name, kind in columns.items()
    }
    frame = pl.DataFrame(
        values, schema={name: _TYPES.get(kind, pl.String) for name, kind in columns.items()}, strict=False
    )
    db.register("incoming", _Stream(frame))
    db.execute(f'insert into "{file.table}" by name from incoming')
    db.unregister("incoming")
