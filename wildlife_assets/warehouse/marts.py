"""The dbt marts, and the HTML report that is drawn from them."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import polars as pl

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import write_atomic
from wildlife_assets.core.hashing import sha256_file, sha256_json
from wildlife_assets.core.workspace import BUNDLED, Workspace
from wildlife_assets.reports import html
from wildlife_assets.warehouse import store

_PROJECT = BUNDLED / "dbt_reports"


def build_marts(workspace: Workspace, *, from_scratch: bool = False) -> int:
    """Returns the leaderboard's size."""
    with store.editing(workspace, from_scratch=from_scratch) as copy:
        _ensure_views(copy)
        with store.connect(copy) as db:
            return len(db.execute(store.sql("report_leaderboard")).fetchall())


def write_report(workspace: Workspace) -> Path:
    path = workspace.reports / "index.html"
    with store.editing(workspace) as copy:
        _ensure_views(copy)
        with store.connect(copy) as db:
            frames = [
                pl.DataFrame(db.sql(store.sql(f"report_{name}"))) for name in ("leaderboard", "species", "traces")
            ]
        write_atomic(path, html.render(*frames))
    return path


def refresh(workspace: Workspace) -> None:
    """Brings the warehouse up to date, and the report too if there is one."""
    (write_report if (workspace.reports / "index.html").exists() else store.sync)(workspace)


def _ensure_views(warehouse: Path) -> None:
    """The marts are views, so dbt has work only in a new warehouse or after its project has changed."""
    files = sorted(path for pattern in ("*.yml", "models/**/*.*", "macros/*.*") for path in _PROJECT.glob(pattern))
    digest = sha256_json([sha256_file(path) for path in files if not path.name.startswith(".")])
    with store.connect(warehouse) as db:
        if store.built_with(db, "dbt") == digest:
            return
    settings = {
        "WILDLIFE_WAREHOUSE": str(warehouse),
        "DBT_TARGET_PATH": str(warehouse.with_name("dbt-target")),
        "DBT_LOG_PATH": str(warehouse.with_name("dbt-logs")),
        "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
        "DO_NOT_TRACK": "1",
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
    # Its own process, because dbt takes over logging and keeps global state.
    command = [sys.executable, "-c", "from dbt.cli.main import cli; cli()", "build", "--quiet", "--no-use-colors"]
    folders = ["--project-dir", str(_PROJECT), "--profiles-dir", str(_PROJECT)]
    done = subprocess.run(
        command + folders, env={**inherited, **settings}, cwd=warehouse.parent, capture_output=True, text=True
    )
    if done.returncode:
        raise WildlifeError(
            f"dbt could not build the marts. Try `wildlife rebuild`. It said:\n{(done.stdout + done.stderr)[-2000:]}"
        )
    with store.connect(warehouse) as db:
        store.mark_built(db, "dbt", digest)
