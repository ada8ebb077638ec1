"""How reports spell species, figures and thresholds."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Callable

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.errors import some
from wildlife_assets.gate.matchup import Results
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.taxonomy.keys import parse_label

MOST_NAMED = 10


def full_name(results: Results, name: str | None) -> str:
    """Spells a species with its common and its scientific name, or says that there was no answer."""
    if not results.detects:
        return results.tasks.display(name)
    return (results.tasks.labels.get(name) or parse_label(name)).display if name else "nothing"


def namer(results: Results, baseline: AnswerSheet | None) -> Callable[[str | None], str]:
    """Returns what spells out a species. One outside the set gets the common name that either model has for it."""
    lines = {line for sheet in (results.sheet, baseline) if sheet for line in sheet.classes.values()}
    own = {label.name: label.display for label in map(parse_label, sorted(lines)) if label.common}
    return lambda name: own[name] if name in own and name not in results.tasks.labels else full_name(results, name)


def short_names(results: Results, species: Iterable[str], most: int = MOST_NAMED) -> str:
    return some([results.tasks.short(name) for name in species], most)


def threshold_in_words(policy: Policy, threshold: float | None = None) -> str:
    threshold = policy.threshold if threshold is None else threshold
    return f"{threshold * 100:g}% of the baseline's" if policy.relative else f"{threshold:g}"
