"""Gives the spread of a run whose tasks were each asked several times, and its honest interval."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean, pvariance, stdev

from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.stats.metrics import wilson


def interval(tasks: TaskSet, right: Mapping[str, bool]) -> tuple[float, float]:
    """Returns the 95% Wilson interval of the share that is right.

    Repeats count only as far as they differ: a model that always gives the same answer gets the interval of one asking.
    """
    if tasks.repeats == 1:
        return wilson(sum(right.values()), len(right))
    by_question = defaultdict(list)
    for task in tasks.tasks:
        by_question[task.repeat_of or task.task_id].append(right[task.task_id])
    shares, mean = [fmean(each) for each in by_question.values()], fmean(right.values())
    spread = pvariance(shares)
    worth = min(mean * (1 - mean) / spread, tasks.repeats) if spread else 1
    return wilson(mean * worth * len(shares), worth * len(shares))


def over_repeats(tasks: TaskSet, right: Mapping[str, bool]) -> Row:
    """Returns the columns of `run_summaries` that repeats add or change. `accuracy` is already their mean."""
    if tasks.repeats == 1:
        return {}
    by_repeat = defaultdict(list)
    for task in tasks.tasks:
        by_repeat[task.repeat].append(right[task.task_id])
    accuracies, (low, high) = [fmean(each) for each in by_repeat.values()], interval(tasks, right)
    spread = {"accuracy_sd": stdev(accuracies), "accuracy_min": min(accuracies), "accuracy_max": max(accuracies)}
    return {"repeats": tasks.repeats, **spread, "accuracy_low": low, "accuracy_high": high}


def spread_in_words(summary: Row) -> str:
    """Says how a run's repeats differed. It is empty for a run that has none."""
    text = (
        "Accuracy is the mean of {repeats} repeats, which range from {accuracy_min:.1%} to {accuracy_max:.1%} "
        "(standard deviation {accuracy_sd:.1%})."
    )
    return text.format(**summary) if summary.get("repeats") else ""
