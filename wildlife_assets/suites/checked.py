"""The labels that a person has checked and found right, which `wildlife relabel` writes and the report reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row, editing, write_atomic
from wildlife_assets.media import s3
from wildlife_assets.tables.editor import appended
from wildlife_assets.tables.reader import read_table
from wildlife_assets.tables.spreadsheet import as_typed, csv_text
from wildlife_assets.taxonomy.keys import name_key

CHECKED_COLUMNS = ("path", "sha256", "label")


def checked_path(workspace: Workspace, suite_id: str) -> Path:
    return workspace.root / "checked-labels" / f"{suite_id}.csv"


def checked_labels(workspace: Workspace, suite_id: str) -> list[Row]:
    """Reads the labels that a person has found right. Each holds for one file's content and one label."""
    path = checked_path(workspace, suite_id)
    rows = read_table(path, CHECKED_COLUMNS).records if path.exists() else []
    return [{column: as_typed(row[column]) for column in CHECKED_COLUMNS} for row in rows]


def add_checked_labels(workspace: Workspace, suite_id: str, rows: Iterable[Mapping[str, str]]) -> Path:
    """Adds rows at the end of a suite's file, and returns its path. Whatever a person has typed there stays."""
    path = checked_path(workspace, suite_id)
    with editing(path) as target:
        known = {(row["sha256"], name_key(row["label"])) for row in checked_labels(workspace, suite_id)}
        new = {(row["sha256"], name_key(row["label"])): row for row in rows}
        added = sorted((row for key, row in new.items() if key not in known), key=lambda row: row["path"])
        if not target.exists():
            write_atomic(target, csv_text(map(dict, added), CHECKED_COLUMNS))
        elif added:
            write_atomic(target, appended(target, read_table(target, CHECKED_COLUMNS), added))
    return path


def has_manifest(config: SuiteConfig) -> bool:
    """Tells whether a suite's labels are the user's own, on this machine, so that they can be rewritten."""
    return config.dataset.kind == "golden" and not s3.is_uri(config.dataset.path)
