"""This module draws each model's verdict in full, with the evidence behind one on detection."""

from __future__ import annotations

import json

from wildlife_assets.reports.evidence import evidence_html, segment_previews
from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite, grouped
from wildlife_assets.reports.verdict_page import halves


def files(suite: Suite, with_media: bool) -> Files:
    changes = grouped(suite.mart("species_changes") if suite.detects else [], "model")
    segments = [{**row, "boxes": json.loads(row["boxes"])} for row in suite.mart("broken_segments")]
    previews, by_model = (
        segment_previews(segments if with_media else [], suite.workspace.cache),
        grouped(segments, "model"),
    )
    pages = {
        f"{suite.id}/verdict-{model}.html": render(
            "verdict",
            suite=suite,
            model=model,
            evidence=evidence_html(changes[model], by_model[model], suite.name, previews, lambda p: f"_media/{p.name}"),
            **halves(row["report"]),
        )
        for row in suite.query("verdicts")
        for model in [row["model"]]
    }
    return {**pages, **{f"{suite.id}/_media/{p.name}": p.read_bytes() for paths in previews.values() for p in paths}}
