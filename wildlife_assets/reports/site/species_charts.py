"""Draws the charts about a suite's species or classes. Each is None where the runs hold nothing for it."""

from __future__ import annotations

from collections.abc import Mapping

from wildlife_assets.core.files import Row
from wildlife_assets.reports.site.figure import colour, figure, grid, in_rows, labelled, series, text, tick, trace
from wildlife_assets.reports.site.render import moment, p_value
from wildlife_assets.reports.site.suite import Suite, grouped

MOST_SPECIES = 30
MARKS = {"regressed": "▼", "accepted": "▽", "unconfirmed": "▽", "too_few": "▽", "improved": "▲"}
_SHADES = {
    "regressed": "regressed",
    "accepted": "incomplete",
    "unconfirmed": "incomplete",
    "too_few": "incomplete",
    "improved": "passed",
}
_NAMED_BARS = 20
_RUNS, _LINES, _RUN_PX = 12, 8, 120
_F1_AXIS = {"title": {"text": "F1"}, "range": [-0.04, 1.04]}


def noise_note(row: Row) -> str:
    """Returns what is known of a fall's chance of being noise."""
    judged = {True: "confirmed", False: "could be noise"}.get(row["confirmed"], "")
    return ", ".join(filter(None, ["too few to judge" * (row["status"] == "too_few"), judged, p_value(row["p_value"])]))


def balance(counts: Mapping[str, int], names: Mapping[str, str], title: str, case: str = "task") -> Row:
    labels = [names.get(key, key) for key in counts]
    tips = [f"{text(label)}: {count:,}" for label, count in zip(labels, counts.values())]
    bars, counted = {"marker": {"color": colour("heat-right")}}, {"title": {"text": f"{case.title()}s"}}
    if len(labels) <= _NAMED_BARS:
        across = trace("bar", tips, x=list(counts.values()), y=list(range(len(labels))), orientation="h", **bars)
        return in_rows([across], labels, xaxis=counted)
    steps = trace("scatter", tips, x0=1, y=list(counts.values()), mode="lines", fill="tozeroy")
    steps["line"] = {"shape": "hvh", "color": colour("heat-right")}
    return figure([steps], 300, xaxis={"title": {"text": f"{title}, by rank"}}, yaxis=counted)


def f1_by_model(suite: Suite, scorecard: list[Row]) -> Row | None:
    """Charts F1 for the species that the gate flagged, then for those with the most tasks."""

    def order(rows: list[Row]) -> tuple[list[bool], int, str]:
        statuses = {row["status"] for row in rows}
        return [status not in statuses for status in MARKS], -rows[0]["sample_count"], rows[0]["species"]

    if not (chosen := sorted(grouped(scorecard, "species").values(), key=order)[:MOST_SPECIES]):
        return None
    cells = [
        {row["model"]: (row["f1"], f"{row['f1']:.2f} {MARKS.get(row['status'], '')}".strip()) for row in rows}
        for rows in chosen
    ]
    labels = [f"{rows[0]['name']} ({rows[0]['sample_count']:,})" for rows in chosen]
    return grid(labels, suite.models, [[row.get(model) for model in suite.models] for row in cells])


def against_baseline(scorecard: list[Row]) -> Row | None:
    """Charts one model's species that moved most, the regressions first."""
    moved = [row for row in scorecard if row["f1_change"]]
    moved = sorted(moved, key=lambda row: (row["status"] != "regressed", -abs(row["f1_change"])))[:MOST_SPECIES]
    if not moved:
        return None
    return _dumbbells(sorted(moved, key=lambda row: (row["f1_change"], row["species"])))


def _dumbbells(moved: list[Row]) -> Row:
    tips = [
        f"{text(row['name'])}: {row['baseline_f1']:.3f} to {row['f1']:.3f}<br>{text(noise_note(row))}" for row in moved
    ]
    shades = [colour(_SHADES.get(row["status"], "quiet")) for row in moved]
    places = list(range(len(moved)))
    ring = {"symbol": "circle-open", "size": 10, "color": colour("ink")}
    before = trace("scatter", tips, x=[row["baseline_f1"] for row in moved], y=places, name="baseline", marker=ring)
    after = trace("scatter", tips, x=[row["f1"] for row in moved], y=places, marker={"size": 11, "color": shades})
    links = [
        {"type": "line", "x0": row["baseline_f1"], "x1": row["f1"], "y0": y, "y1": y, "line": {"color": shade}}
        for y, (row, shade) in enumerate(zip(moved, shades))
    ]
    return in_rows(
        [{**before, "mode": "markers"}, {**after, "mode": "markers", "name": "this run"}],
        [f"{MARKS.get(row['status'], '')} {row['name']} ({row['sample_count']:,})".strip() for row in moved],
        showlegend=True,
        shapes=[{**link, "layer": "below"} for link in links],
        xaxis=_F1_AXIS,
    )


def over_time(suite: Suite, gated: bool) -> Row | None:
    """Charts the latest runs of the present tasks in order. Without a gate, only models that ran again are shown."""
    rows = _history(suite, gated)
    runs = sorted(set(map(_run_of, rows)))[-_RUNS:]
    if len(runs) < 2:
        return None
    placed = [{**row, "place": runs.index(_run_of(row))} for row in rows if _run_of(row) in runs]
    ordered = sorted(grouped(placed, "species").values(), key=_movement)[:_LINES]
    moved = [points for points in ordered if _movement(points)[0]]
    lines = [_line(suite, points, number) for number, points in enumerate(moved or ordered)]
    across = labelled([model for _, model, _ in runs])
    dated = [f"{tick(model)}<br>{text(made[:10])}" for made, model, _ in runs]
    drawn = figure(lines, 400, showlegend=True, xaxis={**across, "ticktext": dated}, yaxis=_F1_AXIS)
    upright = {"xaxis": {**across, "tickangle": -90}, "height": 480}
    return {**drawn, "narrow": {"below": _RUN_PX * len(runs), "layout": upright}}


def _history(suite: Suite, gated: bool) -> list[Row]:
    rows = [row for row in suite.mart("species_f1_history") if row["tasks_hash"] == suite.ranked[0]["tasks_hash"]]
    rerun = {row["model"] for row in rows if not row["is_current"]}
    return [row for row in rows if gated or row["model"] in rerun]


def _run_of(row: Row) -> tuple[str, str, str]:
    return row["created_at"] or "", row["model"], row["run_id"]


def _movement(points: list[Row]) -> tuple[float, str]:
    # Weighted by tasks, or species with one task would fill the chart with jumps between 0 and 1.
    values = [point["f1"] for point in points]
    return (min(values) - max(values)) * points[0]["sample_count"], points[0]["species"]


def _line(suite: Suite, points: list[Row], number: int) -> Row:
    points = sorted(points, key=lambda point: point["place"])
    tips = [f"{text(p['name'])}: {p['f1']:.3f}<br>{text(p['model'])}, {moment(p['created_at'])} UTC" for p in points]
    where = {"x": [point["place"] for point in points], "y": [point["f1"] for point in points]}
    name = tick(suite.name(points[0]["species"]))
    return trace("scatter", tips, name=name, mode="lines+markers", **where, **series(number))
