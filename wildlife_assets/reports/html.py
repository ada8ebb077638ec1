"""One self-contained page with every suite's leaderboard. It loads nothing from the network."""

from __future__ import annotations

from datetime import datetime, timezone

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from wildlife_assets.core.files import Row
from wildlife_assets.reports import charts


def render(leaderboard: pl.DataFrame, species: pl.DataFrame, traces: pl.DataFrame) -> str:
    environment = Environment(
        loader=PackageLoader("wildlife_assets.reports", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["shown"] = lambda value, form: "" if value is None else format(value, form)
    suites = [
        _suite(name, *(frame.filter(pl.col("suite") == name) for frame in (leaderboard, species, traces)))
        for name in leaderboard["suite"].unique(maintain_order=True)
    ]
    written = datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC")
    return environment.get_template("index.html.jinja").render(
        suites=suites, plotly=Markup(get_plotlyjs()), written=written
    )


def _suite(name: str, board: pl.DataFrame, species: pl.DataFrame, traces: pl.DataFrame) -> Row:
    ranked = board.filter(pl.col("place").is_not_null())
    figures = []
    if len(ranked):
        figures = [charts.accuracy(ranked), *([charts.traces(traces)] if len(traces) else [])]
        figures += [charts.species_f1(species, ranked["model"].to_list())] if len(species) else []
    return {
        "name": name,
        "rows": board.to_dicts(),
        "facts": ranked.to_dicts()[0] if len(ranked) else None,
        "notes": board["notes"].drop_nulls().unique(maintain_order=True).to_list(),
        "has_ranks": board["genus_accuracy"].is_not_null().any(),
        "figures": [Markup(figure) for figure in figures],
    }
