"""Single answers as the statistics take them."""

from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.one_answer.naming import Naming
from wildlife_assets.stats import comparison as gate


def graded(truths, groups=None):
    tasks = tuple(Task(id, (), truth, "", "", group=(groups or {}).get(id, "")) for id, truth in truths.items())
    return Naming(TaskSet(tasks, "", "naming", "audio", {}, 0, 0), None)


def compare(truths, before, after, policy, groups=None):
    grading = graded(truths, groups)
    return gate.compare(grading.tally(before), grading.tally(after), policy)


def tally(truths, answers):
    """Counts a list of answers against a list of truths."""
    return graded(dict(enumerate(truths))).tally(dict(enumerate(answers)))
