"""Queries the warehouse, and repeats no query whose tables are as they were."""

from __future__ import annotations

import re
from typing import Any

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256
from wildlife_assets.reports.site.memo import Memo
from wildlife_assets.warehouse import store


class Reader:
    """Runs queries, and remembers each answer until a file that its tables were loaded from changes.

    The caller holds the warehouse's lock.
    """

    def __init__(self, reading: store.Reading, memo: Memo, project: str) -> None:
        """Brings the warehouse up to date, unless it is known as it stands. `project` is a hash of what makes views."""
        self._reading, self._memo, self._made_by = reading, memo, sha256(store.sql("schema") + project)
        inputs = [reading.files_sha256, project]
        if reading.is_current:
            described = memo.get("warehouse", inputs, self._describe)
        else:
            described = memo.put("warehouse", inputs, self._describe())
        self._views: list[list[str]] = described["views"]
        self._stamps: dict[str, str] = described["stamps"]
        self._texts = {name.lower(): "" for name in self._stamps}
        for _, name, text in self._views:
            self._texts[name.lower()] = self._texts.get(name.lower(), "") + text

    def query(self, name: str, **parameters: Any) -> list[Row]:
        return self.rows(store.sql(f"report_{name}"), parameters)

    def mart(self, name: str, suite: str, model: str | None = None) -> list[Row]:
        owner = {"suite": suite, **({"model": model} if model else {})}
        condition = " and ".join(f"{column} = ${column}" for column in owner)
        return self.rows(f"select * from {name} where {condition} order by all", owner)

    def views_in(self, schema: str) -> list[str]:
        return [name for own, name, _ in self._views if own == schema]

    def rows(self, sql: str, parameters: Row) -> list[Row]:
        def ask() -> list[Row]:
            result = self._reading.db.execute(sql, parameters)
            columns = [column[0] for column in result.description]
            return [dict(zip(columns, row)) for row in result.fetchall()]

        # Other parameters take ever new values, each of which would leave a file behind.
        if parameters.keys() - {"suite"}:
            return ask()
        return self._memo.get([sql, parameters], self._basis(sql), ask)

    def _basis(self, sql: str) -> object:
        """Gives the stamp of each table that a query names, directly or through views.

        Any word counts as a name, so it may list too many, but never too few.
        """
        found: Row = {}
        texts = [sql]
        while texts:
            for name in self._texts.keys() & set(re.findall(r"\w+", texts.pop().lower())) - found.keys():
                found[name] = self._stamps.get(name)
                texts.append(self._texts[name])
        # The views' own texts would not do, since DuckDB words them differently in each copy of the file.
        return [found, self._made_by]

    def _describe(self) -> Row:
        db = self._reading.db
        views, stamps = (db.execute(store.sql(name)).fetchall() for name in ("view_texts", "table_stamps"))
        return {"views": list(map(list, views)), "stamps": dict(stamps)}
