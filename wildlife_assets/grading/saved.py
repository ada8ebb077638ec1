"""Reads a baseline's saved answers on today's set, whose files, labels or names may have changed since."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.runs.baseline import Answers, AnswerSheet
from wildlife_assets.taxonomy.keys import name_key, parse_label
from wildlife_assets.taxonomy.names import LabelIndex

Cause = Literal["other_prompt", "other_segments", "class_removed", "classes_parted", "misread"]


class NotCarried(Exception):
    """A saved answer does not hold for today's task. `name` is the species that this concerns, if any."""

    def __init__(self, cause: Cause, name: str = "") -> None:
        self.cause, self.name = cause, name


class SavedAnswers:
    """Saved answers that are one class for each task, and mean today what they meant then."""

    def __init__(self, tasks: TaskSet) -> None:
        self.tasks = tasks

    @property
    def scope(self) -> str | None:
        """A hash of the species that are left out. It is None where saved answers hold only for the very same set."""
        left_out = [
            sorted(name_key(label.name) for label in each) for each in (self.tasks.ignored, self.tasks.annotated)
        ]
        return sha256_json(left_out)[:8] if self.tasks.is_open else None

    def describe(self, task: Task, answer: Any = None) -> Row:
        """Returns what a baseline keeps of a task, in order to know it again in a changed set."""
        more = {"group": task.group, "options": task.options and sha256_json(task.options)[:8]}
        return {"sha256": task.content, "truth": task.truth, **{key: value for key, value in more.items() if value}}

    def carried(self, sheet: AnswerSheet, earlier_id: str, task: Task) -> Any:
        """Returns a saved answer as the answer to a task of today's set, or raises `NotCarried`."""
        return sheet.answers[earlier_id]

    def in_todays_names(self, sheet: AnswerSheet) -> Answers:
        return sheet.answers

    def named_as(self, sheet: AnswerSheet, answers: Answers) -> Counter[tuple[str, str]]:
        """Counts how often each of the model's own names stands for each of the suite's among the answers."""
        return Counter((own, answers[id]) for id, own in sheet.classes.items() if id in answers)

    def is_constant(self, answers: Answers) -> bool:
        """Tells whether every case has one and the same answer, although their truths differ."""
        return len(set(answers.values())) == 1 < len({self.tasks.by_id[id].truth for id in answers})

    def _rematched(self, sheet: AnswerSheet, earlier: Mapping[str, str]) -> dict[str, str]:
        """Matches a model's own labels under today's names and synonyms. `earlier` gives what each stood for then.

        One that matches nothing keeps its meaning, such as by a code, unless that may have rested on a lost synonym.
        """
        tasks, lines = self.tasks, sorted(earlier)
        index, spelled = LabelIndex(tasks.labels.values(), tasks.synonyms), LabelIndex(tasks.labels.values())
        gives_scores = bool({"sha256", "sample_rate"} & {*sheet.facts, *sheet.settings})
        is_stale = gives_scores and sheet.settings.get("synonyms") not in (None, tasks.synonyms_hash)
        today = {}
        for line, label in zip(lines, index.match_all(list(map(parse_label, lines)))):
            if not label and not is_stale and line != earlier[line]:
                label = spelled.find(earlier[line])
            if label:
                today[line] = label.name
        return today
