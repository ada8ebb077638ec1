"""Keeps a run's folder, which is the record: the journal of replies, and a manifest of what was asked."""

from __future__ import annotations

import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.core.files import Row, jsonl_text, locked, now, read_bytes, read_json, write_atomic, write_json
from wildlife_assets.core.hashing import sha256, sha256_file, sha256_json
from wildlife_assets.core.predictions import FAILED, Prediction
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.media.faults import READER, READER_KEY
from wildlife_assets.runs.bill import Bill
from wildlife_assets.runs.journal import Journal, parse_rows
from wildlife_assets.runs.ledger import Ledger

FORMAT_VERSION = 1
CAPTURE_SCHEMA = 2
_NOT_IDENTITY = {"model_id", "endpoint", "region", "timeout_s", "cost_source", "token_param", "reasoning_style"}


def identity_of(tasks_hash: str, settings: Row) -> Row:
    """Returns whatever changes a run's answers. The host, timeouts, prices and a parameter's spelling do not."""
    kept = {key: value for key, value in settings.items() if key not in _NOT_IDENTITY and not key.startswith("price_")}
    return {**kept, "tasks_hash": tasks_hash}


def row_heading(task: Task, tasks: TaskSet, model_id: str) -> Row:
    media = {f"{tasks.modality}_sha256": "+".join(media.sha256 for media in task.media)}
    return {
        "capture_schema": CAPTURE_SCHEMA,
        "task_id": task.task_id,
        "model_id": model_id,
        "tasks_hash": tasks.tasks_hash,
        **media,
    }


@dataclass(frozen=True)
class Replies:
    """A run's predictions so far, by task."""

    sha256: str
    """Of the uncompressed predictions file."""
    model_id: str
    by_task: dict[str, Prediction]

    def unasked(self, tasks: TaskSet) -> int:
        return len(tasks.tasks) - len(self.by_task)

    def require_whole(self, tasks: TaskSet) -> None:
        """Refuses a run with unasked tasks, which must never be scored as if it were whole."""
        if unasked := self.unasked(tasks):
            raise WildlifeError(
                f"The run has {plural(unasked, 'task')} of {len(tasks.tasks):,} unasked. Finish it first."
            )

    def rows(self) -> list[Row]:
        """Returns the rows of the table `predictions`."""
        return [{**vars(self.by_task[task_id]), "model_id": self.model_id} for task_id in sorted(self.by_task)]

    @classmethod
    def from_rows(cls, rows: list[Row], sha256: str) -> Replies:
        by_task = {row["task_id"]: Prediction(**{k: v for k, v in row.items() if k != "model_id"}) for row in rows}
        return cls(sha256, rows[0]["model_id"] if rows else "", by_task)


class Run:
    """The folder of one model's answers to one set of tasks, under one set of settings."""

    def __init__(self, predictions: Path) -> None:
        self.path = predictions
        self.folder = predictions.parent
        self.manifest_path = self.folder / "run_manifest.json"
        self.ranking_path = self.folder / "ranking.json"
        self.reviews_path = self.folder / "reviews.csv"
        self.journal = Journal(predictions)
        self.retries = Journal(self.folder / "predictions.retried.jsonl")
        """New rows for failed calls, until `settle` puts them in place of the old ones."""
        self.archive = Journal(self.folder / "predictions.replaced.jsonl")
        self.ledger = Ledger(self.archive)

    @property
    def id(self) -> str:
        return self.folder.name

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes out, and first finishes whatever a killed one left half done."""
        with locked(self.folder / ".lock", f"the run in {self.folder}"):
            self.settle()
            yield

    def manifest(self) -> Row:
        manifest = read_json(self.manifest_path) if self.manifest_path.exists() else {}
        if manifest.get("format_version", 1) > FORMAT_VERSION or manifest.get("capture_schema", 2) != CAPTURE_SCHEMA:
            raise WildlifeError(
                f"{self.manifest_path} is in a format that this release does not know. Upgrade wildlife-assets."
            )
        return manifest

    def may_have_misread(self) -> bool:
        """Tells whether the run was begun by an earlier release, which trusted headers and let channels cancel."""
        return READER_KEY not in self.manifest()

    def ranking(self) -> Row:
        """Reads the figures that need every score. It is empty if the file is absent or damaged."""
        with suppress(WildlifeError):
            return read_json(self.ranking_path)
        return {}

    def attachment(self, digest: str) -> Path:
        """Returns where the window scores with this hash are kept."""
        return self.folder / "windows" / f"{digest}.npz"

    def settings(self) -> Row:
        """Returns the model's settings as they were when the run began."""
        return dict(self.manifest().get("adapter_config", {}))

    def unknown_species(self) -> dict[str, list[str]]:
        """Returns the suite's species that the model has no class for, each with the classes that may be it."""
        likely = self.ranking().get("likely_matches", {})
        return {name: likely.get(name, []) for name in self.settings().get("unknown_classes", [])}

    def _create(self, tasks: TaskSet, settings: Row, fresh: bool) -> None:
        manifest = {
            "format_version": FORMAT_VERSION,
            "capture_schema": CAPTURE_SCHEMA,
            "created_at_utc": now(),
            "python_version": platform.python_version(),
            "model_id": settings["model_id"],
            "adapter_config": settings,
            "suite": dict(
                tasks.description or {"tasks_hash": tasks.tasks_hash, "tasks": len(tasks.tasks), "task": tasks.kind}
            ),
            "sessions": [],
            **({READER_KEY: READER} if tasks.modality == "audio" else {}),
        }
        write_json(self.manifest_path, {**manifest, "fresh": True} if fresh else manifest)

    def open(self, tasks: TaskSet, settings: Row, *, fresh: bool = False) -> None:
        """Starts the run, or makes sure that resuming it mixes no answers of another model or suite."""
        manifest = self.manifest()
        if not manifest:
            if self.path.exists() and self.path.stat().st_size:
                raise WildlifeError(
                    f"{self.path} has no run_manifest.json beside it. Restore that, or write to another folder."
                )
            self._create(tasks, settings, fresh)
            return
        stored = manifest.get("adapter_config", {})
        before = {
            **identity_of(manifest.get("suite", {}).get("tasks_hash"), stored),
            "model_id": manifest.get("model_id"),
        }
        after = {**identity_of(tasks.tasks_hash, settings), "model_id": settings["model_id"]}
        if changed := sorted(key for key in {*before, *after} if before.get(key) != after.get(key)):
            heading = f"{self.folder} holds a run with other settings. Write to another folder, or restore them:"
            raise WildlifeError(
                listing(heading, (f"{key}: was {before.get(key)}, is {after.get(key)}" for key in changed))
            )
        if settings.get("endpoint") and stored.get("endpoint") != settings["endpoint"]:
            log.warning(
                "%s was begun on another endpoint. If this one serves another model, start a fresh run.", self.folder
            )

    def replies(self, tasks: TaskSet) -> Replies:
        if not self.path.exists():
            return Replies(sha256(b""), "", {})
        digest, rows = _read(self.path, sha256_file(self.path))
        model_id = rows[0][1].get("model_id") or "a model id" if rows else ""
        if problems := list(_misfits(rows, tasks, model_id)):
            heading_text = f"{self.path} is not one model's run of these tasks. Use the suite that it was made with:"
            raise WildlifeError(listing(heading_text, problems))
        return Replies(digest, model_id, {prediction.task_id: prediction for prediction, _ in rows})

    def own(self, replies: Replies) -> None:
        """Records the predictions file's hash before it changes, so that caches bound to that hash stay valid."""
        manifest = self.manifest()
        earlier = manifest.setdefault("earlier_predictions_sha256", [])
        if replies.by_task and replies.sha256 not in earlier:
            earlier.append(replies.sha256)
            write_json(self.manifest_path, manifest)

    def bill(self, replies: Replies) -> Bill:
        """Adds up the model's calls, with those whose rows were replaced and those that a stop cut short."""
        billed = (p for p in replies.by_task.values() if p.billing or p.cost_usd)
        return Bill([*(p.billing or {"estimated_cost_usd": p.cost_usd} for p in billed), *self.ledger.rows()])

    def bill_so_far(self) -> Bill:
        """Adds up the same calls with no need of the tasks or the lock, and with retries that are not yet settled."""
        rows = [*self.journal.rows(), *self.retries.rows(), *self.ledger.rows()]
        # A kill during `settle` leaves a row in two files.
        return Bill({sha256_json(row): row for row in rows}.values() if self.retries.path.exists() else rows)

    def cost_usd(self, replies: Replies) -> float:
        return self.bill(replies).total_usd

    def endpoints(self) -> set[str | None]:
        """Returns the endpoints that gave the run's replies. Of several, one whose calls all failed is left out."""
        manifest = self.manifest()
        first = manifest.get("adapter_config", {}).get("endpoint")
        sessions = [each for each in manifest.get("sessions", []) if each.get("written", 1)]
        asked = {each.get("endpoint", first) for each in sessions}
        if len(asked) < 2:
            return asked

        def origin(row: Row) -> str | None:
            # A row of Bedrock names no endpoint, so its time tells which session wrote it.
            named = ((row.get("provider") or {}).get("request") or {}).get("endpoint", "")
            written_at = row.get("reused_at_utc") or row.get("started_at_utc") or ""
            before = [each.get("endpoint", first) for each in sessions if each.get("started_at_utc", "") <= written_at]
            found: str | None = named.removesuffix("/chat/completions") or [first, *before][-1]
            return found

        return {origin(row) for row in [*self.journal.rows(), *self.retries.rows()] if row.get("status") != FAILED}

    def journal_for(self, task_id: str, before: Replies) -> Journal:
        """Returns where a task's new row goes, given the rows that there were when the lock was taken."""
        return self.retries if task_id in before.by_task else self.journal

    def settle(self) -> None:
        """Puts retried rows in place of the failed ones. It is safe to repeat after a kill at any point."""
        self.ledger.settle()
        if not self.retries.path.exists():
            return
        newer = {row["task_id"]: row for row in self.retries.rows()}
        rows, archived = self.journal.rows(), set(map(sha256_json, self.archive.rows()))
        for row in rows:
            if newer.get(row["task_id"], row) != row and sha256_json(row) not in archived:
                self.archive.append(row)
        write_atomic(self.path, jsonl_text(newer.get(row["task_id"], row) for row in rows))
        self.retries.path.unlink()


def _misfits(rows: list[tuple[Prediction, Row]], tasks: TaskSet, model_id: str) -> Iterator[str]:
    """Names each row that is not this model's one reply to one of these tasks."""
    seen = set()
    for prediction, heading in rows:
        task = tasks.by_id.get(prediction.task_id)
        if task is None:
            yield f"{prediction.task_id} is no task of this suite"
        elif task.task_id in seen:
            yield f"{task.task_id} has more than one row"
        else:
            expected = row_heading(task, tasks, model_id)
            if wrong := [key for key in expected if key != "capture_schema" and heading.get(key) != expected[key]]:
                yield f"{task.task_id} has another {' and '.join(wrong)}"
        seen.add(prediction.task_id)


_HEADING = ("task_id", "model_id", "tasks_hash", "image_sha256", "audio_sha256")


@lru_cache(maxsize=4)
def _read(path: Path, _content: str) -> tuple[str, list[tuple[Prediction, Row]]]:
    """Parses a predictions file once a process, since a reasoning model's runs to hundreds of megabytes."""
    data = read_bytes(path)
    try:
        return sha256(data), [(Prediction.from_row(r), {k: r.get(k) for k in _HEADING}) for r in parse_rows(data, path)]
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        raise WildlifeError(
            f"{path} has a row that is no prediction ({error!r}). Check the path, or restore the file."
        ) from None
