"""This module says what a reply's finish reason means, in the spellings of the providers and of local servers."""

from __future__ import annotations

import re

from wildlife_assets.core.files import Row
from wildlife_assets.core.predictions import ANSWERED, FAILED
from wildlife_assets.core.usage import output_tokens

_FAULT = re.compile(r"error|abort|cancel|fail|timeout|timedout|interrupt|insufficientsystemresource|^(un)?load$")
_FILTER = re.compile(r"filter|refus|guardrail|safety|prohibited|block|moderat|policy|recitation|sensitive|^spii$")
_LIMIT = re.compile(r"length|max(output|new|completion)?tokens|tokenlimit|contextwindow")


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
