"""This module breaks two runs' results down by columns of the manifest, such as the site or the recorder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.files import Row
from wildlife_assets.grading.protocol import Grading
from wildlife_assets.runs.baseline import Answers
from wildlife_assets.stats.comparison import exact
from wildlife_assets.stats.metrics import overall

NO_VALUE = "(empty)"


def slice_rows(
    grading: Grading, after: Answers, before: Answers | None = None, policy: Policy | None = None
) -> list[Row]:
    """Returns the rows of `slice_changes`. The score is accuracy, or in detection the F1 of all detections together.

    A slice `fell` if its score is down by more than the threshold. It `fell_alone` if the whole set's is not.
    """

    def score(answers: Answers, ids: Iterable[str]) -> Fraction:
        tally = grading.tally({id: answers[id] for id in ids})
        counts = overall(tally)
        return counts.f1 if grading.gates_precision else counts.recall

    def has_fallen(old: Fraction | None, new: Fraction) -> bool:
        return bool(policy and old and old - new > exact(policy.threshold) * (old if policy.relative else 1))

    tasks, rows = grading.tasks, list[Row]()
    whole_fell = tasks.slices and before and has_fallen(score(before, after), score(after, after))
    for column, values in tasks.slices.items():
        members = defaultdict(list)
        for id in after:
            members[values.get(tasks.by_id[id].media[0].name) or NO_VALUE].append(id)
        for value, ids in sorted(members.items()):
            old, new = score(before, ids) if before else None, score(after, ids)
            fell = has_fallen(old, new)
            rows.append(
                {
                    "dimension": column,
                    "slice": value,
                    "tasks": len(ids),
                    "metric": "F1" if grading.gates_precision else "accuracy",
                    "baseline_score": None if old is None else float(old),
                    "score": float(new),
                    "fell": fell,
                    "fell_alone": fell and not whole_fell,
                }
            )
    return rows
