"""Says which pages the site has, and which tables each is drawn from."""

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
    build = _Build(workspace, warehouse)
    # The verdicts first, since previews can take a while.
    build.home()
    for suite in build.suites:
        build.verdicts(suite)
    for suite in build.suites:
        if suite.ranked:
            build.details(suite)
    build.folder.finish()
    return workspace.reports / "index.html"


class _Build:
    """One build of the site. Each group of pages is given the checksums of the rows that it is drawn from."""

    def __init__(self, workspace: Workspace, warehouse: Warehouse) -> None:
        self._with_media, self.folder = media_wanted(), Folder(workspace.reports)
        self._runs = grouped(warehouse.query("contents"), "suite")
        self._judged = grouped(warehouse.query("verdict_contents"), "suite")
        boards = grouped(warehouse.query("leaderboard"), "suite")
        self.suites = [Suite(id, rows, warehouse, workspace) for id, rows in boards.items()]
        self._verified = [row for rows in self._runs.values() for row in rows if row["source"] == "cached_media"]

    def _basis(self, suite: Suite) -> str:
        """Hashes what a suite's pages show apart from its verdicts. A rerun with the same answers keeps it."""
        return sha256_json([_code(), self._runs[suite.id], suite.synthetic, suite.models, suite.notes])

    def home(self) -> None:
        self.folder.keep("_site", [_code(), version("plotly")], _static_files)
        inputs = [_code(), self._runs, self._judged, [suite.synthetic for suite in self.suites]]
        self.folder.keep("index", inputs, partial(overview.home, self.suites))

    def verdicts(self, suite: Suite) -> None:
        basis, judged = self._basis(suite), self._judged[suite.id]
        self.folder.keep(f"{suite.id}/index", [basis, judged], partial(overview.files, suite))
        by_model = grouped(judged, "model")
        for model in (row["model"] for row in suite.board):
            self._with_previews(suite, f"verdict-{model}", [basis, by_model[model]], partial(verdicts.files, model))

    def details(self, suite: Suite) -> None:
        basis, judged = self._basis(suite), self._judged[suite.id]
        changes = {row["model"]: row["checksum"] for row in judged if row["source"] == "species_changes"}
        self.folder.keep(f"{suite.id}/species", [basis, changes], partial(species.files, suite, basis, changes))
        if not suite.detects:  # the other pages are about single answers
            self.folder.keep(f"{suite.id}/explorer", [basis, sorted(suite.blocked)], partial(explorer.files, suite))
            inputs = [basis, suite.broken, suite.checked, suite.has_manifest]
            self._with_previews(suite, "mistakes", inputs, mistakes.files)

    def _with_previews(
        self, suite: Suite, page: str, inputs: object, draw: Callable[[Suite, Previews | None], Files]
    ) -> None:
        previews, group = Previews(suite.workspace.cache) if self._with_media else None, f"{suite.id}/{page}"
        self.folder.keep(group, [inputs, self._verified if previews else None], partial(draw, suite, previews))
        if previews and previews.unreadable:
            self.folder.distrust(group)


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
