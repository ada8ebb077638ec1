"""Decides whether `--fresh` begins a new run, or goes on with the one that the same command began.

Replies count as fresh for twelve hours. Older ones say nothing of today's model.
"""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, locked, now, read_json, write_json
from wildlife_assets.runs.run import Run
from wildlife_assets.runs.tables import current_run, read_stamp, stored_rows, table_path, write_stamp

_STILL_FRESH = timedelta(hours=12)


def is_unfinished(run: Run, unasked: int, endpoint: str | None) -> bool:
    """Tells whether a run was begun afresh at this endpoint, and still lacks replies or its verdict."""
    if not run.manifest().get("fresh") or run.endpoints() - {endpoint}:
        return False
    if not _was_judged(run):
        return bool(unasked) or _is_recent(run)
    return _has_gaps(run) and _is_recent(run) and not read_stamp(run.folder, "fresh")


def let_go(run: Run) -> None:
    """Lets the next `--fresh` ask everything again, although this run has calls that keep failing."""
    if run.manifest().get("fresh") and _was_judged(run) and _has_gaps(run):
        write_stamp(run.folder, "fresh", "ended")


def _was_judged(run: Run) -> bool:
    return table_path(run.folder, "regression_verdicts").exists()


def _has_gaps(run: Run) -> bool:
    """Tells whether calls have failed. A summary is missing only while new replies await their scores."""
    summaries = stored_rows(run.folder, "run_summaries")
    return not summaries or bool(summaries[0]["failed_calls"] or summaries[0]["extractor_errors"])


def _is_recent(run: Run) -> bool:
    """Goes by the last start that had new tasks to ask, or retrying one call would keep a run fresh for ever."""
    manifest = run.manifest()
    starts = [each for each in manifest["sessions"] if each["already_done"] < manifest["suite"]["tasks"]]
    last = starts[-1].get("ended_at_utc", starts[-1]["started_at_utc"]) if starts else manifest["created_at_utc"]
    return datetime.now(timezone.utc) - datetime.fromisoformat(last) < _STILL_FRESH


class Round:
    """A round is one `wildlife run --fresh` of some of a suite's models. It lasts until they have all finished.

    Until then, the same command keeps the runs that the round has already paid for.
    """

    def __init__(self, suite_folder: Path, models: list[str]) -> None:
        self._folder, self._name = suite_folder, " ".join(sorted(models))
        self._path = suite_folder / "_fresh.json"

    def begin(self) -> None:
        with locked(self._folder / ".fresh.lock"):
            write_json(self._path, {self._name: now(), **self._open()})

    def has_paid_for(self, run: Run, endpoint: str | None) -> bool:
        manifest, began = run.manifest(), self._open().get(self._name)
        is_its_own = began and manifest.get("fresh") and manifest["created_at_utc"] >= began
        return bool(is_its_own and not run.endpoints() - {endpoint} and _is_recent(run))

    def end(self, *, fresh: bool) -> None:
        """Ends each round whose models have finished, and this one in any case if the command was not `fresh`."""
        if rounds := self._open():
            with locked(self._folder / ".fresh.lock"):
                rounds = {name: began for name, began in self._open().items() if fresh or name != self._name}
                write_json(self._path, {name: at for name, at in rounds.items() if not self._is_over(name, at)})

    def _is_over(self, name: str, began: str) -> bool:
        for folder in (self._folder / model for model in name.split()):
            run = Run(folder / str(current_run(folder)) / "predictions.jsonl")
            verdicts = stored_rows(run.folder, "regression_verdicts")
            if not verdicts or verdicts[0]["judged_at"] < began or _has_gaps(run):
                return False
        return True

    def _open(self) -> Row:
        """Returns when each unfinished round began, by its models."""
        with suppress(WildlifeError):
            return read_json(self._path)
        return {}


def age_caveats(run: Run) -> list[str]:
    """Says so if a fresh run was resumed so late that its first replies may be of an earlier model."""
    manifest = run.manifest()
    starts = [each["started_at_utc"] for each in manifest.get("sessions", []) if each.get("written", 1)]
    if (
        not (manifest.get("fresh") and starts)
        or datetime.fromisoformat(starts[-1]) - datetime.fromisoformat(starts[0]) < _STILL_FRESH
    ):
        return []
    return [
        f"The fresh run of {manifest['model_id']} was begun on {starts[0][:10]} and resumed on {starts[-1][:10]}, "
        "so its first replies may be of an earlier model. The next `--fresh` asks every task."
    ]
