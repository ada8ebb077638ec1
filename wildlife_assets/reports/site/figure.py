"""Plotly figures as plain JSON.

A colour such as `var(--passed)` is filled in by charts.js, for the present theme.
"""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from textwrap import wrap
from typing import Any

from wildlife_assets.core.files import Row
from wildlife_assets.reports.heatmap import shorten

_LONGEST_TICK, _NARROW_TICK = 34, 20
_PHONE_PX = 480
_HEADINGS_LETTERS = 120
_LETTER_PX = 6.8
_SERIES = 8
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "triangle-down")


def colour(name: str) -> str:
    return f"var(--{name})"


def series(number: int) -> Row:
    """Returns a line whose colour and marker tell it from forty others."""
    shade = colour(f"series-{number % _SERIES}")
    marker = {"color": shade, "size": 8, "symbol": _SYMBOLS[number % len(_SYMBOLS)]}
    return {"line": {"color": shade, "width": 2}, "marker": marker}


def text(value: str) -> str:
    """Escapes a label, in which Plotly would render tags and links."""
    return escape(value, quote=False)


def tick(value: str) -> str:
    return text(shorten(value, _LONGEST_TICK))


def trace(kind: str, tips: Sequence[Any], **keys: Any) -> Row:
    """Makes a trace.

    `tips` are escaped already. They are not a template, in which a label's `%{…}` would be filled in.
    """
    return {"type": kind, "hovertext": tips, "hoverinfo": "text", **keys}


def labelled(labels: Sequence[str], **keys: Any) -> Row:
    """Returns an axis of the positions 0, 1, 2…, so that labels which are equal, or look like numbers, stay apart."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": [tick(label) for label in labels]}
    return {**ticks, "range": [-0.5, len(labels) - 0.5], "showgrid": False, **keys}


def figure(data: list[Row], height: int = 340, **layout: Any) -> Row:
    return {"data": data, "layout": {"height": height, **layout}}


def in_rows(data: list[Row], labels: Sequence[str], *, row_lines: bool = False, **layout: Any) -> Row:
    """Returns a figure with one row for each label, the first on top. On a phone the labels wrap."""
    rows = labelled(labels, range=[len(labels) - 0.5, -0.5], showgrid=row_lines)
    drawn = figure(data, (140 if layout.get("showlegend") else 90) + 30 * len(labels), yaxis=rows, **layout)
    wrapped = [_lines(wrap(shorten(label, _LONGEST_TICK), _NARROW_TICK)) for label in labels]
    return {**drawn, "narrow": {"below": _PHONE_PX, "layout": {"yaxis": {**rows, "ticktext": wrapped}}}}


def share_axis(title: str, **keys: Any) -> Row:
    return {"title": {"text": title}, "tickformat": ".0%", "range": [-0.03, 1.03], **keys}


def grid(rows: Sequence[str], columns: Sequence[str], cells: Sequence[Sequence[tuple[float, str] | None]]) -> Row:
    """Returns a heat map of values from 0 to 1, each with its caption.

    On a narrow screen its headings stand upright.
    """
    captions = [[cell[1] if cell else "" for cell in row] for row in cells]
    tips = [
        [f"{text(row)}<br>{text(column)}: {caption}" for column, caption in zip(columns, line)]
        for row, line in zip(rows, captions)
    ]
    heat = trace(
        "heatmap",
        tips,
        z=[[cell and cell[0] for cell in row] for row in cells],
        text=captions,
        texttemplate="%{text}",
        textfont={"color": colour("ink")},
        colorscale=[[0, colour("well")], [1, colour("heat-right")]],
        zmin=0,
        zmax=1,
        xgap=2,
        ygap=2,
        showscale=False,
    )
    return _with_headings(heat, rows, columns)


def _with_headings(heat: Row, rows: Sequence[str], columns: Sequence[str]) -> Row:
    headings = [wrap(shorten(column, _LONGEST_TICK), max(11, _HEADINGS_LETTERS // len(columns))) for column in columns]
    across = labelled(columns, side="top", tickangle=0, ticktext=list(map(_lines, headings)))
    drawn = in_rows([heat], rows, xaxis=across, margin={"l": 2, "r": 2, "t": 8, "b": 8})
    drawn["layout"]["height"] = 28 * len(rows) + 16 * max(map(len, headings)) + 24
    letters = max(6, *(len(line) for lines in headings for line in lines)) + 1
    upright = {
        "xaxis": labelled(columns, side="top", tickangle=-90),
        "yaxis": drawn["narrow"]["layout"]["yaxis"],
        "height": 32 * len(rows) + round(_LETTER_PX * min(max(map(len, columns)), _LONGEST_TICK)) + 24,
    }
    needs = _LETTER_PX * (letters * len(columns) + min(max(map(len, rows)), _LONGEST_TICK))
    return {**drawn, "narrow": {"below": needs, "layout": upright}, "minWidth": 124 + 29 * len(columns)}


def _lines(lines: Sequence[str]) -> str:
    return "<br>".join(map(text, lines))
