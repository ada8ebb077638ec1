"""Keeps the default prompts of earlier releases for a set that a chat model was already asked about with them.

Otherwise its replies would be paid for again, and one suite's models would be asked in two ways.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row
from wildlife_assets.core.nesting import parse_json
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.stages.reuse import PLACES


def as_asked_before(tasks: TaskSet, workspace: Workspace) -> TaskSet:
    """Returns the tasks with their hashed prompts if a stored run has a reply to one of them in those words."""
    if not tasks.tasks[0].hashed_prompts:
        return tasks
    journals = (path for place in PLACES for path in workspace.data.glob(f"{place}/*/predictions.jsonl"))
    if not any(_has_hashed_prompts(path, tasks) for path in journals):
        return tasks
    return replace(tasks, tasks=tuple(map(_with_hashed_prompts, tasks.tasks)))


def _has_hashed_prompts(journal: Path, tasks: TaskSet) -> bool:
    """Tells whether a run asked for one of the set's files in the earlier words. Most are ruled out by one row."""
    system_prompt, _ = tasks.tasks[0].hashed_prompts or ("", "")
    with suppress(OSError, ValueError, KeyError, TypeError), journal.open("rb") as file:
        rows = map(parse_json, file)
        first: Row = next(rows, {})
        if first["input"]["system_prompt"] != system_prompt:
            return False
        prompts = {task.content: task.hashed_prompts for task in tasks.tasks}
        for row in chain([first], rows):
            content = row[f"{tasks.modality}_sha256"]
            if content in prompts:
                return prompts[content] == (row["input"]["system_prompt"], row["input"]["prompt"])
    return False


def _with_hashed_prompts(task: Task) -> Task:
    system_prompt, prompt = task.hashed_prompts or (task.system_prompt, task.prompt)
    return replace(task, system_prompt=system_prompt, prompt=prompt, hashed_prompts=None)
