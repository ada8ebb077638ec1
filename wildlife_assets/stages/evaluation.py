"""The driver of a run: it takes one model on one suite to its scores, for the graph, the command and trials."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Callable

from wildlife_assets.config.model import ModelConfig, RecordedConfig, ResultsConfig
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, locked, write_json
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate.matchup import Results
from wildlife_assets.grading.protocol import Detects, Grading, PaysToGrade, grading_cost
from wildlife_assets.media.faults import was_misread
from wildlife_assets.media.store import BadMedia, MediaStore
from wildlife_assets.models.base import Model, Ranker
from wildlife_assets.models.external.recorded import RecordedRun
from wildlife_assets.models.scoring import Scorer
from wildlife_assets.runs.baseline import AnswerSheet, is_decoded_here
from wildlife_assets.runs.cap import RAISE_THE_CAP, keep_cap
from wildlife_assets.runs.run import Run, identity_of
from wildlife_assets.runs.tables import read_stamp, write_stamp, write_table
from wildlife_assets.stages.catalog import detects, grading_of, load_tasks, open_model
from wildlife_assets.stages.chain import Chain
from wildlife_assets.stages.fresh import age_caveats, is_unfinished, let_go
from wildlife_assets.stages.hearing import media_facts
from wildlife_assets.stages.inherited import inherited
from wildlife_assets.stages.predict import Progress, RunOptions, predict, replay, stopped_at_cap
from wildlife_assets.stages.reuse import EarlierReplies
from wildlife_assets.stages.sheets import results_of
from wildlife_assets.stages.wording import as_asked_before


class Evaluation:
    """One model on one suite, as their configs are now. `folder` holds its runs."""

    is_trial = False
    """Whether its tasks are only a few of the suite's, which are too few to rank a classifier's scores."""

    def __init__(
        self,
        workspace: Workspace,
        suite: SuiteConfig,
        model: ModelConfig,
        folder: Path,
        s3_client: Callable[[], Any] | None = None,
    ) -> None:
        self.workspace, self.suite, self.config, self.folder = workspace, suite, model, folder
        self.media = MediaStore(workspace.cache / "media", s3_client)
        self._is_tied_to_media = False
        self._inherited: list[str] = []
        self.on_start: Callable[[Run], None] = lambda run: None
        """Is told of the run that is about to be asked."""
        self.on_update: Callable[[Run, list[str]], None] = lambda run, stages: None
        """Is told whenever a run's stages have been brought up to date, and which of them had to run."""

    def inherit_from(self, baseline: AnswerSheet | None) -> None:
        """Deploys the model at a saved baseline's cut-off, sensitivity and species list, unless it states its own."""
        taken = inherited(self.config, baseline, self.workspace.cache) if detects(self.suite.task) else {}
        self.config, self._inherited = self.config.model_copy(update=taken), sorted(taken)

    @cached_property
    def tasks(self) -> TaskSet:
        return as_asked_before(load_tasks(self.suite, self.workspace), self.workspace)

    @cached_property
    def model(self) -> Model | RecordedRun:
        return open_model(self.config, self.suite, self.tasks, self.media, self.workspace)

    def grading(self, run: Run) -> Grading:
        kind = grading_of(self.tasks.kind, self.tasks.modality)
        return kind.configured(self.tasks, run, self.suite, self.config, self.workspace)

    def verify_media(self, *, decode: bool = True, again: bool = False) -> list[Row] | None:
        """Fetches and checks the media, and returns a row for each file. It returns None if it had nothing to do.

        A recorded run is shown no media. Files that have passed and are untouched since are checked only `again`.
        """
        # Result files are shown none either, so one look is enough to tie their answers to the files.
        if isinstance(self.config, RecordedConfig) or (self._is_tied_to_media and not (again or decode)):
            return None
        stamp, passed = self.media.stamps(self.tasks), read_stamp(self.folder.parent, "cached_media")
        files = None
        if again or not (stamp and passed in (f"{stamp} True", f"{stamp} {decode}")):
            files = self.media.prepare(self.tasks, decode=decode)
            write_stamp(self.folder.parent, "cached_media", f"{stamp or self.media.stamps(self.tasks)} {decode}")
        self._is_tied_to_media = isinstance(self.config, ResultsConfig)
        return files

    @cached_property
    def _identity(self) -> str:
        return sha256_json(identity_of(self.tasks.tasks_hash, self.model.settings))[:16]

    def latest_run(self) -> Run | None:
        """Finds the newest run of today's tasks, weights and settings, unless it misread a recording."""
        run = self._newest_run()
        if run and self.tasks.modality == "audio" and is_decoded_here(self.model.settings) and run.may_have_misread():
            return None if any(map(was_misread, self.media.faults(self.tasks.media).values())) else run
        return run

    def _newest_run(self) -> Run | None:
        manifests = sorted(self.folder.glob(f"{self._identity}-[0-9][0-9][0-9][0-9]/run_manifest.json"))
        return Run(manifests[-1].with_name("predictions.jsonl")) if manifests else None

    def run_to_resume(self, fresh: bool) -> Run | None:
        """Returns the run that a start would go on with. Under `fresh`, that is only an unfinished fresh one."""
        if isinstance(self.model, Scorer) and not self.model.may_reuse_answers:
            return None
        latest, endpoint = self.latest_run(), self.model.settings.get("endpoint")
        return latest if latest and (not fresh or is_unfinished(latest, self.unasked(latest), endpoint)) else None

    def start_run(self, fresh: bool = False) -> Run:
        """Returns the run to go on with, which is a new one if there is none or if `fresh` asks for it."""
        with locked(self.folder / ".lock"):
            if resumed := self.run_to_resume(fresh):
                if fresh:
                    log.info("The fresh run %s of %s is unfinished, and goes on.", resumed.id, self.config.id)
                else:
                    let_go(resumed)
                return resumed
            number = int(latest.id[-4:]) + 1 if (latest := self._newest_run()) else 1
            run = Run(self.folder / f"{self._identity}-{number:04d}" / "predictions.jsonl")
            run.open(self.tasks, self.model.settings, fresh=fresh)
            return run

    def earlier_replies(self) -> EarlierReplies | None:
        return EarlierReplies(self.workspace, self.tasks, self.model.settings) if self.model.paid else None

    def unasked(self, run: Run) -> int:
        return run.replies(self.tasks).unasked(self.tasks)

    def is_whole(self, run: Run) -> bool:
        """Tells whether every task was asked. Only a whole run is resolved, so that stamp spares parsing it."""
        return Chain(self.grading(run)).holds("resolutions") or not self.unasked(run)

    def run(self, options: RunOptions) -> Run:
        """Does every step from the media to the confusion matrix. The graph's assets do the same steps one by one."""
        self.verify_media(decode=False)
        _, run = self.predictions(options)
        with run.locked():
            self.update(run, "confusion_matrices", online=True)
        return run

    def run_without_verdict(self, options: RunOptions) -> Run:
        """Does the same for a run that gets no stored verdict. Failed calls are always asked again."""
        run = self.run(replace(options, retry_failed=True))
        write_table(run.folder, "regression_verdicts", [])  # marks a fresh run as ended
        return run

    def predictions(self, options: RunOptions) -> tuple[Progress, Run]:
        """Starts or resumes the run, and asks what it lacks. Whatever arrived is stored, even if that fails."""
        run = self.start_run(options.fresh)
        self.on_start(run)
        try:
            progress = self._predict(run, options)
        finally:
            with run.locked():
                Chain(self.grading(run)).update("predictions")
        self.on_update(run, ["predictions"])
        return progress, run

    def update(self, run: Run, last: str, *, online: bool = False) -> list[str]:
        """Brings a run's stages up to `last` up to date, and returns those that ran. The caller holds the lock."""
        remade = Chain(self.grading(run)).update(last, online=online)
        self.on_update(run, remade)
        return remade

    def _predict(self, run: Run, options: RunOptions) -> Progress:
        """Asks what the run lacks, and fails if that leaves a task unasked."""
        if isinstance(self.model, RecordedRun):
            progress = replay(run, self.tasks, self.model)
        else:
            progress = self._ask(run, self.model, options)
        if progress.stopped_at_max_cost and self.unasked(run):
            raise WildlifeError(
                f"{stopped_at_cap(run, self.tasks, self.config.id)} {RAISE_THE_CAP}", WayOut("raise_cap")
            )
        run.replies(self.tasks).require_whole(self.tasks)
        return progress

    def _ask(self, run: Run, model: Model, options: RunOptions) -> Progress:
        keep_cap(self.folder, options.max_cost if model.paid else None)
        grading, is_fresh = self.grading(run), bool(run.manifest().get("fresh"))
        earlier = None if is_fresh else self.earlier_replies()
        if isinstance(model, Scorer):
            model.begin(is_fresh=is_fresh and bool(self.unasked(run)))
        options = self._with_defaults(options, reuses_replies=earlier is not None)
        prepare, spent = partial(self._prepare, grading), partial(grading_cost, grading)
        try:
            progress = predict(run, self.tasks, model, options, prepare, earlier, spent)
        except BadMedia:
            self.verify_media(again=True)  # to list every bad file, not only the first
            raise
        if isinstance(model, Ranker) and grading.ranks and not self.is_trial:
            self._store_ranking(run, model)
        return progress

    def _with_defaults(self, options: RunOptions, *, reuses_replies: bool) -> RunOptions:
        return replace(
            options,
            max_cost=self.suite.max_cost if options.max_cost is None else options.max_cost,
            max_workers=options.max_workers or self.suite.max_workers,
            # `--fresh` on a run that it began goes on with that run, failed calls included.
            retry_failed=options.retry_failed or (options.fresh and not reuses_replies),
        )

    def _prepare(self, grading: Grading) -> None:
        """Finds what would stop the grading, before the model is asked anything."""
        if isinstance(grading, PaysToGrade):
            grading.check_credentials()
        if isinstance(grading, Detects):
            grading.deployment()
        # A free model meets a bad file at no cost, so its files are not decoded twice.
        self.verify_media(decode=self.model.paid)

    def _store_ranking(self, run: Run, model: Ranker) -> None:
        if not (run.ranking() or self.unasked(run)):
            self.verify_media(decode=False)
            write_json(run.ranking_path, model.ranking())

    def results(self, run: Run) -> Results:
        """Reads what the gate needs from the stored scores. The caller has updated them, and holds the lock."""
        grading, model = self.grading(run), self.model
        facts = model.facts() if isinstance(model, Scorer) else {}
        if grading.ranks and isinstance(model, Ranker) and model.has_one_answer:
            facts["has_one_answer"] = True
        if model.paid and (caveats := age_caveats(run)):
            facts["caveats"] = caveats
        results = results_of(grading, self.config.id, {**facts, **media_facts(self.tasks, model.settings, self.media)})
        # The endpoint is no part of a run's identity, so that a run can be resumed on another host.
        endpoint = model.settings.get("endpoint")
        moved, weights = (
            bool(endpoint and run.endpoints() - {endpoint}),
            model.weights() if isinstance(model, Scorer) else None,
        )
        return replace(results, sheet=replace(results.sheet, moved=moved, weights=weights, inherited=self._inherited))
