"""Gives a suite's tasks its own prompts and its repeats. Both enter the tasks hash."""

from __future__ import annotations

import re
from dataclasses import replace

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.suites import prompts

_PLACEHOLDER = re.compile(r"\{\{\s*\w+\s*\}\}|\{\w+\}")


def as_configured(tasks: TaskSet, config: SuiteConfig) -> TaskSet:
    """Applies `prompt`, `system_prompt` and `repeats`. Tasks that these do not change keep their hash."""
    if not config.is_varied:
        return tasks
    _refuse_hidden_options(tasks, config)
    worded = tuple(_worded(task, tasks, config) for task in tasks.tasks)
    if worded == tasks.tasks and config.repeats == 1:
        return tasks
    again = _repeats(worded, tasks, config)
    asked = sorted((task.task_id, task.system_prompt, task.prompt) for task in worded)
    changed = with_tasks(tasks, (*worded, *again), [asked, config.repeats])
    is_unlike_the_published = tasks.frozen_media and worded != tasks.tasks
    note = ("Asked with the suite's own prompt: not comparable with the published Wildlife CSI results.",)
    return replace(changed, repeats=config.repeats, notes=tasks.notes + note * is_unlike_the_published)


def _refuse_hidden_options(tasks: TaskSet, config: SuiteConfig) -> None:
    if tasks.kind == "choice" and config.prompt and "{options}" not in config.prompt + (config.system_prompt or ""):
        raise WildlifeError(
            f"The `prompt` of the suite {config.id} would not show a model its four options. Add {{options}} to it."
        )


def _repeats(worded: tuple[Task, ...], tasks: TaskSet, config: SuiteConfig) -> list[Task]:
    """Makes the later askings round by round, so that a capped run has asked every question before it repeats one."""
    again = [
        replace(task, task_id=f"{task.task_id}#{repeat}", repeat=repeat, repeat_of=task.task_id)
        for repeat in range(2, config.repeats + 1)
        for task in worded
    ]
    taken = [task.task_id for task in again if task.task_id in tasks.by_id]
    if taken:
        raise WildlifeError(f"The repeats of {config.id} need the ids {some(taken, 3)}. Rename those tasks' files.")
    return again


def reworded(tasks: TaskSet, system_prompt: str | None, prompt: str | None) -> TaskSet:
    """Gives the tasks default prompts that suit their set better. Their hash stays, and with it every baseline."""
    if not (system_prompt or prompt):
        return tasks
    fitted = (
        replace(
            task,
            system_prompt=system_prompt or task.system_prompt,
            prompt=prompt or task.prompt,
            hashed_prompts=(task.system_prompt, task.prompt),
        )
        for task in tasks.tasks
    )
    return replace(tasks, tasks=tuple(fitted))


def with_tasks(tasks: TaskSet, others: tuple[Task, ...], difference: object) -> TaskSet:
    """Returns the set with other tasks, under a hash that covers its own and the `difference`."""
    digest = sha256_json([tasks.tasks_hash, difference])
    description = tasks.description and {**tasks.description, "tasks_hash": digest, "tasks": len(others)}
    return replace(tasks, tasks=others, tasks_hash=digest, description=description)


def _worded(task: Task, tasks: TaskSet, config: SuiteConfig) -> Task:
    values = {"{country}": task.country, "{options}": ", ".join(task.options)}
    if tasks.kind == "choice":
        values["{options}"] = prompts.lettered([tasks.labels[name] for name in task.options])

    def value(found: re.Match[str]) -> str:
        if found[0] not in values:
            raise WildlifeError(
                f"A prompt of the suite {config.id} has the unknown placeholder {found[0]}. "
                f"There are {' and '.join(values)}; other text is sent as it stands."
            )
        if not values[found[0]]:
            raise WildlifeError(
                f"A prompt of the suite {config.id} has {found[0]}, but the task {task.task_id} has no "
                f"{found[0][1:-1]}. Remove the placeholder, or complete the dataset."
            )
        return values[found[0]]

    def filled(own: str | None, usual: str) -> str:
        return usual if own is None else _PLACEHOLDER.sub(value, own.strip())

    system_prompt, prompt = filled(config.system_prompt, task.system_prompt), filled(config.prompt, task.prompt)
    return replace(task, system_prompt=system_prompt, prompt=prompt)
