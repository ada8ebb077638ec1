"""Draws each model's verdict as a page of the site, with copies of the media that broke."""

from __future__ import annotations

import json
from pathlib import Path

from wildlife_assets.core.files import Row
from wildlife_assets.reports import verdict_page
from wildlife_assets.reports.cards import Players
from wildlife_assets.reports.evidence import evidence_html, field_evidence_html
from wildlife_assets.reports.previews import Previews
from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite
from wildlife_assets.verdicts.sections import HEADLINES


def files(model: str, suite: Suite, previews: Previews | None) -> Files:
    changes = [
        {**row, "name": row["name"] or suite.name(row["species"])} for row in suite.mart("species_changes", model)
    ]
    broken, unannotated = (_cases(suite.query(name, model=model)) for name in ("broken", "unannotated"))
    examples = [{**row, "media": json.loads(row["media"])} for row in suite.mart("field_examples", model)]
    drawn: dict[str, str | bytes] = {}

    def link(path: Path) -> str:
        drawn[f"{suite.id}/_media/{path.name}"] = path.read_bytes()
        return f"_media/{path.name}"

    for row in suite.query("verdicts", model=model):
        outcome, players = row["verdict"], Players(previews, link)
        evidence = {**evidence_html(changes, broken, unannotated, players), **field_evidence_html(examples, players)}
        body = verdict_page.body(
            f"{suite.id}/{model}", outcome, row["reason"], verdict_page.stored_sections(row), evidence
        )
        title = f"{HEADLINES[outcome]}: {suite.id}/{model}"
        drawn[f"{suite.id}/verdict-{model}.html"] = render("verdict", suite=suite, model=model, title=title, body=body)
    return drawn


def _cases(rows: list[Row]) -> list[Row]:
    return [{**row, "media": json.loads(row["media"]), "boxes": json.loads(row["boxes"])} for row in rows]
