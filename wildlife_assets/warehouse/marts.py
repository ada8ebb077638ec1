"""The dbt marts, and the report that is drawn from them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log
from wildlife_assets.reports import site
from wildlife_assets.reports.site.memo import Memo
from wildlife_assets.warehouse import dbt, store
from wildlife_assets.warehouse.reader import Reader


@contextmanager
def _marts(workspace: Workspace, *, from_scratch: bool = False) -> Iterator[Reader]:
    try:
        if from_scratch:
            with store.editing(workspace, from_scratch=True) as copy:
                dbt.ensure_views(copy)
        with store.reading(workspace, dbt.has_views, dbt.ensure_views) as reading:
            yield Reader(reading, Memo(workspace), dbt.project_sha256())
    except Exception as error:
        site.withdraw(workspace, explain(error))
        if isinstance(error, (duckdb.Error, dbt.BuildFailed)):
            raise WildlifeError(f"The marts cannot be made. {store.way_out(from_scratch)} {error}") from None
        raise


def build_marts(workspace: Workspace, *, from_scratch: bool = False) -> int:
    """Returns the leaderboard's size."""
    with _marts(workspace, from_scratch=from_scratch) as reader:
        return len(reader.query("standings"))


def build_and_test(workspace: Workspace) -> tuple[list[Row], dict[str, int]]:
    """Returns each model's standing, and how many rows fail each dbt test."""
    with _marts(workspace) as reader:
        return reader.query("standings"), dbt.failing_rows(reader)


def write_report(workspace: Workspace) -> Path:
    # Written under the warehouse's lock, so that an older build cannot overwrite a newer one.
    with _marts(workspace) as reader:
        return site.write(workspace, reader)


def refresh(workspace: Workspace) -> None:
    """Brings the warehouse up to date, and the report too if there is one. A fault of the report hides no other."""
    if site.exists(workspace):
        try:
            write_report(workspace)
            return
        except (WildlifeError, OSError) as error:
            log.warning("The report could not be written. %s", explain(error))
    store.sync(workspace)
