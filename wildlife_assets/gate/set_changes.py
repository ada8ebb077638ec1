"""This module carries a saved run's answers over to a golden set that has changed since, and lists the changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.protocol import Grading
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.suites.tasks import hash_of_part
from wildlife_assets.taxonomy.keys import name_key

_ORDER = ("removed", "relabelled", "regrouped", "renamed", "added", "changed")


class OtherTasks(WildlifeError):
    """A run's answers do not hold for today's tasks. The message goes on from "The baseline"."""


@dataclass(frozen=True)
class SetChange:
    """A set change is one difference between the set that a baseline was saved on and today's."""

    task_id: str
    kind: str
    detail: str = ""
    was_right: bool = False
    """Whether the baseline had a hit there that the change may have taken out of the comparison."""


@dataclass(frozen=True)
class Carried:
    """This is a sheet with the answers that hold for today's tasks, under today's ids."""

    sheet: AnswerSheet
    changes: Sequence[SetChange] = ()

    @property
    def has_same_truth(self) -> bool:
        return all(change.kind in ("renamed", "regrouped") for change in self.changes)


def carry(sheet: AnswerSheet, grading: Grading, *, across_prompts: bool = False) -> Carried:
    """Finds each of today's tasks among a sheet's by its file's hash. Tasks that it lacks get no answer."""
    tasks = grading.tasks
    if sheet.tasks_hash == tasks.tasks_hash:
        if sheet.answers.keys() != tasks.by_id.keys():
            raise OtherTasks("does not have one answer for each task")
        if not (sheet.scope and grading.scope):
            return Carried(sheet)
    elif not sheet.tasks and grading.scope and hash_of_part(tasks, sheet.answers.keys()) == sheet.tasks_hash:
        added = [SetChange(id, "added", _labelled(task)) for id, task in tasks.by_id.items() if id not in sheet.answers]
        return Carried(sheet, added)
    elif not (sheet.tasks and sheet.scope == grading.scope and (sheet.scope or across_prompts)):
        raise OtherTasks(
            f"is of other tasks (hash {sheet.tasks_hash[:12]}, now {tasks.tasks_hash[:12]}): {_why(sheet, grading)}"
        )

    earlier, changes, answers = _earlier_ids(sheet, tasks), [], {}
    for id, task in tasks.by_id.items():
        if id not in earlier:
            changes.append(SetChange(id, "added", _labelled(task)))
            continue
        then, now = sheet.tasks[earlier[id]], grading.describe(task)
        changes += _differences(id, earlier[id], then, now, was_right=_was_right(sheet, earlier[id]))
        if earlier[id] != id and earlier[id] in earlier and earlier[earlier[id]] == earlier[id]:
            changes[-1] = SetChange(id, "added", f"a copy of {earlier[id]}")
        try:
            is_asked_alike = across_prompts or then.get("prompt") in (None, prompt_hash(task))
            if not is_asked_alike or then.get("options") != now.get("options"):
                raise WildlifeError("it is asked in other words")
            answers[id] = grading.carried(sheet, earlier[id], task)
        except WildlifeError as error:
            changes.append(SetChange(id, "changed", f"not judged, since {error}", _was_right(sheet, earlier[id])))
    for id in sheet.tasks.keys() - earlier.values():
        detail = f"labelled {sheet.tasks[id]['truth']}" + ("; its path now holds another file" * (id in tasks.by_id))
        changes.append(SetChange(id, "removed", detail, _was_right(sheet, id)))

    if sheet.task != "detection":
        moved = {
            name: {id: table[old] for id, old in earlier.items() if id in answers and old in table}
            for name, table in (("classes", sheet.classes), ("evidence", sheet.evidence))
        }
        sheet = replace(sheet, classes=moved["classes"], evidence=moved["evidence"])
    changes.sort(key=lambda change: (not change.was_right, _ORDER.index(change.kind), change.task_id))
    return Carried(replace(sheet, answers=answers), changes)


def prompt_hash(task: Task) -> str:
    return sha256_json([task.system_prompt, task.prompt])[:8]


def _why(sheet: AnswerSheet, grading: Grading) -> str:
    if not grading.scope:
        return "the dataset has changed, and a suite that samples, repeats or makes up its questions needs a new one"
    if not sheet.tasks:
        return "the dataset has changed, and a baseline of format 1 outlives only additions"
    return "the dataset has changed in how it is sampled, or in which species are judged"


def _earlier_ids(sheet: AnswerSheet, tasks: TaskSet) -> dict[str, str]:
    """Returns the earlier id of each task that the sheet has. Of several with one content, its own id wins."""
    by_content = defaultdict(list)
    for id, row in sorted(sheet.tasks.items()):
        by_content[row["sha256"]].append(id)
    found = {}
    for id, task in tasks.by_id.items():
        alike = by_content.get(task.content, [])
        if id in alike or (alike and sheet.scope):
            found[id] = id if id in alike else min(alike, key=lambda other: other in tasks.by_id)
    return found


def _labelled(task: Task) -> str:
    return f"labelled {task.truth}"


def _was_right(sheet: AnswerSheet, id: str) -> bool:
    return bool(sheet.tasks[id].get("hits", sheet.answers[id] == sheet.tasks[id]["truth"]))


def _differences(id: str, earlier_id: str, then: Row, now: Row, *, was_right: bool) -> Iterator[SetChange]:
    if name_key(then["truth"]) != name_key(now["truth"]):
        yield SetChange(id, "relabelled", f"from {then['truth']} to {now['truth']}", was_right)
    elif then.get("marks") != now.get("marks"):
        yield SetChange(id, "relabelled", "its annotations cover other segments", was_right)
    if then.get("group") != now.get("group"):
        yield SetChange(id, "regrouped", f"from {then.get('group', 'no group')} to {now.get('group', 'no group')}")
    if id != earlier_id:
        yield SetChange(id, "renamed", f"from {earlier_id}")
