"""Sums up a run's failed calls: what the provider said, and whether asking again can help."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from wildlife_assets.core.files import Row
from wildlife_assets.core.predictions import FAILED
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.runs.run import Run

_MOST_QUOTED, _LONGEST_QUOTE = 3, 400


def failures_of(run: Run) -> Row:
    """Returns the commonest `errors`, each with its count, and whether all failures `are_final`."""
    failed = [row for row in run.journal.rows() if row.get("status") == FAILED]
    errors = Counter(str(row.get("error") or "no reason given")[:_LONGEST_QUOTE] for row in failed)
    return {
        "errors": list(map(list, errors.most_common(_MOST_QUOTED))),
        "are_final": bool(failed) and all(row.get("is_final") for row in failed),
    }


def errors_in_words(failures: Row) -> str:
    """Quotes the provider. It is empty if no call failed."""
    quotes = [f'"{text}"' + (f" ({count:,} times)" if count > 1 else "") for text, count in failures.get("errors", ())]
    return f"The calls failed with: {'; '.join(quotes)}." if quotes else ""


def way_out_of_failures(failures: Row, retry: WayOut) -> WayOut:
    return replace(retry, action="mend_request") if failures.get("are_final") else retry
