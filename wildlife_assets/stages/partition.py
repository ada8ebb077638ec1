"""The work of the assets for one `<suite>/<model>` key. Each step leaves its rows under data/runs."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Callable

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, locked
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate.judge import could_judge
from wildlife_assets.gate.matchup import Results
from wildlife_assets.grading.protocol import Grading
from wildlife_assets.runs.accepted import accepted_path
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.baseline_file import baseline_if_readable, saved_baseline
from wildlife_assets.runs.run import Run
from wildlife_assets.runs.tables import STAGES, current_run, set_current_run, table_path, write_table
from wildlife_assets.stages.catalog import detects
from wildlife_assets.stages.chain import Chain
from wildlife_assets.stages.evaluation import Evaluation
from wildlife_assets.stages.fresh import Round
from wildlife_assets.stages.gating import GateSetup, accept_falls, save_as_baseline, verdict_on
from wildlife_assets.stages.inputs import SuiteInputs
from wildlife_assets.stages.predict import Progress, RunOptions, left_to_ask
from wildlife_assets.stages.verdicts import OUTDATED, VerdictStore, has_finding
from wildlife_assets.suites.field import answer_paths
from wildlife_assets.verdicts.occasion import Occasion
from wildlife_assets.verdicts.verdict import Verdict


class Partition(VerdictStore):
    """An evaluation that the workspace lists, with its stored verdict and its suite's gate.

    It reads the configs once. The verdict is given a new one, so that it judges the files as they are by then.
    """

    s3_client: Callable[[], Any] | None = None
    _has_begun = False

    @cached_property
    def evaluation(self) -> Evaluation:
        suite, model = self.workspace.suite(self.suite_id), self.workspace.model(self.model_id)
        evaluation = Evaluation(self.workspace, suite, model, self.folder, self.s3_client)
        saved = suite.gate and suite.gate.baseline_file(self.model_id)
        evaluation.inherit_from(
            baseline_if_readable(self.workspace.path(saved)) if saved and detects(suite.task) else None
        )
        evaluation.on_start, evaluation.on_update = self._make_current, self._announce
        return evaluation

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Withdraws a verdict that no longer holds. Whatever then stops the block becomes the verdict's reason.

        A verdict that holds is left standing, whether or not the block fails, until a model is to be asked.
        """
        if not self._has_begun and not self.verdict_holds():
            self.withdraw_verdict()
        self._has_begun = True
        try:
            yield
        except Exception as error:
            if self.judged or not self.verdict_holds():
                self.store_error(error)
            raise

    def verdict_holds(self) -> bool:
        """Tells whether the stored verdict is on today's inputs and run, with no stage left to bring up to date."""
        run = self.scored_run() if self.is_current() else None
        if run is None or run.id != self.verdict().get("run_id"):
            return False
        with suppress(WildlifeError, OSError):
            return Chain(self.evaluation.grading(run)).holds("confusion_matrices")
        return False

    def scored_run(self) -> Run | None:
        """Returns the run of today's tasks, weights and settings, if the verdict is all that it lacks."""
        with suppress(WildlifeError, OSError):
            run = self.evaluation.latest_run()
            return run if run and table_path(run.folder, "confusion_matrices").exists() else None
        return None

    def can_be_judged_again(self) -> bool:
        """Tells whether the verdict alone can be made anew: the run is scored, and the baseline is fit to judge it."""
        with suppress(WildlifeError, OSError):
            run = self.scored_run()
            return run is not None and self._has_a_baseline_for(run)
        return False

    def _has_a_baseline_for(self, run: Run) -> bool:
        gate = self.evaluation.suite.gate
        if path := self._baseline_path(self.model_id):
            return could_judge(saved_baseline(path), self.evaluation.grading(run))
        if gate is None or gate.baseline == self.model_id:
            return True
        baseline = self._sibling(gate.baseline)
        return baseline.is_current() and baseline.verdict().get("verdict") != "incomplete"

    def task_manifest(self) -> list[Row]:
        tasks = _task_rows(self.evaluation.tasks)
        if write_table(self.folder.parent, "task_manifest", tasks):
            table_path(self.folder.parent, "cached_media").unlink(missing_ok=True)
        return tasks

    def cached_media(self) -> list[Row] | None:
        if (files := self.evaluation.verify_media(again=True)) is not None:
            write_table(self.folder.parent, "cached_media", files)
        return files

    def within(self, fresh_round: Round, options: RunOptions) -> RunOptions:
        """Returns this model's options. Those of a run that the round has paid for go on with it."""
        with suppress(WildlifeError, OSError):  # the steps report a broken config
            if options.fresh and isinstance(self.evaluation.config, HostedConfig):
                run, endpoint = self.evaluation.latest_run(), self.evaluation.model.settings.get("endpoint")
                if run and fresh_round.has_paid_for(run, endpoint):
                    log.info("%s keeps the fresh run that this command began earlier.", self.key)
                    return replace(options, fresh=False, retry_failed=True)
        return options

    def evaluate(self, options: RunOptions) -> Verdict:
        """Does all that the assets do, as one attempt and without Dagster."""
        with self.attempt():
            self.task_manifest()
            self.cached_media()
            return self.run(options)

    def run(self, options: RunOptions) -> Verdict:
        """Does every step after `task_manifest` and `cached_media`, without Dagster."""
        self.evaluation.run(self._before_asking(options))
        return self.regression_verdicts()

    def predictions(
        self, options: RunOptions, on_withdrawal: Callable[[], None] = lambda: None
    ) -> tuple[Progress, Run]:
        return self.evaluation.predictions(self._before_asking(options, on_withdrawal))

    def _before_asking(self, options: RunOptions, on_withdrawal: Callable[[], None] = lambda: None) -> RunOptions:
        """Returns the options to ask with. If they would add to the answers, the verdict is withdrawn first."""
        options, evaluation = self._worth_asking(options), self.evaluation
        if not self.is_pending:
            run = evaluation.run_to_resume(options.fresh)
            is_judged = run is not None and run.id == self.verdict().get("run_id")
            if not (run and is_judged) or (options.retry_failed and self._has_failed_calls(run)):
                self.withdraw_verdict()
                on_withdrawal()
        return options

    def _has_failed_calls(self, run: Run) -> bool:
        return bool(left_to_ask(self.evaluation.tasks, run.replies(self.evaluation.tasks), retry_failed=True))

    def resolutions(self) -> None:
        with self._run_with("predictions") as run:
            remade = self.evaluation.update(run, "resolutions", online=True)
        if remade:  # as when an extractor's failed calls were asked again
            self.withdraw_verdict()

    def scores(self) -> None:
        with self._run_with("resolutions") as run:
            self.evaluation.update(run, "scores")

    def confusion_matrices(self) -> None:
        with self._run_with("scores") as run:
            self.evaluation.update(run, "confusion_matrices")

    def regression_verdicts(self) -> Verdict:
        """Judges the stored scores, once each link from today's inputs to them is up to date."""
        # Taken before anything is read, so that an edit made meanwhile leaves the verdict out of date.
        files = self._files_version()
        self.evaluation.verify_media()
        with self._run_with("confusion_matrices") as run:
            self.evaluation.update(run, "confusion_matrices")
            results = self.evaluation.results(run)
        inputs = SuiteInputs(self.workspace, self.suite_id).with_acceptances(files, results.sheet.identity)
        baseline_run = self._baseline_run()
        verdict = self.verdict_on(results)
        if self._baseline_run() != baseline_run and self._files_version() != files:
            # The baseline has just been run, which showed more of its inputs, such as what a function imports.
            anew = self._sibling(self.model_id)
            verdict, self.judged = anew.regression_verdicts(), anew.judged
            return verdict
        self.store(verdict, results, inputs)
        for candidate in self._candidates():
            candidate.withdraw_for_new_baseline(unless_digest=results.sheet.digest)
        return verdict

    def _files_version(self) -> str:
        return SuiteInputs(self.workspace, self.suite_id).files_version(self.model_id)

    def _baseline_run(self) -> str | None:
        gate = self.evaluation.suite.gate
        return current_run(self.folder.parent / gate.baseline_model) if gate and gate.baseline_model else None

    def verdict_on(self, results: Results) -> Verdict:
        """Judges today's results by the suite's gate, and stores nothing."""
        return verdict_on(results, self._gate(results.sheet), self._occasion())

    def results(self) -> Results:
        """Returns the results of today's run, such as for use as a baseline. It asks and pays for nothing."""
        with self._run_with("resolutions") as run:
            returned = current_run(self.folder) != run.id  # as when earlier weights are put back
            remade = self.evaluation.update(run, "confusion_matrices")
            results = self.evaluation.results(run)
        for stage in STAGES if returned else ():
            self.listener(self, stage)
        if (remade or returned or has_finding(self.verdict(), OUTDATED)) and not self.is_pending:
            self.regression_verdicts()
        return results

    @contextmanager
    def resolved(self) -> Iterator[Grading]:
        """Yields the grading of today's run, with its resolutions up to date. It asks and pays for nothing."""
        with self._run_with("resolutions") as run:
            self.evaluation.update(run, "resolutions")
            yield self.evaluation.grading(run)

    def promote(self) -> Path | None:
        """Saves the run as the baseline and returns where. It returns None if the baseline is a model id."""
        suite = self.evaluation.suite
        if suite.gate is None:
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
        # An earlier attempt may have been killed after it saved the file and before it judged this run again.
        if path and (self._save(path) or self.verdict().get("awaits_baseline")):
            with suppress(WildlifeError):  # if it cannot be judged now, its verdict stays withdrawn
                self.regression_verdicts()
        return path

    def _save(self, path: Path) -> bool:
        """Saves the baseline. The verdicts against the old one are withdrawn first, so that a kill leaves none."""

        def withdraw() -> None:
            for model in self.evaluation.suite.model_ids:
                if self._baseline_path(model) == path:
                    self._sibling(model).withdraw_for_new_baseline()

        results = self.results()
        gate = self._gate(results.sheet)
        changed = gate is not None and save_as_baseline(results, gate, path, before_change=withdraw)
        if changed:
            withdraw()  # another process may have judged against the old file meanwhile
        return changed

    def accept(self, reason: str) -> Path:
        """Accepts the falls of the stored verdict, judges the run again, and returns the file to commit."""
        stored = self.verdict()
        if stored.get("verdict") != "regressed" or not self.is_current():
            state = "out of date" if stored.get("verdict") == "regressed" else stored.get("verdict", "missing")
            raise WildlifeError(
                f"The verdict on {self.key} is {state}. Only falls that you have seen can be accepted: {self.command}."
            )
        results = self.results()
        gate = self._gate(results.sheet)
        if not (gate and gate.accepted and accept_falls(results, gate, reason)):
            raise WildlifeError(f"No fall blocks {self.key}, and a floor cannot be accepted. {stored['reason']}")
        with self.attempt():
            self.regression_verdicts()
        return gate.accepted

    def _sibling(self, model_id: str) -> Partition:
        other = Partition(self.workspace, f"{self.suite_id}/{model_id}", self.listener)
        other.s3_client = self.s3_client
        return other

    def _candidates(self) -> list[Partition]:
        """Lists the models that are held to this one, which is none unless it is the suite's baseline."""
        suite = self.evaluation.suite
        is_baseline = suite.gate and suite.gate.baseline_model == self.model_id
        return [self._sibling(model) for model in suite.model_ids if is_baseline and model != self.model_id]

    @contextmanager
    def _run_with(self, upstream: str) -> Iterator[Run]:
        """Yields today's run, locked. Dagster does not notice a missing upstream partition, so this checks for it."""
        run = self.evaluation.latest_run()
        if run is None:
            raise WildlifeError(
                f"{self.key} has no run with its present tasks and settings. "
                f"Materialize its predictions, or use {self.command}.",
                self.way_out(),
            )
        with run.locked():
            if not table_path(run.folder, upstream).exists():
                run.replies(self.evaluation.tasks).require_whole(self.evaluation.tasks)
                raise WildlifeError(
                    f"{self.key} has no up-to-date {upstream}. Materialize that first, or use {self.command}.",
                    self.way_out(),
                )
            yield run

    def _announce(self, run: Run, stages: list[str]) -> None:
        self._make_current(run)
        for stage in stages:
            self.listener(self, stage)

    def _make_current(self, run: Run) -> None:
        """Makes this run the current one. If it is the baseline, the other models' verdicts are withdrawn."""
        with locked(self.folder / ".current.lock"):
            for candidate in self._candidates() if current_run(self.folder) not in (None, run.id) else []:
                candidate.withdraw_for_new_baseline()
            set_current_run(self.folder, run.id)

    def _worth_asking(self, options: RunOptions) -> RunOptions:
        """Drops `fresh` if the baseline could not judge a fresh run, or a schedule would pay in vain at every tick."""
        with suppress(WildlifeError):
            path = self._baseline_path(self.model_id) if options.fresh else None
            if path and not could_judge(saved_baseline(path), self.evaluation.grading(Run(self.folder / "none"))):
                log.warning(
                    "The baseline %s is of other tasks, so the last run is kept and no fresh one is begun.", path
                )
                return replace(options, fresh=False)
        return options

    def _occasion(self) -> Occasion:
        dataset = _last_part(self.evaluation.suite.dataset.path or self.suite_id)
        page = self.report_path.with_name(f"verdict-{self.model_id}.html")
        shown = page.relative_to(self.workspace.root) if page.is_relative_to(self.workspace.root) else page
        return Occasion(dataset, self.key, page=str(shown), baseline_file=str(self._baseline_path(self.model_id) or ""))

    def _baseline_path(self, model_id: str) -> Path | None:
        gate = self.evaluation.suite.gate
        file = gate and gate.baseline_file(model_id)
        return self.workspace.path(file) if file else None

    def _gate(self, own: AnswerSheet) -> GateSetup | None:
        config = self.evaluation.suite.gate
        if config is None:
            return None
        accepted = accepted_path(self.workspace, self.suite_id, self.evaluation.tasks)
        answers = answer_paths(self.evaluation.suite, self.workspace)
        setup = partial(GateSetup, config, mend_run=self.way_out("retry"), accepted=accepted, verifications=answers)
        if path := self._baseline_path(self.model_id):
            may_be_written = path.resolve().is_relative_to(self.workspace.root)
            mend = WayOut("promote" if may_be_written else "move_baseline", self.key)
            return setup(str(path), partial(saved_baseline, path), mend)
        other = self._sibling(config.baseline)
        mend = replace(self.way_out("retry_baseline"), key=other.key)
        if config.baseline == self.model_id:
            return setup(config.baseline, lambda: own, mend)
        return setup(config.baseline, partial(other._as_baseline, self.evaluation.tasks), mend)

    def _as_baseline(self, tasks: TaskSet) -> AnswerSheet:
        """Returns this model's answers for a candidate. A local model is run now if need be; a paid one never is."""
        evaluation = self.evaluation
        evaluation.tasks = tasks
        if not evaluation.model.paid:
            with locked(self.folder / ".baseline.lock", f"the baseline {self.key}"):
                run = evaluation.latest_run()
                if run is None or not table_path(run.folder, "run_summaries").exists() or not evaluation.is_whole(run):
                    log.info("Running the baseline %s first.", self.key)
                    with self.attempt():
                        self.run(RunOptions())
        if evaluation.latest_run() is None:  # the gate adds the way out
            raise WildlifeError(f"{self.key} has no run with its present tasks and settings.")
        return self.results().sheet


def _last_part(place: str) -> str:
    return os.path.basename(place.rstrip("/"))


def _task_rows(tasks: TaskSet) -> list[Row]:
    return [
        {
            "tasks_hash": tasks.tasks_hash,
            "task_id": task.task_id,
            "task": tasks.kind,
            "media": [media.name for media in task.media],
            "media_sha256": [media.sha256 for media in task.media],
            "truth": task.truth,
            "common_name": tasks.common_name(task.truth),
            "options": task.options,
            "system_prompt": task.system_prompt,
            "prompt": task.prompt,
            "clue_type": task.clue_type,
            "location_basis": task.location_basis,
            "truth_id": task.lineage and str(task.lineage.taxon_id),
            "modality": tasks.modality,
            "repeat_of": task.repeat_of or None,
            "credits": [media.credit for media in task.media],
            "places": [_last_part(media.place) for media in task.media],
        }
        for task in tasks.tasks
    ]
