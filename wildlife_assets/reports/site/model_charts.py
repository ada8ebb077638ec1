"""Draws the charts that compare a suite's models. Each is None where the runs hold nothing for it."""

from __future__ import annotations

import math
from collections.abc import Sequence

from wildlife_assets.core.files import Row
from wildlife_assets.reports.site.figure import (
    colour,
    figure,
    grid,
    in_rows,
    labelled,
    series,
    share_axis,
    text,
    tick,
    trace,
)
from wildlife_assets.reports.site.render import dollars, moment, seconds
from wildlife_assets.reports.site.suite import Suite, grouped

_VERDICT_SYMBOLS = {"passed": "circle", "regressed": "triangle-down", "incomplete": "x", "ungated": "square"}


def _intervals(runs: Sequence[Row]) -> Row:
    return {
        "array": [run["accuracy_high"] - run["accuracy"] for run in runs],
        "arrayminus": [run["accuracy"] - run["accuracy_low"] for run in runs],
        "symmetric": False,
        "color": colour("ink"),
        "thickness": 1.2,
    }


def _result(run: Row) -> str:
    return f"{text(run['model'])}: {run['accuracy']:.1%} ({run['accuracy_low']:.1%} to {run['accuracy_high']:.1%})"


def _caveat(run: Row) -> str:
    return " †" if run["verdict"] == "incomplete" else " *" if run["provisional"] else ""


def _bars(runs: Sequence[Row], column: str, results: Sequence[str], **more: object) -> Row:
    """Draws a bar for each run in its verdict's colour. `results` are what hovering over the bars says."""
    return trace(
        "bar",
        [f"{result}<br>{run['verdict']}" for result, run in zip(results, runs)],
        x=[run[column] for run in runs],
        y=list(range(len(runs))),
        orientation="h",
        marker={"color": [colour(run["verdict"]) for run in runs], "opacity": 0.7},
        **more,
    )


def _macro_f1(runs: Sequence[Row]) -> Row:
    bars = _bars(runs, "macro_f1", [f"{text(run['model'])}: {run['macro_f1']:.3f}" for run in runs])
    axis = share_axis("Macro F1", range=[0, 1.02], tickformat=".1f")
    return in_rows([bars], [run["model"] + _caveat(run) for run in runs], xaxis=axis)


def accuracy(suite: Suite) -> Row | None:
    if not (runs := suite.ranked):
        return None
    if suite.detects:
        return _macro_f1(runs)
    bars = _bars(runs, "accuracy", [_result(run) for run in runs], error_x=_intervals(runs))
    chance = runs[0]["chance"]
    line = {"type": "line", "x0": chance, "x1": chance, "yref": "paper", "y0": 0, "y1": 1}
    note = {"x": chance, "yref": "paper", "y": 1, "yanchor": "bottom", "xanchor": "left", "showarrow": False}
    return in_rows(
        [bars],
        [run["model"] + _caveat(run) for run in runs],
        xaxis=share_axis("Accuracy, 95% interval", range=[0, 1.02]),
        shapes=[{**line, "line": {"dash": "dot", "width": 1.5, "color": colour("ink")}}],
        annotations=[{**note, "text": f"chance, {chance:.1%}"}],
    )


def cost(suite: Suite) -> Row | None:
    prices = {row["model"]: row["cost_per_1k_tasks_usd"] for row in suite.mart("cost_and_latency")}
    paid = list(filter(None, prices.values()))
    points = [
        trace(
            "scatter",
            [f"{_result(run)}<br>{dollars(prices[run['model']])} for 1,000 tasks"],
            x=[prices[run["model"]]],
            y=[run["accuracy"]],
            name=tick(run["model"]),
            mode="markers+text",
            text=[tick(run["model"])],
            # Toward the middle, so that no label leaves the chart; and models next in rank on opposite sides.
            textposition=("top", "bottom")[number % 2]
            + (" right" if prices[run["model"]] ** 2 <= min(paid) * max(paid) else " left"),
            cliponaxis=False,
            marker={**series(number)["marker"], "size": 12},
            error_y={**_intervals([run]), "color": series(number)["marker"]["color"]},
        )
        for number, run in enumerate(suite.ranked)
        if prices[run["model"]]
    ]
    if not points:
        return None
    across = _price_axis([point["x"][0] for point in points])
    return figure(points, 380, xaxis=across, yaxis=share_axis("Accuracy", range=None, rangemode="tozero"))


def _price_axis(prices: list[float]) -> Row:
    low, high = math.log10(min(prices)), math.log10(max(prices))
    steps = (1, 2, 5) if high - low < 1.5 else (1,)
    ticks = [step * 10.0**power for power in range(math.floor(low) - 1, math.ceil(high) + 1) for step in steps]
    return {
        "title": {"text": "Cost of 1,000 tasks (log scale)"},
        "type": "log",
        "range": [low - 0.35, high + 0.35],
        "tickvals": ticks,
        "ticktext": [f"${value:g}" for value in ticks],
    }


def _plainly(name: str) -> str:
    return name.removeprefix("observation_").replace("_", " ")


def by_slice(suite: Suite, rows: list[Row], most: int) -> Row | None:
    """Charts accuracy by slice. `rows` are of one dimension. The slices with the most tasks are shown."""
    slices = sorted(grouped(rows, "slice").items(), key=lambda entry: (-entry[1][0]["tasks"], entry[0]))[:most]
    if not slices:
        return None
    shares = {(row["slice"], row["model"]): (row["accuracy"], f"{row['accuracy']:.0%}") for row in rows}
    spell = suite.name if rows[0]["dimension"] == "class" else _plainly
    labels = [f"{spell(name)} ({found[0]['tasks']:,})" for name, found in slices]
    return grid(labels, suite.models, [[shares.get((name, model)) for model in suite.models] for name, _ in slices])


def difficulty(suite: Suite) -> Row:
    tasks = {row["models_right"]: row["tasks"] for row in suite.query("difficulty")}
    counts = [tasks.get(right, 0) for right in range(len(suite.models) + 1)]
    bars = trace(
        "bar",
        [f"{count:,} tasks: {right} of {len(suite.models)} models right" for right, count in enumerate(counts)],
        y=counts,
        text=[f"{count:,}" for count in counts],
        textposition="outside",
        cliponaxis=False,
        marker={"color": [colour("heat-wrong"), *[colour("heat-right")] * len(suite.models)]},
    )
    across = labelled([str(right) for right in range(len(counts))], title={"text": "Models that got the task right"})
    return figure([bars], 380, xaxis=across, yaxis={"title": {"text": "Tasks"}})


def latency(suite: Suite) -> Row | None:
    if not (runs := [run for run in suite.ranked if run["latency_p50_s"] is not None]):
        return None
    tips = [
        f"{text(run['model'])}: median {seconds(run['latency_p50_s'])}, 95th percentile {seconds(run['latency_p95_s'])}"
        for run in runs
    ]
    places = list(range(len(runs)))
    median = trace("bar", tips, x=[run["latency_p50_s"] for run in runs], y=places, orientation="h", name="median")
    slow = trace("scatter", tips, x=[run["latency_p95_s"] for run in runs], y=places, mode="markers")
    return in_rows(
        [
            {**median, "marker": {"color": colour("heat-right")}},
            {**slow, "name": "95th percentile", "marker": {"color": colour("ink"), "symbol": "diamond", "size": 8}},
        ],
        [run["model"] + " ‡" * bool(run["latency_cached"]) for run in runs],
        showlegend=True,
        xaxis={"title": {"text": "Seconds a task"}, "rangemode": "tozero"},
    )


def calibration(suite: Suite) -> Row | None:
    bins = grouped(suite.mart("confidence_calibration"), "model")
    lines = []
    for number, model in enumerate(suite.models):
        if rows := bins[model]:
            kind = "stated" if rows[0]["stated"] else "score"
            tips = [
                f"{text(model)}: {row['accuracy']:.0%} of {row['answers']:,} right, {row['confidence']:.0%} sure"
                for row in rows
            ]
            style, answers = series(number), sum(row["answers"] for row in rows)
            style["marker"]["size"] = [5 + 15 * math.sqrt(row["answers"] / answers) for row in rows]
            points = {"x": [row["confidence"] for row in rows], "y": [row["accuracy"] for row in rows]}
            lines.append(
                trace("scatter", tips, name=f"{tick(model)} ({kind})", mode="lines+markers", **points, **style)
            )
    if not lines:
        return None
    ideal = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "line": {"dash": "dot", "color": colour("quiet")}}
    return figure(
        lines, 380, showlegend=True, shapes=[ideal], xaxis=share_axis("Confidence"), yaxis=share_axis("Accuracy")
    )


def verdicts(history: list[Row], models: list[str]) -> Row | None:
    by_verdict = grouped(history, "verdict")
    points = [
        trace(
            "scatter",
            [f"{text(row['model'])}: {text(verdict)}<br>{moment(row['judged_at'])} UTC" for row in rows],
            x=[moment(row["judged_at"]) for row in rows],
            y=[models.index(row["model"]) for row in rows],
            name=verdict,
            mode="markers",
            marker={"color": colour(verdict), "symbol": symbol, "size": 11},
        )
        for verdict, symbol in _VERDICT_SYMBOLS.items()
        if (rows := by_verdict[verdict])
    ]
    if not points:
        return None
    times = sorted(moment(row["judged_at"]) for row in history)
    # Left alone, Plotly would divide one instant into milliseconds.
    span = {"range": [f"{times[0][:10]} 00:00", f"{times[0][:10]} 23:59:59"]} if times[0] == times[-1] else {}
    across = {"type": "date", "title": {"text": "UTC"}, "nticks": 4, "tickangle": 0, **span}
    return in_rows(points, models, row_lines=True, showlegend=True, xaxis=across)
