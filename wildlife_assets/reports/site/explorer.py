"""Draws the explorer's page.

It carries the counts; filters, profiles and the layout are the browser's work.
"""

from __future__ import annotations

from collections.abc import Iterable

from wildlife_assets.core.files import Row
from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite, grouped


def files(suite: Suite) -> Files:
    mistakes = suite.mart("shared_mistakes")
    names = {row[end] for row in mistakes for end in ("truth", "predicted")}
    species = sorted(names.union(row["species"] for row in suite.classes))
    places = {name: place for place, name in enumerate(species)}
    links = [
        [
            places[row["truth"]],
            places[row["predicted"]],
            _by_model(suite, zip(row["model_ids"], row["mistakes_by_model"])),
        ]
        for row in mistakes
    ]
    data = {"models": suite.models, "species": _nodes(suite, species), "mistakes": links}
    return {f"{suite.id}/explorer.html": render("explorer", suite=suite, data=data)}


def _nodes(suite: Suite, species: list[str]) -> list[Row]:
    ids = {row["predicted"]: row["taxon_id"] for row in suite.query("answer_ids")}
    ids.update({row["species"]: row["taxon_id"] for row in suite.classes if row["taxon_id"]})
    tasks = {row["species"]: row["tasks"] for row in suite.classes}
    hits = grouped(grouped(suite.mart("accuracy_by_slice"), "dimension")["class"], "slice")
    blocked = suite.blocked
    return [
        {
            "name": name,
            "common": suite.name(name) if suite.name(name) != name else "",
            "id": ids.get(name) or "",
            "blocked": name in blocked,
            "tasks": tasks.get(name, 0),
            "right": _by_model(suite, ((row["model"], row["correct"]) for row in hits[name])),
        }
        for name in species
    ]


def _by_model(suite: Suite, counts: Iterable[tuple[str, int]]) -> list[int]:
    given = dict(counts)
    return [given.get(model, 0) for model in suite.models]
