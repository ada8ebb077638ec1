"""This module draws the list of suites, and each suite's overview."""

from __future__ import annotations

import json

from wildlife_assets.core.errors import plural
from wildlife_assets.core.files import Row
from wildlife_assets.reports.site import model_charts, species_charts
from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite, grouped
from wildlife_assets.stats.paired import mcnemar
from wildlife_assets.taxonomy.keys import parse_label

_SIGNIFICANCE = 0.05
_MOST_SLICES = 15
_MOST_VERDICTS = 500


def home(suites: list[Suite]) -> Files:
    entries = [
        {"suite": suite, "gaps": _gaps(suite), "hardest": suite.query("hardest"), "chart": model_charts.accuracy(suite)}
        for suite in suites
    ]
    latest = max((row["judged_at"] for suite in suites for row in suite.board), default=None)
    return {"index.html": render("home", entries=entries, latest=latest)}


def files(suite: Suite) -> Files:
    models = [row["model"] for row in suite.board]
    history = [row for row in suite.mart("verdict_history") if row["model"] in models]
    history = sorted(history, key=lambda row: row["judged_at"], reverse=True)[:_MOST_VERDICTS]
    prompts = suite.query("prompts")
    unannotated = sorted(suite.mart("never_annotated"), key=lambda row: -row["false_alarms"]) if suite.detects else []
    page = render(
        "overview",
        suite=suite,
        gaps=_gaps(suite),
        history=history,
        prompts=prompts,
        left_out=json.loads(suite.facts["left_out"]) if suite.facts else {},
        unannotated=[{**row, "name": parse_label(row["species"]).display} for row in unannotated],
        most_slices=_MOST_SLICES,
        charts={"verdicts": model_charts.verdicts(history, models), **_charts(suite)},
    )
    listed = "\n".join(
        f"=== {plural(row['tasks'], 'task')}\n--- system\n{row['system_prompt']}\n--- user\n{row['prompt']}\n"
        for row in prompts
    )
    # The mark tells a browser the encoding of a file that no server describes.
    return {f"{suite.id}/index.html": page, f"{suite.id}/_files/prompts.txt": "\ufeff" + listed}


def _gaps(suite: Suite) -> dict[str, dict[str, Row]]:
    """Says how far each model is ahead of each other one, and whether that is more than noise."""
    gaps: dict[str, dict[str, Row]] = {model: {} for model in suite.models}
    for pair in suite.mart("model_pairs"):
        if pair["model"] in gaps:
            p = mcnemar(pair["only_model_right"], pair["only_other_right"])
            points = 100 * pair["accuracy_gap"]
            gaps[pair["model"]][pair["other_model"]] = {**pair, "points": points, "p": p, "real": p < _SIGNIFICANCE}
    return gaps


def _charts(suite: Suite) -> Row:
    if not suite.facts:
        return {}
    tasks = {row["species"]: row["tasks"] for row in suite.classes}
    if suite.detects:
        return {
            "accuracy": model_charts.accuracy(suite),
            "letters": None,
            "balance": species_charts.balance(tasks, suite.names, "Species"),
        }
    slices = grouped(suite.mart("accuracy_by_slice"), "dimension")
    letters = json.loads(suite.facts["class_balance"]) if suite.facts["task"] == "choice" else None
    return {
        "accuracy": model_charts.accuracy(suite),
        "cost": model_charts.cost(suite),
        "difficulty": model_charts.difficulty(suite),
        "latency": model_charts.latency(suite),
        "calibration": model_charts.calibration(suite),
        **{
            name: model_charts.by_slice(suite, slices[name], _MOST_SLICES)
            for name in ("trace", "location_basis", "class")
        },
        "balance": species_charts.balance(tasks, suite.names, "Species" if suite.of_species else "Classes"),
        "letters": letters and species_charts.balance(letters, {}, "Options"),
    }
