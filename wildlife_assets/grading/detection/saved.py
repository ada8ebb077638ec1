"""Reads saved answers of detection on a set whose labels, names or recordings may have changed since."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.detection import grid
from wildlife_assets.grading.saved import NotCarried, SavedAnswers
from wildlife_assets.runs.baseline import Answers, AnswerSheet


class SavedDetections(SavedAnswers):
    """A recording's answer is, for each class, the segments in which that class was reported."""

    def __init__(self, tasks: TaskSet) -> None:
        super().__init__(tasks)
        self._named_for: object = None
        self._names: dict[str, set[str]] = {}

    def describe(self, task: Task, answer: Any = None) -> Row:
        segments = grid.of(task)
        row = {
            **super().describe(task),
            "grid": grid.in_words(segments),
            "marks": sha256_json(grid.marks(segments))[:8],
        }
        if answer is not None:
            row["hits"] = sum(
                len(grid.from_ranges(answer.get(name, "")) & each) for name, each in segments.present.items()
            )
        return row

    def carried(self, sheet: AnswerSheet, earlier_id: str, task: Task) -> Any:
        heard, segments = sheet.answers[earlier_id], grid.of(task)
        today = self._todays_names(sheet)
        if parted := [name for name in heard if len(today[name]) > 1]:
            raise NotCarried("classes_parted", parted[0])
        if not heard or sheet.tasks[earlier_id].get("grid") == grid.in_words(segments):
            return heard
        if segments.count == 1:
            return dict.fromkeys(heard, "0")
        raise NotCarried("other_segments")

    def in_todays_names(self, sheet: AnswerSheet) -> Answers:
        """Matches a baseline's classes again, since the set may have gained or lost a species or a name for one."""
        today, answers = self._todays_names(sheet), {}
        if all(names == {name} for name, names in today.items()):
            return sheet.answers
        for task_id, heard in sheet.answers.items():
            merged: dict[str, frozenset[int]] = defaultdict(frozenset)
            for name, ranges in heard.items():
                merged[min(today[name])] |= grid.from_ranges(ranges)
            answers[task_id] = {name: grid.as_ranges(indices) for name, indices in merged.items()}
        return answers

    def _todays_names(self, sheet: AnswerSheet) -> dict[str, set[str]]:
        """Returns what each name in a sheet's answers is now. It is several things if its classes have parted."""
        if self._named_for is not sheet.classes:
            heard = {name for each in sheet.answers.values() for name in each}
            earlier = {**{name: name for name in heard - set(sheet.classes.values())}, **sheet.classes}
            today = self._rematched(sheet, earlier)
            self._named_for, self._names = sheet.classes, defaultdict(set)
            for line, name in earlier.items():
                self._names[name].add(today.get(line, line))
        return self._names

    def named_as(self, sheet: AnswerSheet, answers: Answers) -> Counter[tuple[str, str]]:
        """Counts each class once, since the reports of a species' several classes cannot be told apart."""
        heard = {name for each in sheet.answers.values() for name in each}
        earlier = {
            **{name: name for name in heard},
            **{line: name for line, name in sheet.classes.items() if name in heard},
        }
        return Counter(self._rematched(sheet, earlier).items())

    def is_constant(self, answers: Answers) -> bool:
        grids = [grid.of(self.tasks.by_id[id]) for id in answers]
        everywhere = [
            {
                name: len(grid.from_ranges(ranges)) == each.count
                for name, ranges in heard.items()
                if name in self.tasks.labels
            }
            for each, heard in zip(grids, answers.values())
        ]
        if not all(each == everywhere[0] and all(each.values()) for each in everywhere):
            return False
        return any(len(each.present.get(name, ())) < each.count for each in grids for name in everywhere[0])
