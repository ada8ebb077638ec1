"""A model's reply to one task, as grading reads it, with its cost and its token counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from wildlife_assets.core.files import Row

ANSWERED = "answered"
FAILED = "transport_error"
"""The published status of a call that brought no reply. Every other status is the model's own answer."""
COST_FIELDS = ("estimated_cost_usd", "failed_attempts_cost_usd", "unmetered", "reused_from")
"""The fields of a row that say what its reply and its failed attempts cost, and which run paid."""
_MOST_TOKENS = 10**9


@dataclass(frozen=True)
class Prediction:
    """What grading needs of a row of predictions.jsonl. The full response stays on disk."""

    task_id: str
    status: str
    reply: str
    is_label: bool
    """A classifier's class, which needs no parsing."""
    label: str
    """That class as the model itself names it."""
    score: float | None
    error: str | None
    finish_reason: str | None
    attempts: int
    latency_s: float | None
    cost_usd: float
    prompt_tokens: int | None
    completion_tokens: int | None
    billing: Row | None = None
    """The row's cost fields, unless it is just one metered reply."""
    is_cached: bool = False
    """Whether the answer, and so its latency, is an earlier run's."""
    attachment: str = ""
    """The hash of the file that holds a detector's window scores."""
    boxes: Sequence[Row] = ()
    """Where in a photo the model saw something: `label`, `score`, and `box` as left, top, width and height, 0 to 1.

    In a sequence, a box of a later frame also has that `frame`, counted from 0.
    """
    scores: Mapping[str, float] = field(default_factory=dict)
    """In place of an attachment, by the model's own label: the few scores that it gave a photo or a sequence."""

    @classmethod
    def from_row(cls, row: Row) -> Prediction:
        top = (row.get("predictions") or [{}])[0]
        usage = row.get("usage") or {}
        is_label = row.get("answer_format") == "label"
        reply, attachment = _reply_and_attachment(row, top)
        return cls(
            task_id=row["task_id"],
            status=row["status"],
            reply=reply,
            attachment=attachment,
            boxes=top.get("boxes", ()),
            scores=top.get("scores", {}),
            is_label=is_label,
            label=top.get("label") or "",
            score=top.get("score") if is_label else None,
            error=row.get("error"),
            finish_reason=row.get("finish_reason"),
            attempts=int(row.get("attempts") or 1),
            latency_s=None if row.get("latency_s") is None else float(row["latency_s"]),
            cost_usd=cost_of(row),
            prompt_tokens=tokens(usage, "prompt_tokens"),
            is_cached=bool(row.get("cached") or row.get("reused_from")),
            completion_tokens=output_tokens(usage),
            billing=_billing(row),
        )


def _reply_and_attachment(row: Row, top: Row) -> tuple[str, str]:
    if row.get("answer_format") == "windows":
        return "", top.get("attachment") or top["taxon"]  # earlier releases kept the hash under that key
    return top.get("taxon") or "", ""


def _billing(row: Row) -> Row | None:
    return {key: row[key] for key in COST_FIELDS if key in row} if row.keys() & COST_FIELDS[1:] else None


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
