"""Reads the parts of a provider's response that come in many spellings: its JSON, finish reason and Retry-After."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from wildlife_assets.core.files import Row
from wildlife_assets.core.predictions import ANSWERED, FAILED, output_tokens

_FAULT = re.compile(r"error|abort|cancel|fail|timeout|timedout|interrupt|insufficientsystemresource|^(un)?load$")
_FILTER = re.compile(r"filter|refus|guardrail|safety|prohibited|block|moderat|policy|recitation|sensitive|^spii$")
_LIMIT = re.compile(r"length|max(output|new|completion)?tokens|tokenlimit|contextwindow")
_DEEPEST = 32
_LONGEST_INTEGER = 30
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{}]', re.DOTALL)


def parse_body(text: str) -> Any:
    """Returns the JSON of a body, or None.

    Nothing odd in it may lose the paid reply, so a number out of range or a part nested too deeply becomes null.
    """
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


def _letters(reason: str | None) -> str:
    return re.sub("[^a-z]", "", (reason or "").lower())


def is_filter(reason: str | None) -> bool:
    """Tells whether a filter ended the reply. A filter that broke down, `content_filter_error`, gave no verdict."""
    return bool(_FILTER.search(_letters(reason))) and not _FAULT.search(_letters(reason))


def status_of(reason: str | None, text: str, usage: Row) -> str:
    """Returns a reply's status. It is `FAILED` where the server broke down, although it answered with a 200."""
    if _FAULT.search(_letters(reason)):
        return FAILED
    if is_filter(reason):
        return "refused"
    if _LIMIT.search(_letters(reason)):
        return "truncated"
    if text.strip():
        return ANSWERED
    # Silence is the model's own only if it ran, and ended by itself.
    return "empty" if reason and output_tokens(usage) else FAILED


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """Returns the seconds to wait, from a number or an HTTP date. Header names must be lower-case."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    # The standard allows only whole seconds. Some gateways send a fraction, which is rounded up.
    whole, _, fraction = headers.get("retry-after", "").partition(".")
    with suppress(InvalidHeader, ValueError, OverflowError):
        return float(Retry().parse_retry_after(whole)) + bool(fraction.strip("0"))
    return None
