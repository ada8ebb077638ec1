"""Draws the page of each species' results, and the heat maps that it offers for download."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from markupsafe import Markup

from wildlife_assets.core.files import Row
from wildlife_assets.reports.heatmap import PAGE, Heatmap
from wildlife_assets.reports.site import species_charts
from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.memo import Memo
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite

_CHARTED = ("model", "species", "name", "sample_count", "f1", "status")


def files(suite: Suite, basis: str, changes: Mapping[str, int]) -> Files:
    """Draws the page. A new verdict redraws only its own model's panel.

    `basis` is a hash of all that the page shows apart from verdicts, and `changes` has a checksum of each verdict.
    """
    memo = Memo(suite.workspace)
    legend = _legend(suite)
    panels = [
        memo.get(["panel", suite.id, model], [basis, changes.get(model), legend], partial(_panel, suite, model, legend))
        for model in suite.models
    ]
    gated = any(panel["compared"] for panel in panels)
    page = render(
        "species",
        suite=suite,
        panels=[{"model": panel["model"], "html": Markup(panel["html"])} for panel in panels],
        opened=next((panel for panel in panels if panel["regressed"]), panels[0])["model"],
        f1=species_charts.f1_by_model(suite, [row for panel in panels for row in panel["charted"]]),
        over_time=memo.get(["over_time", suite.id], [basis, gated], partial(species_charts.over_time, suite, gated)),
        gated=gated,
        legend=legend,
        most_species=species_charts.MOST_SPECIES,
    )
    drawings = {name: drawing for panel in panels for name, drawing in panel["drawings"].items()}
    return {f"{suite.id}/species.html": page, **drawings}


def _legend(suite: Suite) -> str:
    let_through = any(row["status"] != "regressed" and row["model"] in suite.models for row in suite.flagged)
    return f"▼ regressed, {'▽ fell past the threshold but was let through, ' * let_through}▲ improved."


def _panel(suite: Suite, model: str, legend: str) -> Row:
    """Draws one model's part of the page, and returns it with what the rest of the page needs to know."""
    rows = [{**row, "name": suite.name(row["species"])} for row in suite.mart("species_scorecard", model)]
    rows.sort(key=lambda row: (row["f1_change"] or 0, -row["sample_count"], row["species"]))
    cells = suite.mart("confusion_matrices", model)
    marked = f"{suite.id}/{model}{' (synthetic data)' if suite.synthetic else ''}"
    heatmap = Heatmap.from_rows(marked, cells, suite.names) if cells else None
    statuses = {row["status"] for row in rows}
    facts = {"model": model, "compared": any(statuses), "regressed": "regressed" in statuses}
    shown = {
        "rows": rows,
        "heatmap": heatmap and Markup(heatmap.svg(PAGE)),
        "confused": _confused(cells),
        "changes": species_charts.against_baseline(rows),
        "ranked": any(map(_is_ranked, rows)),
    }
    html = render(
        "species_panel",
        suite=suite,
        panel={**facts, **shown},
        legend=legend,
        most_species=species_charts.MOST_SPECIES,
        marks=species_charts.MARKS,
        noise_note=species_charts.noise_note,
    )
    return {
        **facts,
        "html": html,
        "drawings": heatmap.files(f"{suite.id}/_files/{model}") if heatmap else {},
        "charted": [{column: row[column] for column in _CHARTED} for row in rows],
    }


def _is_ranked(row: Row) -> bool:
    return row["average_precision"] is not None or row["auroc"] is not None


def _confused(cells: list[Row]) -> list[Row]:
    """Lists a run's mistakes, the commonest first. A phone shows these in place of the heat map."""
    wrong = (cell for cell in cells if cell["actual"] != cell["predicted"])
    return sorted(wrong, key=lambda cell: (-cell["count"], cell["actual"], cell["predicted"]))
