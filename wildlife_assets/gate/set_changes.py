"""Carries a saved run's answers over to a golden set that has changed since, and lists the changes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.tasks import Media, Task, TaskSet
from wildlife_assets.gate.findings import CannotJudge, Finding
from wildlife_assets.grading.protocol import Grading
from wildlife_assets.grading.saved import NotCarried, SavedAnswers
from wildlife_assets.runs.baseline import Answers, AnswerSheet, is_decoded_here
from wildlife_assets.suites.tasks import hash_of_part
from wildlife_assets.taxonomy.keys import name_key

_ORDER = ("removed", "relabelled", "regrouped", "renamed", "added", "changed")


@dataclass(frozen=True)
class SetChange:
    """One difference between the set that a baseline was saved on and today's."""

    task_id: str
    kind: str
    """One of `_ORDER`. A task that is `changed` is not judged."""
    cause: str = ""
    """Tells changes of one kind apart: `copy`, `replaced`, `marks`, or why an answer was not carried."""
    before: str = ""
    after: str = ""
    was_right: bool = False
    """Whether the baseline had a hit there that the change may have taken out of the comparison."""


@dataclass(frozen=True)
class Carried:
    """A sheet with only the answers that hold for today's tasks, under today's ids."""

    sheet: AnswerSheet
    changes: Sequence[SetChange] = ()

    @property
    def has_same_truth(self) -> bool:
        return all(change.kind in ("renamed", "regrouped") for change in self.changes)


def carry(sheet: AnswerSheet, grading: Grading, *, across_prompts: bool = False) -> Carried:
    """Finds each of today's tasks among a sheet's by its file's hash. Tasks that it lacks get no answer."""
    tasks, scope = grading.tasks, grading.saved.scope
    if sheet.tasks_hash == tasks.tasks_hash:
        if sheet.answers.keys() != tasks.by_id.keys():
            raise CannotJudge(Finding("baseline_lacks_answers"))
        if not (sheet.scope and scope):
            return Carried(sheet)
    elif _has_only_grown(sheet, tasks, scope):
        return Carried(sheet, [_added(task) for id, task in tasks.by_id.items() if id not in sheet.answers])
    elif not (sheet.tasks and sheet.scope == scope and (sheet.scope or across_prompts)):
        raise CannotJudge(_other_tasks(sheet, tasks, scope))
    return _by_content(sheet, grading.saved, across_prompts)


def _has_only_grown(sheet: AnswerSheet, tasks: TaskSet, scope: str | None) -> bool:
    """Tells whether today's set holds all of a format 1 sheet's tasks, as they were."""
    return bool(not sheet.tasks and scope and hash_of_part(tasks, sheet.answers.keys()) == sheet.tasks_hash)


def _other_tasks(sheet: AnswerSheet, tasks: TaskSet, scope: str | None) -> Finding:
    cause = "sampled" if not scope else "format_1" if not sheet.tasks else "scope"
    return Finding(
        "baseline_of_other_tasks", details={"was": sheet.tasks_hash, "now": tasks.tasks_hash, "cause": cause}
    )


def _by_content(sheet: AnswerSheet, saved: SavedAnswers, across_prompts: bool) -> Carried:
    tasks = saved.tasks
    earlier, changes, answers = _earlier_ids(sheet, tasks), [], {}
    for id, task in tasks.by_id.items():
        if id not in earlier:
            changes.append(_added(task))
            continue
        then, now = sheet.tasks[earlier[id]], saved.describe(task)
        was_right = _was_right(sheet, earlier[id])
        changes += _differences(id, then, now, was_right=was_right)
        changes += _new_name(id, earlier)
        try:
            _require_same_question(then, now, task, across_prompts)
            answers[id] = saved.carried(sheet, earlier[id], task)
        except NotCarried as lost:
            changes.append(SetChange(id, "changed", lost.cause, lost.name, was_right=was_right))
    for id in sheet.tasks.keys() - earlier.values():
        cause = "replaced" if id in tasks.by_id else ""
        changes.append(SetChange(id, "removed", cause, sheet.tasks[id]["truth"], was_right=_was_right(sheet, id)))
    changes.sort(key=lambda change: (not change.was_right, _ORDER.index(change.kind), change.task_id))
    return Carried(_under_todays_ids(sheet, answers, earlier), changes)


def _require_same_question(then: Row, now: Row, task: Task, across_prompts: bool) -> None:
    is_asked_alike = across_prompts or then.get("prompt") in (None, prompt_hash(task))
    if not is_asked_alike or then.get("options") != now.get("options"):
        raise NotCarried("other_prompt")


def _under_todays_ids(sheet: AnswerSheet, answers: Answers, earlier: Mapping[str, str]) -> AnswerSheet:
    def moved(table: Mapping[str, str]) -> dict[str, str]:
        return {id: table[earlier[id]] for id in answers if earlier[id] in table}

    if sheet.by_segment:  # its classes and evidence are by species
        return replace(sheet, answers=answers)
    return replace(sheet, answers=answers, classes=moved(sheet.classes), evidence=moved(sheet.evidence))


def without_misread(carried: Carried, candidate: AnswerSheet, tasks: TaskSet) -> Carried:
    """Takes the answers to files that its release misread out of a baseline.

    A baseline that heard only silence would let any model pass there, and its misses would hide falls elsewhere.
    """
    sheet = carried.sheet
    if not candidate.facts.get("mended") or "mended" in sheet.facts or not is_decoded_here(sheet.settings):
        return carried
    lost = {id for id in sheet.answers if misread_files(tasks.by_id[id], candidate)}
    kept = replace(sheet, answers={id: answer for id, answer in sheet.answers.items() if id not in lost})
    return Carried(kept, [*carried.changes, *(SetChange(id, "changed", "misread") for id in sorted(lost))])


def misread_files(task: Task, candidate: AnswerSheet) -> list[Media]:
    """Lists a task's files that earlier releases misread, which today's run knows by the start of their hash."""
    mended = tuple(candidate.facts.get("mended", ()))
    return [media for media in task.media if media.sha256.startswith(mended)]


def prompt_hash(task: Task) -> str:
    return sha256_json(task.hashed_prompts or [task.system_prompt, task.prompt])[:8]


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


def _added(task: Task) -> SetChange:
    return SetChange(task.task_id, "added", after=task.truth)


def _was_right(sheet: AnswerSheet, id: str) -> bool:
    return bool(sheet.tasks[id].get("hits", sheet.answers[id] == sheet.tasks[id]["truth"]))


def _differences(id: str, then: Row, now: Row, *, was_right: bool) -> Iterator[SetChange]:
    if name_key(then["truth"]) != name_key(now["truth"]):
        yield SetChange(id, "relabelled", before=then["truth"], after=now["truth"], was_right=was_right)
    elif then.get("marks") != now.get("marks"):
        yield SetChange(id, "relabelled", "marks", was_right=was_right)
    if then.get("group") != now.get("group"):
        yield SetChange(id, "regrouped", before=then.get("group", ""), after=now.get("group", ""))


def _new_name(id: str, earlier: Mapping[str, str]) -> Iterator[SetChange]:
    old = earlier[id]
    if old != id:
        is_copy = earlier.get(old) == old
        yield SetChange(id, "added", "copy", old) if is_copy else SetChange(id, "renamed", before=old)
