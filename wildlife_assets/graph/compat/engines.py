"""This module makes Dagster's SQLite event log keep its SQLAlchemy engines.

Dagster makes an engine for every query, and so compiles each statement anew. These engines have no pool, so keeping
one holds no file open.
"""

from functools import lru_cache
from typing import Any

from dagster._core.storage.event_log.sqlite import sqlite_event_log
from sqlalchemy import Engine, create_engine


@lru_cache(maxsize=8)
def _kept(url: str, poolclass: type, **connect_args: Any) -> Engine:
    return create_engine(url, poolclass=poolclass, connect_args=connect_args)


def _engine(url: str, poolclass: type, connect_args: dict[str, Any] | None = None) -> Engine:
    return _kept(url, poolclass, **(connect_args or {}))


def keep_engines() -> None:
    vars(sqlite_event_log)["create_engine"] = _engine
