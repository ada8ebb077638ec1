"""The work of the seven assets for one `<suite>/<model>` key: each step leaves its rows under data/runs.

A Partition reads the configs once, and finds the run of those tasks and weights. The verdict gets a new one, so it
never judges an outdated run.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Callable

from wildlife_assets.core import run_tables
from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.core.files import Row, locked, never_stale, now, write_atomic
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.progress import log
from wildlife_assets.core.run_tables import RUN_TABLES, VERDICT_TABLES, table_path, write_table
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.reports.markdown import render
from wildlife_assets.stages import rows
from wildlife_assets.stages.baseline import AnswerSheet
from wildlife_assets.stages.compare import Gate, judge, saved_baseline
from wildlife_assets.stages.predict import Progress, RunOptions
from wildlife_assets.stages.run import Run
from wildlife_assets.stages.score import Scores
from wildlife_assets.stages.score_files import write_score_files
from wildlife_assets.stages.trial import Trial
from wildlife_assets.stats.gate import Verdict


class Partition:
    def __init__(self, workspace: Workspace, key: str, s3_client: Callable[[], Any] | None = None) -> None:
        self.workspace, self.key, self._s3_client = workspace, key, s3_client
        self.suite_id, _, self.model_id = key.partition("/")
        self.folder = workspace.runs / self.suite_id / self.model_id
        self.report_path = workspace.reports / self.suite_id / f"{self.model_id}.md"
        self.judged: Row = {}
        """The verdict that this object stored last. The file may since hold that of another process."""
        self._command = f"`wildlife run {key}`"
        self._retry = f"Ask again with `wildlife run {key} --retry-failed`."

    @cached_property
    def trial(self) -> Trial:
        suite, model = self.workspace.suite(self.suite_id), self.workspace.model(self.model_id)
        return Trial(self.workspace, suite, model, self.folder, self._s3_client)

    def withdraw_verdict(self) -> bool:
        """Done before any work, so that not even `kill -9` leaves an old `passed`. False if already done."""
        pending = f"This attempt has not reached a verdict. If it has ended, resume it: {self._command}."
        with suppress(WildlifeError):  # a damaged verdict is replaced like any other
            if self.verdict().get("reason") == pending:
                return False
        self._store(Verdict("incomplete", pending), logged=False)
        return True

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Whatever stops the work becomes the stored verdict's reason."""
        self.withdraw_verdict()
        try:
            yield
        except Exception as error:
            self._store(Verdict("incomplete", f"{explain(error)}\nThen: {self._command}."))
            raise

    @property
    def was_judged(self) -> bool:
        return table_path(self.folder, "regression_verdicts").exists()

    def verdict(self) -> Row:
        return next(iter(run_tables.stored_rows(self.folder, "regression_verdicts")), {})

    def task_manifest(self) -> list[Row]:
        tasks = rows.task_manifest(self.trial.tasks)
        if write_table(self.folder.parent, "task_manifest", tasks):
            table_path(self.folder.parent, "cached_media").unlink(missing_ok=True)
        return tasks

    def cached_media(self) -> list[Row] | None:
        if (files := self.trial.prepare_media()) is not None:
            write_table(self.folder.parent, "cached_media", files)
        return files

    def predictions(self, options: RunOptions) -> tuple[Progress, Run]:
        trial = self.trial
        run = trial.start_run(options.fresh and self._is_worth_asking_afresh())
        self._make_current(run)
        try:
            progress = trial.predict(run, options)
        finally:
            with run.locked():
                self._write(run, "predictions", rows.predictions(run.replies(trial.tasks)))
        trial.require_whole(run, progress)
        return progress, run

    def resolutions(self) -> Scores:
        with self._scored("predictions", online=True) as scores:
            self._write(scores.run, "resolutions", [rows.resolution(each.resolved) for each in scores.graded])
        return scores

    def scores(self) -> Scores:
        with self._scored("resolutions") as scores:
            if scores.tasks.photo_naming:
                write_score_files(scores)
            self._write(scores.run, "scores", rows.scores(scores))
            self._write(scores.run, "species_metrics", rows.species_metrics(scores))
            self._write(scores.run, "run_summaries", [scores.summary])
        return scores

    def confusion_matrices(self) -> tuple[list[Row], Scores]:
        with self._scored("run_summaries") as scores:
            cells = rows.confusion_matrices(scores)
            self._write(scores.run, "confusion_matrices", cells)
        return cells, scores

    def regression_verdicts(self) -> Verdict:
        # Again, since this step can be materialized alone after the media check has failed.
        self.trial.prepare_media()
        with self._scored("confusion_matrices") as scores:
            sheet = self.trial.sheet(scores)
        verdict = judge(scores.tasks, sheet, self._gate(sheet))
        self._store(verdict, scores)
        return verdict

    def promote(self) -> Path | None:
        """Saves the run as the baseline and returns where; None if the baseline is a model id."""
        if self.trial.suite.gate is None:
            raise WildlifeError(
                f"The suite {self.suite_id} has no gate. Add `gate: {{baseline: baselines/{self.suite_id}.json}}` to "
                f"{self.workspace.suites.path(self.suite_id)}, then promote again."
            )
        path = self._baseline_path(self.model_id)
        if path and not path.resolve().is_relative_to(self.workspace.root):
            raise WildlifeError(
                f"The baseline {path} lies outside the workspace, where no config may write. "
                f"Set `gate.baseline` to a path such as baselines/{self.suite_id}.json."
            )
        if path and self.answer_sheet().save(path, self._retry):
            self._withdraw_verdicts(model for model in self.trial.suite.model_ids if self._baseline_path(model) == path)
            with suppress(WildlifeError):  # if it cannot be judged now, its verdict stays withdrawn
                self.regression_verdicts()
        return path

    def _withdraw_verdicts(self, models: Iterable[str]) -> None:
        for other in (Partition(self.workspace, f"{self.suite_id}/{model}") for model in models):
            if other.was_judged:
                reason = f"The baseline has changed. Judge it again: {other._command}."
                other._store(Verdict("incomplete", reason), logged=False)

    def _make_current(self, run: Run) -> None:
        """Verdicts against this model's earlier run end with it."""
        suite = self.trial.suite
        with locked(self.folder / ".current.lock"):
            is_baseline = suite.gate and suite.gate.baseline_model == self.model_id
            if is_baseline and run_tables.current_run(self.folder) not in (None, run.id):
                self._withdraw_verdicts(model for model in suite.model_ids if model != self.model_id)
            run_tables.set_current_run(self.folder, run.id)

    def _is_worth_asking_afresh(self) -> bool:
        """A schedule would otherwise pay at every tick for a run that its outdated baseline cannot judge."""
        with suppress(WildlifeError):
            path = self._baseline_path(self.model_id)
            if path and saved_baseline(path).tasks_hash != self.trial.tasks.tasks_hash:
                log.warning(
                    "The baseline %s is of other tasks, so the last run is kept and no fresh one is begun.", path
                )
                return False
        return True

    def answer_sheet(self) -> AnswerSheet:
        """Asks and pays for nothing."""
        with self._scored("resolutions") as scores:
            return self.trial.sheet(scores)

    def version(self, run: Run, table: str) -> str:
        return sha256_file(table_path(run.folder, table))

    @contextmanager
    def _scored(self, upstream: str, *, online: bool = False) -> Iterator[Scores]:
        """Dagster does not notice a missing upstream partition, so each step checks for its own."""
        run = self.trial.latest_run()
        if run is None:
            raise WildlifeError(
                f"{self.key} has no run with its present tasks and settings. Make its predictions: {self._command}."
            )
        with run.locked():
            self.trial.require_whole(run)
            if not table_path(run.folder, upstream).exists():
                asset = "scores" if upstream == "run_summaries" else upstream
                raise WildlifeError(
                    f"{self.key} has no up-to-date {asset}. Materialize that first, or use {self._command}."
                )
            yield self.trial.score(run, online=online)

    def _write(self, run: Run, table: str, content: list[Row]) -> None:
        if write_table(run.folder, table, content):
            for outdated in RUN_TABLES[RUN_TABLES.index(table) + 1 :]:
                table_path(run.folder, outdated).unlink(missing_ok=True)
        self._make_current(run)

    def _baseline_path(self, model_id: str) -> Path | None:
        gate = self.trial.suite.gate
        if gate is None or gate.baseline_model:
            return None
        return self.workspace.path(gate.baseline.replace("{model}", model_id))

    def _gate(self, own: AnswerSheet) -> Gate | None:
        config = self.trial.suite.gate
        if config is None:
            return None
        if path := self._baseline_path(self.model_id):
            mend = f"Save one from a run that you trust: `wildlife promote {self.key}`."
            return Gate(config, partial(saved_baseline, path), str(path), mend, self._retry)
        if config.baseline == self.model_id:
            return Gate(config, lambda: own, config.baseline, "", self._retry)
        other = Partition(self.workspace, f"{self.suite_id}/{config.baseline}", self._s3_client)
        mend = f"Complete the baseline with `wildlife run {other.key} --retry-failed`."
        return Gate(config, other._as_baseline, config.baseline, mend, self._retry)

    def _as_baseline(self) -> AnswerSheet:
        """A local model is run here and now if need be. A paid one is never called on another's behalf."""
        if not self.trial.model.paid:
            with locked(self.folder / ".baseline.lock", f"the baseline {self.key}"):
                run = self.trial.latest_run()
                if run is None or self.trial.unasked(run) or not table_path(run.folder, "run_summaries").exists():
                    log.info("Running the baseline %s first.", self.key)
                    with self.attempt():
                        self.predictions(RunOptions())
                        for step in (self.resolutions, self.scores, self.confusion_matrices, self.regression_verdicts):
                            step()
        return self.answer_sheet()

    def _store(self, verdict: Verdict, scores: Scores | None = None, *, logged: bool = True) -> None:
        report = render(self.key, verdict, scores.results if scores else None)
        comparison = verdict.comparison
        self.judged = row = {
            "run_id": scores and scores.run.id,
            "verdict": verdict.outcome,
            "reason": verdict.reason,
            "baseline": verdict.baseline,
            "threshold": verdict.threshold,
            "regressed_species": comparison and len(comparison.having("regressed")),
            "improved_species": comparison and len(comparison.having("improved")),
            "judged_at": now(),
            "report": report,
        }
        stored = [self.report_path, *(table_path(self.folder, table) for table in VERDICT_TABLES)]
        with never_stale(*stored), locked(self.folder / ".lock"):
            for folder in [self.folder, *([scores.run.folder] if scores else [])]:
                write_table(folder, "regression_verdicts", [row])
                write_table(
                    folder,
                    "species_changes",
                    [{**c, "run_id": row["run_id"]} for c in rows.species_changes(comparison)],
                )
            write_atomic(self.report_path, report)
            if logged:
                entry = {key: value for key, value in row.items() if key != "report"}
                run_tables.append_row(
                    self.folder, "verdict_log", {**entry, "accuracy": scores and scores.summary["accuracy"]}
                )
