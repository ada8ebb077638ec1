"""Breaks two runs' results down by columns of the manifest, such as the site or the recorder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from fractions import Fraction

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.grading.protocol import Detects, Grading
from wildlife_assets.runs.baseline import Answers
from wildlife_assets.stats.comparison import is_past
from wildlife_assets.stats.metrics import overall

NO_VALUE = "(empty)"


def slice_rows(
    grading: Grading, after: Answers, before: Answers | None = None, policy: Policy | None = None
) -> list[Row]:
    """Returns the rows of `slice_changes`. The score is accuracy, or in detection the F1 of all detections together.

    A slice `fell` if its score is down by more than the threshold. It `fell_alone` if the whole set's is not.
    """

    if not grading.tasks.slices:
        return []
    whole = _scores(grading, before, after, list(after))
    rows = []
    for column, value, ids in members(grading.tasks, after):
        old, new = _scores(grading, before, after, ids)
        fell = _has_fallen(policy, old, new)
        rows.append(
            {
                "dimension": column,
                "slice": value,
                "tasks": len(ids),
                "metric": "F1" if isinstance(grading, Detects) else "accuracy",
                "baseline_score": None if old is None else float(old),
                "score": float(new),
                "fell": fell,
                "fell_alone": fell and not _has_fallen(policy, *whole),
            }
        )
    return rows


def members(tasks: TaskSet, ids: Collection[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Yields each column and value, with those of the tasks that have it."""
    for column, values in tasks.slices.items():
        by_value = defaultdict(list)
        for id in ids:
            by_value[values.get(tasks.by_id[id].media[0].name) or NO_VALUE].append(id)
        yield from ((column, value, own) for value, own in sorted(by_value.items()))


def _scores(
    grading: Grading, before: Answers | None, after: Answers, ids: list[str]
) -> tuple[Fraction | None, Fraction]:
    def score(answers: Answers) -> Fraction:
        counts = overall(grading.tally({id: answers[id] for id in ids}))
        return counts.f1 if isinstance(grading, Detects) else counts.recall

    return score(before) if before else None, score(after)


def _has_fallen(policy: Policy | None, old: Fraction | None, new: Fraction) -> bool:
    return bool(policy and old and is_past(policy, old, new))
