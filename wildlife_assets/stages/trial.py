"""One model on one suite: finds its run and takes it through the stages. The graph and the gate command share it."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import cached_property
from pathlib import Path
from typing import Any, Callable

from wildlife_assets.answers.extractor import Extractor
from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.files import Row, locked, write_json
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.model_config import ClassifierConfig, ModelConfig, RecordedConfig
from wildlife_assets.core.records import TaskSet
from wildlife_assets.core.run_tables import table_path
from wildlife_assets.core.suite_config import DatasetConfig, SuiteConfig
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.media.store import BadMedia, MediaStore
from wildlife_assets.models import open_model
from wildlife_assets.models.base import Model, Ranker
from wildlife_assets.models.recorded import RecordedRun
from wildlife_assets.stages.baseline import AnswerSheet
from wildlife_assets.stages.predict import Progress, RunOptions, predict, replay
from wildlife_assets.stages.resolve import Scoring
from wildlife_assets.stages.run import Run, identity_of
from wildlife_assets.stages.score import Scores, score
from wildlife_assets.suites import load_tasks

_STILL_FRESH = timedelta(hours=12)


class Trial:
    def __init__(
        self,
        workspace: Workspace,
        suite: SuiteConfig,
        model: ModelConfig,
        folder: Path,
        s3_client: Callable[[], Any] | None = None,
    ) -> None:
        """`folder` holds this pair's runs."""
        self.workspace, self.suite, self.config, self.folder = workspace, suite, model, folder
        self.media = MediaStore(workspace.cache / "media", s3_client)

    @cached_property
    def tasks(self) -> TaskSet:
        return load_tasks(self.suite, self.workspace)

    @cached_property
    def model(self) -> Model | RecordedRun:
        return open_model(self.config, self.tasks, self.media, self.workspace, self._training())

    def _training(self) -> TaskSet | None:
        if not (isinstance(self.config, ClassifierConfig) and self.config.train):
            return None
        shared = self.suite.dataset.model_dump(include={"taxonomy", "synonyms"}, exclude_none=True)
        dataset = DatasetConfig(kind="golden", path=self.config.train, **shared)
        return load_tasks(SuiteConfig(id="training", dataset=dataset), self.workspace)

    def prepare_media(self, *, decode: bool = True) -> list[Row] | None:
        """None for a recorded run, which is shown nothing."""
        return None if isinstance(self.config, RecordedConfig) else self.media.prepare(self.tasks, decode=decode)

    @cached_property
    def _identity(self) -> str:
        return sha256_json(identity_of(self.tasks.tasks_hash, self.model.settings))[:16]

    def latest_run(self) -> Run | None:
        """The newest run of today's tasks, weights and settings."""
        manifests = sorted(self.folder.glob(f"{self._identity}-[0-9][0-9][0-9][0-9]/run_manifest.json"))
        return Run(manifests[-1].with_name("predictions.jsonl")) if manifests else None

    def start_run(self, fresh: bool = False) -> Run:
        with locked(self.folder / ".lock"):
            latest = self.latest_run()
            # A fresh run that has no verdict yet is resumed by the same command, not paid for again.
            if latest and (not fresh or self._is_unfinished_fresh(latest)):
                return latest
            number = int(latest.id[-4:]) + 1 if latest else 1
            run = Run(self.folder / f"{self._identity}-{number:04d}" / "predictions.jsonl")
            run.open(self.tasks, self.model.settings, fresh=fresh)
            return run

    def _is_unfinished_fresh(self, run: Run) -> bool:
        """Old replies say nothing of today's model, so a whole run that was never judged goes stale."""
        manifest = run.manifest()
        if not manifest.get("fresh") or table_path(run.folder, "regression_verdicts").exists():
            return False
        began = [manifest["created_at_utc"], *(session["started_at_utc"] for session in manifest["sessions"])][-1]
        return bool(self.unasked(run)) or datetime.now(timezone.utc) - datetime.fromisoformat(began) < _STILL_FRESH

    def unasked(self, run: Run) -> int:
        return len(self.tasks.tasks) - len(run.replies(self.tasks).by_task)

    def predict(self, run: Run, options: RunOptions) -> Progress:
        if isinstance(self.model, RecordedRun):
            return replay(run, self.tasks, self.model)
        max_cost = self.suite.max_cost if options.max_cost is None else options.max_cost
        options = replace(options, max_cost=max_cost, max_workers=options.max_workers or self.suite.max_workers)

        def prepare() -> None:
            if extractor := self._extractor(run):
                extractor.hosted.check()
            # A free model meets a bad file at no cost, so its files are not decoded twice.
            self.prepare_media(decode=self.model.paid)

        try:
            progress = predict(run, self.tasks, self.model, options, prepare)
        except BadMedia:
            self.prepare_media()  # to list every bad file, not only the first
            raise
        if isinstance(self.model, Ranker) and self.tasks.kind == "naming" and not (run.ranking() or self.unasked(run)):
            self.prepare_media(decode=False)
            write_json(run.ranking_path, self.model.ranking())
        return progress

    def require_whole(self, run: Run, progress: Progress | None = None) -> None:
        """A run with unasked tasks is never scored as if it were whole."""
        if not (unasked := self.unasked(run)):
            return
        lacking = f"{plural(unasked, 'task')} of {len(self.tasks.tasks):,} unasked"
        if progress and progress.stopped_at_max_cost:
            raise WildlifeError(
                f"The spending cap stopped {self.config.id} at ${progress.estimated_cost_usd:.4f}, with {lacking}. "
                "The replies are saved. Raise `max_cost` in the suite or its schedule, or pass a higher --max-cost, "
                "and run again."
            )
        raise WildlifeError(f"The run of {self.config.id} has {lacking}. Finish it first.")

    def _extractor(self, run: Run) -> Extractor | None:
        if not self.tasks.photo_naming:
            return None
        stored, name = Extractor.stored_in(run.folder), self.suite.extractor
        if stored and isinstance(self.model, RecordedRun):
            return stored
        return Extractor(self.workspace.extractor(name)).continue_as(stored) if name else None

    def sheet(self, scores: Scores) -> AnswerSheet:
        # The endpoint is no part of a run's identity, so that a run can be resumed on another host.
        sessions = scores.run.manifest().get("sessions", [])
        asked = {
            each.get("endpoint", scores.adapter_config.get("endpoint")) for each in sessions if each.get("written", 1)
        }
        endpoint = self.model.settings.get("endpoint")
        return replace(AnswerSheet.of(self.config.id, scores), moved=bool(endpoint and asked and endpoint not in asked))

    def score(self, run: Run, *, online: bool) -> Scores:
        """The caller holds the run's lock. Offline, only the run's own caches are read."""
        live = not isinstance(self.model, RecordedRun)
        scoring = Scoring(
            taxon_cache=self.workspace.cache / "taxon-cache.sqlite3",
            grading=self.suite.grading,
            extractor=self._extractor(run),
            # Improved grading reads names that a recorded run never looked up. That takes no key.
            look_up=online and (live or self.suite.grading == "improved"),
            extract=online and live,
            workers=self.suite.max_workers,
        )
        return score(run, self.tasks, scoring)
