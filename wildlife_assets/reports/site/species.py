"""This module draws the page of each species' results, and the heat maps that it offers for download."""

from __future__ import annotations

from markupsafe import Markup

from wildlife_assets.core.files import Row
from wildlife_assets.reports.heatmap import PAGE, Heatmap
from wildlife_assets.reports.site import species_charts
from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite, grouped


def files(suite: Suite) -> Files:
    scorecard = [{**row, "name": suite.name(row["species"])} for row in suite.mart("species_scorecard")]
    by_model, cells = grouped(scorecard, "model"), grouped(suite.mart("confusion_matrices"), "model")
    panels, drawings = [], {}
    for model in suite.models:
        rows = sorted(by_model[model], key=lambda row: (row["f1_change"] or 0, -row["sample_count"], row["species"]))
        marked = f"{suite.id}/{model}{' (synthetic data)' if suite.synthetic else ''}"
        heatmap = Heatmap.from_rows(marked, cells[model], suite.names) if cells[model] else None
        drawings.update(heatmap.files(f"{suite.id}/_files/{model}") if heatmap else {})
        panels.append(
            {
                "model": model,
                "rows": rows,
                "heatmap": heatmap and Markup(heatmap.svg(PAGE)),
                "confused": _confused(cells[model]),
                "changes": species_charts.against_baseline(rows),
                "compared": any(row["status"] for row in rows),
                "regressed": any(row["status"] == "regressed" for row in rows),
                "ranked": any(row["average_precision"] is not None or row["auroc"] is not None for row in rows),
            }
        )
    gated = any(panel["compared"] for panel in panels)
    page = render(
        "species",
        suite=suite,
        panels=panels,
        opened=next((panel for panel in panels if panel["regressed"]), panels[0])["model"],
        f1=species_charts.f1_by_model(suite, scorecard),
        over_time=species_charts.over_time(suite, gated),
        gated=gated,
        let_through=any(row["status"] in ("accepted", "unconfirmed", "too_few") for row in scorecard),
        most_species=species_charts.MOST_SPECIES,
        marks=species_charts.MARKS,
        noise_note=species_charts.noise_note,
    )
    return {f"{suite.id}/species.html": page, **drawings}


def _confused(cells: list[Row]) -> list[Row]:
    """Lists a run's mistakes, the commonest first. A phone shows these in place of the heat map."""
    wrong = (cell for cell in cells if cell["actual"] != cell["predicted"])
    return sorted(wrong, key=lambda cell: (-cell["count"], cell["actual"], cell["predicted"]))
