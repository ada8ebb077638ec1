"""Fills the templates. Everything that is not marked as markup is escaped."""

from __future__ import annotations

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from wildlife_assets.core.errors import plural


def shown(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def dollars(value: float | None) -> str:
    if value is None:
        return ""
    return f"${value:,.4f}" if 0 < value < 0.01 else f"${value:,.2f}"


def seconds(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value * 1000:.3g} ms" if value < 0.9995 else f"{value:,.1f} s"


def p_value(value: float | None) -> str:
    if value is None:
        return ""
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def moment(iso: str | None) -> str:
    return iso[:19].replace("T", " ") if iso else ""


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("wildlife_assets.reports.site"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({each.__name__: each for each in (shown, dollars, seconds, p_value, moment, plural)})
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment


def render(page: str, **values: Any) -> str:
    return _environment().get_template(f"{page}.html.jinja").render(page=page, **values)
