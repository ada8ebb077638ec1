"""Parses JSON, and refuses what is nested too deeply for the code that goes on to walk it."""

from __future__ import annotations

import json
from typing import Any

from wildlife_assets.core.limits import NESTING


class TooDeep(ValueError):
    """JSON is nested too deeply. The caller puts the name of the file or line before the message."""

    def __init__(self) -> None:
        super().__init__(f"is nested more than {NESTING} levels deep. Flatten it, or restore the file.")


def parse_json(text: str | bytes) -> Any:
    """Parses JSON. Every fault is a ValueError."""
    try:
        value = json.loads(text)
    except RecursionError:
        raise TooDeep from None
    brackets = text.count("[") + text.count("{") if isinstance(text, str) else text.count(b"[") + text.count(b"{")
    if brackets > NESTING:
        refuse_deep([value])
    return value


def refuse_deep(values: list[Any]) -> None:
    """Fails if any of these parsed values is nested too deeply. The parser's own limit varies with Python's release."""
    level: list[Any] = [values]
    for _ in range(NESTING + 1):
        members = (each.values() if type(each) is dict else each for each in level)
        if not (level := [member for own in members for member in own if type(member) in (dict, list)]):
            return
    raise TooDeep
