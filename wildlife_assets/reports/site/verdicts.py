"""This module draws each model's verdict as a page of the site, with copies of the media that broke."""

from __future__ import annotations

import json
from pathlib import Path

from wildlife_assets.reports import verdict_page
from wildlife_assets.reports.evidence import evidence_html
from wildlife_assets.reports.previews import Previews
from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite
from wildlife_assets.verdicts.sections import HEADLINES


def files(model: str, suite: Suite, previews: Previews | None) -> Files:
    changes = [
        {**row, "name": row["name"] or suite.name(row["species"])} for row in suite.mart("species_changes", model)
    ]
    broken = [
        {**row, **{key: json.loads(row[key]) for key in ("media", "boxes")}}
        for row in suite.query("broken", model=model)
    ]
    drawn: dict[str, str | bytes] = {}

    def link(path: Path) -> str:
        drawn[f"{suite.id}/_media/{path.name}"] = path.read_bytes()
        return f"_media/{path.name}"

    for row in suite.query("verdicts", model=model):
        outcome, evidence = row["verdict"], evidence_html(changes, broken, previews, link)
        body = verdict_page.body(
            f"{suite.id}/{model}", outcome, row["reason"], verdict_page.stored_sections(row), evidence
        )
        title = f"{HEADLINES[outcome]}: {suite.id}/{model}"
        drawn[f"{suite.id}/verdict-{model}.html"] = render("verdict", suite=suite, title=title, body=body)
    return drawn
