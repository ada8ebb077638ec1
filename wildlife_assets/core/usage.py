"""Reads the cost and the token counts in a row of replies."""

from __future__ import annotations

from typing import Any

from wildlife_assets.core.files import Row

COST_FIELDS = ("estimated_cost_usd", "failed_attempts_cost_usd", "unmetered", "reused_from")
"""The fields of a row that say what its reply and its failed attempts cost, and which run paid."""
_MOST_TOKENS = 10**9


def cost_of(row: Row) -> float:
    return float(row.get("estimated_cost_usd") or 0.0) + float(row.get("failed_attempts_cost_usd") or 0.0)


def tokens(usage: Any, key: str) -> int | None:
    """Returns a count from a provider's usage, or None if it is missing or cannot be one."""
    count: Any = usage.get(key) if isinstance(usage, dict) else None
    return int(count) if type(count) in (int, float) and 0 <= count < _MOST_TOKENS else None


def output_tokens(usage: Any) -> int | None:
    """Returns the tokens that are billed as output. Gemini and xAI count their thinking only in the total."""
    sent, stated, total = (tokens(usage, f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    return max(total - sent, stated or 0) if sent is not None and total is not None else stated
