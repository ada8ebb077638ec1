"""Says which files a page may show for a task, and with which boxes. It never shows a person."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import quote

from wildlife_assets.core.tasks import Task
from wildlife_assets.gate.matchup import Results
from wildlife_assets.grading.animals import SHOWS_PERSON
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.run import Replies
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.kinds import is_person


class Pictures:
    """The media behind one verdict."""

    def __init__(self, results: Results, baseline: AnswerSheet | None) -> None:
        self._results, self._sheets = results, list(filter(None, (results.sheet, baseline)))

    def of(self, task: Task) -> list[list[Any]]:
        """Returns each file's hash, source and credit, and a photo's boxes. It is empty if one may show a person."""
        # Quoted, so that a file whose name is not UTF-8 can still be opened from the warehouse's row.
        files = [[each.sha256, quote(each.source, "/: ", errors="surrogateescape"), each.credit] for each in task.media]
        if self._results.tasks.modality != "image":
            return files
        if any(each.sha256 in self._with_people for each in task.media):
            return []
        return [[*file, self._boxes(task, frame)] for frame, file in enumerate(files)]

    def _boxes(self, task: Task, frame: int) -> list[list[Any]]:
        """Returns the name, score, left, top, width and height of each of this run's boxes."""
        boxes = (box for box in self._replies.by_task[task.task_id].boxes if box.get("frame", 0) == frame)
        labelled = ((parse_label(box["label"]), box) for box in boxes)
        return [[label.common or label.name, box["score"], *box["box"]] for label, box in labelled]

    @cached_property
    def _replies(self) -> Replies:
        return self._results.grading.run.replies(self._results.tasks)

    @cached_property
    def _with_people(self) -> set[str]:
        """The hashes of the photos in which a label or either model has a person."""
        return {digest for sheet in self._sheets for content in self._people_in(sheet) for digest in content.split("+")}

    def _people_in(self, sheet: AnswerSheet) -> Iterator[str]:
        by_id = self._results.tasks.by_id
        for id, answer in sheet.answers.items():
            row = sheet.tasks.get(id, {})
            # A baseline of an earlier release has only its answers to tell by.
            if row.get(SHOWS_PERSON) or any(map(is_person, answer if sheet.by_segment else [answer])):
                yield row.get("sha256") or (by_id[id].content if id in by_id else "")
