"""This module draws the explorer's page.

It carries the counts; filters, profiles and the layout are the browser's work.
"""

from __future__ import annotations

from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite, grouped


def files(suite: Suite) -> Files:
    mistakes = suite.mart("shared_mistakes")
    ids = {row["predicted"]: row["taxon_id"] for row in suite.query("answer_ids")}
    ids.update({row["species"]: row["taxon_id"] for row in suite.classes if row["taxon_id"]})
    tasks = {row["species"]: row["tasks"] for row in suite.classes}
    species = sorted({*tasks, *(row[end] for row in mistakes for end in ("truth", "predicted"))})
    places = {name: place for place, name in enumerate(species)}
    hits = grouped((row for row in suite.mart("accuracy_by_slice") if row["dimension"] == "class"), "slice")
    blocked = suite.blocked

    def by_model(counts: dict[str, int]) -> list[int]:
        return [counts.get(model, 0) for model in suite.models]

    data = {
        "models": suite.models,
        "species": [
            {
                "name": name,
                "common": suite.name(name) if suite.name(name) != name else "",
                "id": ids.get(name) or "",
                "blocked": name in blocked,
                "tasks": tasks.get(name, 0),
                "right": by_model({row["model"]: row["correct"] for row in hits[name]}),
            }
            for name in species
        ],
        "mistakes": [
            [
                places[row["truth"]],
                places[row["predicted"]],
                by_model(dict(zip(row["model_ids"], row["mistakes_by_model"]))),
            ]
            for row in mistakes
        ],
    }
    return {f"{suite.id}/explorer.html": render("explorer", suite=suite, data=data)}
