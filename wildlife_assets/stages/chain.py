"""Keeps a run's stored rows in step: predictions, resolutions, scores and confusion matrices."""

from __future__ import annotations

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import code_sha256, sha256_if_present, sha256_json
from wildlife_assets.grading.protocol import Grading, PaysToGrade, Scores
from wildlife_assets.runs.run import Replies
from wildlife_assets.runs.tables import (
    RUN_TABLES,
    STAGES,
    read_stamp,
    stored_rows,
    table_path,
    write_stamp,
    write_table,
)


def _up_to(last: str) -> list[str]:
    return list(STAGES)[: list(STAGES).index(last) + 1]


class Chain:
    """Each stage reads the stored rows of the stages before it, and stores its own under a stamp.

    The stamp hashes the stamp before it, the stage's settings and what it wrote. So a stage runs again only if one
    of those has changed. The caller holds the run's lock.
    """

    def __init__(self, grading: Grading) -> None:
        self._grading, self._run = grading, grading.run

    def update(self, last: str, *, online: bool = False) -> list[str]:
        """Brings the stages up to `last` up to date, and returns those that had to run."""
        stamp, remade = code_sha256(), []
        for stage in _up_to(last):
            read = [stamp, self._settings(stage)]
            stamp = self._stamp(stage, read)
            repeats = online and stage == "resolutions" and self._has_calls_to_repeat()
            if repeats or stamp != read_stamp(self._run.folder, stage):
                self._store(stage, self._make(stage, online))
                write_stamp(self._run.folder, stage, stamp := self._stamp(stage, read))
                remade.append(stage)
        return remade

    def _has_calls_to_repeat(self) -> bool:
        return isinstance(self._grading, PaysToGrade) and self._grading.has_calls_to_repeat()

    def holds(self, last: str) -> bool:
        """Tells whether the stages up to `last` are up to date. It changes nothing."""
        stamp = code_sha256()
        for stage in _up_to(last):
            stamp = self._stamp(stage, [stamp, self._settings(stage)])
            if stamp != read_stamp(self._run.folder, stage):
                return False
        return True

    def scores(self) -> Scores:
        rows, species, (summary,) = map(self._rows, ("scores", "species_metrics", "run_summaries"))
        return Scores(rows, species, summary)

    def _settings(self, stage: str) -> object:
        run = self._run
        if stage == "resolutions":
            return [self._grading.tasks.fingerprint, self._grading.settings(stage)]
        files = {
            "predictions": [run.path],
            "scores": [run.reviews_path, run.ranking_path, run.manifest_path, run.archive.path],
        }
        own = self._grading.settings(stage) if stage == "scores" else None
        return [own, *map(sha256_if_present, files.get(stage, []))]

    def _stamp(self, stage: str, read: object) -> str:
        written = [*(table_path(self._run.folder, table) for table in STAGES[stage]), *self._grading.files(stage)]
        return sha256_json([read, list(map(sha256_if_present, written))])

    def _make(self, stage: str, online: bool) -> list[list[Row]]:
        """Returns the rows of each of the stage's tables."""
        grading = self._grading
        if stage == "predictions":
            return [self._run.replies(grading.tasks).rows()]
        if stage == "confusion_matrices":
            return [grading.confusion(self._rows("scores"))]
        replies = Replies.from_rows(self._rows("predictions"), sha256_if_present(self._run.path) or "")
        if stage == "resolutions":
            replies.require_whole(grading.tasks)
            return [grading.resolve(replies, online)]
        scores = grading.score(replies, self._rows("resolutions"))
        return [scores.rows, list(scores.detections), scores.species, [scores.summary]]

    def _rows(self, table: str) -> list[Row]:
        return stored_rows(self._run.folder, table)

    def _store(self, stage: str, tables: list[list[Row]]) -> None:
        """Writes the stage's tables. If they changed, later tables are removed, or the warehouse would mix the two."""
        changed = [write_table(self._run.folder, name, rows) for name, rows in zip(STAGES[stage], tables)]
        for outdated in RUN_TABLES[RUN_TABLES.index(STAGES[stage][-1]) + 1 :] if any(changed) else ():
            table_path(self._run.folder, outdated).unlink(missing_ok=True)
