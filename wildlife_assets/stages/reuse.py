"""Finds the replies that a workspace has already paid for, so that a run need not buy them again.

It reads the other runs' journals, so there is no cache to lose or to fall out of step.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.files import Row, now, write_json
from wildlife_assets.core.hashing import code_sha256
from wildlife_assets.core.predictions import FAILED
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.hosted.responses import status_of
from wildlife_assets.runs.run import Replies, Run, identity_of, row_heading

TRIALS = "trials"
"""The folder under data/ for runs of a few tasks, which the warehouse never loads."""
PLACES = ("runs/*/*", f"{TRIALS}/*/*", "evaluations/*")
_PAID_BY_THE_FIRST_RUN = ("failed_attempts_cost_usd", "unmetered")


class EarlierReplies:
    """These are one hosted model's replies in all of a workspace's runs that had its settings and its endpoint."""

    def __init__(self, workspace: Workspace, tasks: TaskSet, settings: Row) -> None:
        self._data, self._tasks, self._settings = workspace.data, tasks, settings
        self._media = MediaStore(workspace.cache / "media")

    def rows(self, but: Run | None = None) -> Iterator[tuple[Run, Row]]:
        """Yields each reply to the same kind of media. Failed calls are left out."""
        for run in self._runs():
            try:
                rows = [] if but and run.folder == but.folder else [*run.journal.rows(), *run.retries.rows()]
            except WildlifeError as error:
                log.warning("%s Until then its replies are not reused.", error)
                continue
            yield from ((run, row) for row in rows if f"{self._tasks.modality}_sha256" in row and _is_reply(row))

    def find(self, todo: Sequence[Task], but: Run | None) -> dict[str, tuple[Run, Row]]:
        """Returns the newest reply to each task's question, by task id, with the run that holds it.

        A reply to a recording that was misread answers another question. It stays in its run.
        """
        asked = {task.task_id: self._question_of(task) for task in todo}
        wanted = {asked[task.task_id]: task for task in todo}
        is_suspect = cache(lambda run: self._tasks.modality == "audio" and run.may_have_misread())
        newest: dict[object, tuple[Run, Row]] = {}
        for run, row in self.rows(but):
            question = self._question_in(row)
            if question not in wanted or (
                is_suspect(run) and any(map(self._media.was_misread, wanted[question].media))
            ):
                continue
            if question not in newest or _time(row) >= _time(newest[question][1]):
                newest[question] = run, row
        return {id: newest[question] for id, question in asked.items() if question in newest}

    def copy_into(self, run: Run, todo: Sequence[Task], before: Replies) -> int:
        """Gives a run the replies that it lacks, as a session of its own. The caller holds the run's lock."""
        if not (found := self.find(todo, but=run)):
            return 0
        run.own(before)
        places = {id: Path(os.path.relpath(source.folder, run.folder)).as_posix() for id, (source, _) in found.items()}
        manifest = run.manifest()
        session = {"started_at_utc": now(), "already_done": len(before.by_task), "code_sha256": code_sha256()}
        reuse = {"written": len(found), "reused_from": sorted(set(places.values()))}
        manifest.setdefault("sessions", []).append({**session, "endpoint": self._settings["endpoint"], **reuse})
        write_json(run.manifest_path, manifest)
        for id, (_, row) in found.items():
            kept = {key: value for key, value in row.items() if key not in _PAID_BY_THE_FIRST_RUN}
            heading = row_heading(self._tasks.by_id[id], self._tasks, self._settings["model_id"])
            reused = {"reused_from": places[id], "reused_at_utc": now()}
            run.journal_for(id, before).append({**kept, **heading, **reused}, sync=False)
        run.journal.sync()
        run.settle()
        log.info(
            "%s has answered %s before; those replies are reused.", heading["model_id"], plural(len(found), "task")
        )
        return len(found)

    def _runs(self) -> list[Run]:
        """Lists the runs, oldest first. Two ids are two models, since a user may mean to compare them."""
        own, found = self._settings, []
        for path in (path for place in PLACES for path in self._data.glob(f"{place}/*/run_manifest.json")):
            run = Run(path.with_name("predictions.jsonl"))
            with suppress(WildlifeError):  # a damaged manifest is reported when its own run is opened
                stored = run.settings() if path.parts[-3] == own["model_id"] else {}
                if identity_of("", stored) == identity_of("", own) and run.endpoints() == {own["endpoint"]}:
                    found.append(run)
        return sorted(found, key=lambda run: str(run.manifest().get("created_at_utc")))

    def _question_of(self, task: Task) -> object:
        media = "+".join(media.sha256 for media in task.media)
        return task.system_prompt, task.prompt, media, self._tasks.frozen_media, task.repeat

    def _question_in(self, row: Row) -> object:
        sent, key = row.get("input") or {}, f"{self._tasks.modality}_sha256"
        # A benchmark's photo is sent byte for byte, and the same file in a golden set is scaled first.
        frozen = self._tasks.modality == "image" and sent.get(key) == row[key]
        return sent.get("system_prompt"), sent.get("prompt"), row[key], frozen, sent.get("repeat", 1)


def _is_reply(row: Row) -> bool:
    """Tells whether a row is the model's own reply. Earlier releases stored some faults of the server as replies."""
    text = (row.get("predictions") or [{}])[0].get("taxon") or ""
    return row.get("status") == status_of(row.get("finish_reason"), text, row.get("usage") or {}) != FAILED


def _time(row: Row) -> str:
    return str(row.get("ended_at_utc") or "")
