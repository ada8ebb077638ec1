"""The Plotly figures of the HTML report."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

import plotly.graph_objects as go
import polars as pl

_COLOURS = {"passed": "#2e7d4f", "regressed": "#c0392b", "incomplete": "#b7791f", "ungated": "#3b6ea5"}
_MOST_SPECIES = 30
_MARKS = {"regressed": " ▼", "improved": " ▲"}


def _text(values: Iterable[str]) -> list[str]:
    """Plotly renders tags and links in labels."""
    return [escape(value, quote=False) for value in values]


def _finish(figure: go.Figure, title: str, rows: int) -> str:
    figure.update_layout(
        template="plotly_white",
        title={"text": title, "x": 0, "font": {"size": 15}},
        height=130 + 28 * rows,
        margin={"l": 10, "r": 20, "t": 70, "b": 30},
    )
    figure.update_yaxes(autorange="reversed", type="category", automargin=True, ticksuffix=" ")
    return str(figure.to_html(full_html=False, include_plotlyjs=False, config={"displayModeBar": False}))


def accuracy(ranked: pl.DataFrame) -> str:
    share = ranked["accuracy"]
    bars = go.Bar(
        x=share.to_list(),
        y=_text(ranked["model"]),
        orientation="h",
        marker_color=[_COLOURS[verdict] for verdict in ranked["verdict"]],
        error_x={
            "array": (ranked["accuracy_high"] - share).to_list(),
            "arrayminus": (share - ranked["accuracy_low"]).to_list(),
            "symmetric": False,
        },
        hovertemplate="%{y}: %{x:.1%}<extra></extra>",
    )
    figure = go.Figure(bars).update_xaxes(range=[0, 1.02], tickformat=".0%")
    figure.add_vline(ranked["chance"][0], line_dash="dot", annotation_text="chance", annotation_position="top")
    return _finish(figure, "Accuracy, with its 95% Wilson interval", len(ranked))


def _heatmap(values: list[list[float]], cells: list[list[str]], columns: list[str], rows: list[str], title: str) -> str:
    grid = go.Heatmap(
        z=values,
        x=_text(columns),
        y=_text(rows),
        text=cells,
        texttemplate="%{text}",
        textfont={"size": 12},
        colorscale="Blues",
        zmin=0,
        zmax=1,
        xgap=2,
        ygap=2,
        showscale=False,
        hovertemplate="%{y}, %{x}: %{text}<extra></extra>",
    )
    return _finish(go.Figure(grid).update_xaxes(side="top", type="category"), title, len(rows))


def species_f1(scorecard: pl.DataFrame, models: list[str]) -> str:
    """Shows the species that the gate flagged, then those with the most tasks."""
    order = (
        scorecard.group_by("species", "name")
        .agg(
            regressed=pl.col("status").eq("regressed").any(),
            improved=pl.col("status").eq("improved").any(),
            tasks=pl.col("sample_count").max(),
        )
        .sort("regressed", "improved", "tasks", "name", descending=[True, True, True, False])
    )
    shown = order.head(_MOST_SPECIES)
    cells = {(row["species"], row["model"]): row for row in scorecard.to_dicts()}
    grid = [[cells.get((species, model), {}) for model in models] for species in shown["species"]]
    part = f", {len(shown)} of {len(order)} shown" if len(shown) < len(order) else ""
    legend = " (▼ regressed, ▲ improved)" if scorecard["status"].is_not_null().any() else ""
    return _heatmap(
        [[cell.get("f1", 0.0) for cell in row] for row in grid],
        [[f"{cell['f1']:.2f}{_MARKS.get(cell['status'], '')}" if cell else "" for cell in row] for row in grid],
        models,
        [f"{name} ({tasks})" for name, tasks in zip(shown["name"], shown["tasks"])],
        f"F1 by species or class{part}{legend}",
    )


def traces(by_trace: pl.DataFrame) -> str:
    shares = by_trace.drop("suite", "model")
    cells = [["" if share is None else f"{share:.1%}" for share in row] for row in shares.rows()]
    return _heatmap(
        [list(row) for row in shares.rows()], cells, shares.columns, by_trace["model"].to_list(), "Accuracy by trace"
    )
