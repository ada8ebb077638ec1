"""This module says which pages the site has, and which tables each is drawn from."""

from __future__ import annotations

from contextlib import suppress
from functools import cache, partial
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Callable

from wildlife_assets.config.workspace import BUNDLED, Workspace
from wildlife_assets.core.files import write_atomic
from wildlife_assets.core.hashing import sha256_file, sha256_json
from wildlife_assets.reports.previews import Previews, media_wanted
from wildlife_assets.reports.site import explorer, mistakes, overview, species, verdicts
from wildlife_assets.reports.site.folder import LEDGER, Files, Folder, remove_drawn
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite, Warehouse, grouped
from wildlife_assets.reports.verdict_page import STYLES

_HERE = Path(__file__).parent


def exists(workspace: Workspace) -> bool:
    return any((workspace.reports / name).exists() for name in ("index.html", LEDGER))


def write(workspace: Workspace, warehouse: Warehouse) -> Path:
    """Draws the pages whose rows have changed. The caller keeps other writers out."""
    with_media, folder = media_wanted(), Folder(workspace.reports)
    runs, judged = (grouped(warehouse.query(name), "suite") for name in ("contents", "verdict_contents"))
    suites = [
        Suite(id, rows, warehouse, workspace) for id, rows in grouped(warehouse.query("leaderboard"), "suite").items()
    ]
    verified = [row for rows in runs.values() for row in rows if row["source"] == "cached_media"]

    def keep_with_media(
        suite: Suite, page: str, inputs: object, draw: Callable[[Suite, Previews | None], Files]
    ) -> None:
        previews, group = Previews(workspace.cache) if with_media else None, f"{suite.id}/{page}"
        folder.keep(group, [inputs, verified if with_media else None], partial(draw, suite, previews))
        if previews and previews.unreadable:
            folder.distrust(group)

    folder.keep("_site", [_code(), version("plotly")], _static_files)
    # The verdicts first, since previews can take a while.
    folder.keep("index", [_code(), runs, judged, [suite.synthetic for suite in suites]], partial(overview.home, suites))
    # What a suite's pages show apart from its verdicts. A rerun that changes no answer leaves it as it is.
    base = {
        suite.id: sha256_json([_code(), runs[suite.id], suite.synthetic, suite.models, suite.notes]) for suite in suites
    }
    for suite in suites:
        folder.keep(f"{suite.id}/index", [base[suite.id], judged[suite.id]], partial(overview.files, suite))
        own = grouped(judged[suite.id], "model")
        for model in (row["model"] for row in suite.board):
            keep_with_media(suite, f"verdict-{model}", [base[suite.id], own[model]], partial(verdicts.files, model))
    for suite in (suite for suite in suites if suite.ranked):
        inputs = base[suite.id]
        changes = {row["model"]: row["checksum"] for row in judged[suite.id] if row["source"] == "species_changes"}
        folder.keep(f"{suite.id}/species", [inputs, changes], partial(species.files, suite, inputs, changes))
        if suite.detects:  # the other pages are about single answers
            continue
        folder.keep(f"{suite.id}/explorer", [inputs, sorted(suite.blocked)], partial(explorer.files, suite))
        keep_with_media(suite, "mistakes", [inputs, suite.broken, suite.checked, suite.has_manifest], mistakes.files)
    folder.finish()
    return workspace.reports / "index.html"


def withdraw(workspace: Workspace, reason: str) -> None:
    """Replaces a report that cannot be brought up to date, so that it shows no old verdicts or media."""
    if exists(workspace):
        with suppress(OSError):
            remove_drawn(workspace.reports, set())
            write_atomic(workspace.reports / "index.html", render("withdrawn", reason=reason))


@cache
def _code() -> str:
    """Hashes all that draws the pages, so that a new release draws each again."""
    sources = [*_HERE.rglob("*.*"), *_HERE.parent.glob("*.*"), *BUNDLED.glob("sql/report_*.sql")]
    sources += BUNDLED.glob("dbt_reports/models/*/*.sql")
    return sha256_json([sha256_file(path) for path in sorted(sources) if path.suffix != ".pyc" and path.is_file()])


def _static_files() -> Files:
    # Read in place: importing plotly would take longer than drawing most suites.
    plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    files = {f"_site/{path.name}": path.read_bytes() for path in [plotly, *STYLES, *_HERE.glob("static/*.*")]}
    # Without it, GitHub Pages drops folders whose names start with an underscore.
    return {**files, ".nojekyll": b""}
