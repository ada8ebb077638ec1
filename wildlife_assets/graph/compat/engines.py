"""This module makes Dagster's SQLite event log keep its engines, and during a job its connections.

Dagster makes both anew for each statement, which takes longer than most steps do.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import lru_cache

from dagster._core.storage.event_log.sqlite.sqlite_event_log import SqliteEventLogStorage
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from sqlalchemy import Connection, Engine, NullPool, create_engine, event
from sqlalchemy.exc import DatabaseError

_CURSORS = "wildlife_cursors"
_open: ContextVar[dict[str, Connection] | None] = ContextVar("open_connections", default=None)


@lru_cache(maxsize=8)
def _engine(address: str) -> Engine:
    """Makes an engine that holds no file open, so that a process can fork and the history can be deleted."""
    return create_engine(address, poolclass=NullPool, connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS})


@contextmanager
def keeping_connections() -> Iterator[None]:
    """Keeps this thread's connections open for the block. Each statement is still committed as it ends."""
    connections: dict[str, Connection] = {}
    token = _open.set(connections)
    try:
        yield
    finally:
        _open.reset(token)
        for connection in connections.values():
            connection.close()


def _note_cursor(connection: Connection, cursor: object, *_: object) -> None:
    connection.info.setdefault(_CURSORS, []).append(cursor)


@contextmanager
def _connection(address: str) -> Iterator[Connection]:
    if (kept := _open.get()) is None:
        with _engine(address).connect() as connection:
            yield connection
    else:
        if address not in kept:
            kept[address] = _engine(address).connect()
            event.listen(kept[address], "before_cursor_execute", _note_cursor)
        try:
            yield kept[address]
        finally:
            # A half-read result would hold the connection to an old state of the file, and fail its next write.
            for cursor in kept[address].info.pop(_CURSORS, ()):
                cursor.close()


class EventLog(SqliteEventLogStorage):
    """This is Dagster's event log, with one engine for each of its files."""

    def __init__(self, base_dir: str) -> None:
        self._seen: set[str] = set()
        """The tables and columns that are known to exist. Dagster asks before most statements, and drops none."""
        super().__init__(base_dir)

    @contextmanager
    def _connect(self, shard: str) -> Iterator[Connection]:
        with self._db_lock:
            address = self.conn_string_for_shard(shard)
            if shard not in self._initialized_dbs:
                self._initdb(_engine(address))
                self._initialized_dbs.add(shard)
            with _connection(address) as connection, connection.begin():
                yield connection

    def _initdb(self, engine: Engine, for_index_shard: bool = False) -> None:
        """Creates a file's tables. Dagster loads all its migrations only to find that a file has them already."""
        with suppress(DatabaseError), engine.connect() as connection:
            if connection.exec_driver_sql("select version_num from alembic_version").first():
                return
        super()._initdb(engine, for_index_shard)

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._seen and super().has_table(table_name):
            self._seen.add(table_name)
        return table_name in self._seen

    def has_asset_key_col(self, column_name: str) -> bool:
        if (name := f"asset_keys.{column_name}") not in self._seen and super().has_asset_key_col(column_name):
            self._seen.add(name)
        return name in self._seen
