"""Draws the list of suites, and each suite's overview."""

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
    history = _history(suite, models)
    prompts = suite.query("prompts") if suite.has_chat_model else []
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
        columns=_by_column(suite),
        value=_best_value(suite),
        charts={"verdicts": model_charts.verdicts(history, models), **_charts(suite)},
    )
    listed = "\n".join(
        f"=== {plural(row['tasks'], 'task')}\n--- system\n{row['system_prompt']}\n--- user\n{row['prompt']}\n"
        for row in prompts
    )
    # The mark tells a browser the encoding of a file that no server describes.
    return {f"{suite.id}/index.html": page, **({f"{suite.id}/_files/prompts.txt": "\ufeff" + listed} if listed else {})}


def _history(suite: Suite, models: list[str]) -> list[Row]:
    """Returns the latest verdicts, or none if no model's run or verdict has ever changed."""
    history = [row for row in suite.mart("verdict_history") if row["model"] in models]
    history = sorted(history, key=lambda row: row["judged_at"], reverse=True)[:_MOST_VERDICTS]
    states = {(row["model"], row["run_id"], row["verdict"]) for row in history}
    return history if len(states) > len({model for model, _, _ in states}) else []


def _by_column(suite: Suite) -> dict[str, list[Row]]:
    """Returns the slices of each column of the manifest, with each model's row. Those that fell come first."""
    return {
        column: sorted(
            (
                {**rows[0], "models": {row["model"]: row for row in rows}}
                for rows in grouped(of_column, "slice").values()
            ),
            key=lambda each: (not any(row["fell"] for row in each["models"].values()), -each["tasks"], each["slice"]),
        )
        for column, of_column in grouped(suite.mart("results_by_slice"), "dimension").items()
    }


def _best_value(suite: Suite) -> Row | None:
    """Finds the cheapest priced model that is not behind the best priced one by more than noise."""
    prices = {row["model"]: row["cost_per_1k_tasks_usd"] for row in suite.mart("cost_and_latency")}
    priced = [{**run, "price": prices[run["model"]]} for run in suite.ranked if prices[run["model"]]]
    if len(priced) < 2:
        return None
    gaps = _gaps(suite)[priced[0]["model"]]
    level = [priced[0], *(run for run in priced[1:] if run["model"] in gaps and not gaps[run["model"]]["real"])]
    return {"leader": priced[0], "best": min(level, key=lambda run: run["price"])}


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
            "balance": species_charts.balance(tasks, suite.names, "Species", suite.case),
        }
    slices = grouped(suite.mart("accuracy_by_slice"), "dimension")
    letters = json.loads(suite.facts["class_balance"]) if suite.facts["task"] == "choice" else None
    return {
        "accuracy": model_charts.accuracy(suite),
        "cost": model_charts.cost(suite),
        "difficulty": model_charts.difficulty(suite) if len(suite.models) > 1 else None,
        "latency": model_charts.latency(suite),
        "calibration": model_charts.calibration(suite),
        **{
            name: model_charts.by_slice(suite, slices[name], _MOST_SLICES)
            for name in ("trace", "location_basis", "class")
        },
        "balance": species_charts.balance(tasks, suite.names, "Species" if suite.of_species else "Classes"),
        "letters": letters and species_charts.balance(letters, {}, "Options"),
    }
