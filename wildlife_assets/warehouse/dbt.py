"""Runs dbt on a warehouse file, and reads its tests."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from wildlife_assets.config.workspace import BUNDLED
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import sha256_file, sha256_json
from wildlife_assets.warehouse import store
from wildlife_assets.warehouse.reader import Reader

TESTS_SCHEMA = "main_tests"
_PROJECT = BUNDLED / "dbt_reports"


class BuildFailed(WildlifeError):
    """dbt failed. The message is dbt's own, and the caller adds the way out."""


def has_views(db: store.Connection) -> bool:
    return store.built_with(db, "dbt") == project_sha256()


def ensure_views(warehouse: Path) -> None:
    """Builds the marts and their tests. They are views, so only a new warehouse or a changed project needs dbt."""
    with store.connect(warehouse) as db:
        if has_views(db):
            return
        db.execute(f"drop schema if exists {TESTS_SCHEMA} cascade")
    _build(warehouse)
    with store.connect(warehouse) as db:
        store.mark_built(db, "dbt", project_sha256())


def project_sha256() -> str:
    files = sorted(path for pattern in ("*.yml", "models/**/*.*", "macros/*.*") for path in _PROJECT.glob(pattern))
    return sha256_json([sha256_file(path) for path in files if not path.name.startswith(".")])


def failing_rows(reader: Reader) -> dict[str, int]:
    """Counts the rows that fail each test, for the data as it is now."""
    return {
        test: reader.rows(f'select count(*) as failing from {TESTS_SCHEMA}."{test}"', {})[0]["failing"]
        for test in reader.views_in(TESTS_SCHEMA)
    }


def _build(warehouse: Path) -> None:
    settings = {
        "WILDLIFE_WAREHOUSE": str(warehouse),
        "DBT_TARGET_PATH": str(warehouse.with_name("dbt-target")),
        "DBT_LOG_PATH": str(warehouse.with_name("dbt-logs")),
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "DO_NOT_TRACK": "1",
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
    # Its own process, because dbt takes over logging, keeps global state and holds the file's lock until it exits.
    command = [sys.executable, "-c", "from dbt.cli.main import cli; cli()", "build", "--quiet", "--no-use-colors"]
    command += ["--no-write-json", "--log-level-file", "none"]
    folders = ["--project-dir", str(_PROJECT), "--profiles-dir", str(_PROJECT)]
    done = subprocess.run(
        command + folders, env={**inherited, **settings}, cwd=warehouse.parent, capture_output=True, text=True
    )
    if done.returncode:
        raise BuildFailed(f"dbt said:\n{(done.stdout + done.stderr).strip()[-2000:]}")
