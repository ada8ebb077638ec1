"""This module parses a provider's JSON so that nothing odd in it can lose the paid reply that it holds."""

from __future__ import annotations

import json
import math
import re
from typing import Any

_DEEPEST = 32
_LONGEST_INTEGER = 30
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{}]', re.DOTALL)


def parse(text: str) -> Any:
    """Returns the JSON of a body, or None. A number that is out of range, or a part nested too deeply, becomes null."""
    try:
        return _DECODER.decode(_pruned(text.lstrip("\ufeff")))
    except ValueError:
        return None


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None


def _integer(text: str) -> int | None:
    return int(text) if len(text) <= _LONGEST_INTEGER else None


_DECODER = json.JSONDecoder(parse_float=_finite, parse_int=_integer, parse_constant=_finite, strict=False)


def _pruned(text: str) -> str:
    """Cuts out what is nested too deeply. The decoder, and all that later walks the value, would run out of stack."""
    if text.count("[") + text.count("{") <= _DEEPEST:
        return text
    kept, depth, resume = [], 0, 0
    for mark in _STRING_OR_BRACKET.finditer(text):
        if mark[0] in "[{":
            depth += 1
            if depth == _DEEPEST + 1:
                kept.append(text[resume : mark.start()] + "null")
        elif mark[0] in "]}":
            depth -= 1
            if depth == _DEEPEST:
                resume = mark.end()
    return "".join(kept) + (text[resume:] if depth <= _DEEPEST else "")
