"""This module is the gate on its own. It needs no Dagster and no warehouse, and runs on Python 3.9."""

from __future__ import annotations

import os
import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Union

from wildlife_assets.config.defaults import ACCEPTED_FILE, DEFAULT_THRESHOLD
from wildlife_assets.config.gate import Policy
from wildlife_assets.config.loading import validate
from wildlife_assets.config.model import ModelConfig, ScoringConfig
from wildlife_assets.config.suite import DatasetConfig, SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import NeedsDetection, WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log
from wildlife_assets.core.untracked import make_untracked
from wildlife_assets.gate.judge import EXIT_CODES, Gate, Results, judge
from wildlife_assets.media import s3
from wildlife_assets.models.from_file import is_model, model_config
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.baseline_file import saved_baseline
from wildlife_assets.runs.tables import write_table
from wildlife_assets.stages.catalog import load_tasks
from wildlife_assets.stages.chain import Chain
from wildlife_assets.stages.decisions import accept_falls, save_as_baseline
from wildlife_assets.stages.evaluation import Evaluation
from wildlife_assets.stages.predict import RunOptions
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.verdicts.report import EvaluationReport, SpeciesMetrics, report_of

__all__ = ["EvaluationReport", "ModelEvaluator", "SpeciesMetrics"]

Place = Union[str, "os.PathLike[str]"]

_MEND_RUN = "Run the same command again: it repeats the failed calls."


class ModelEvaluator:
    """Judges a model on a golden dataset against a baseline. docs/gate.md describes the options.

    `baseline` is a weights file, results, a model YAML or a saved baseline.
    By default it is baseline.json beside the manifest.
    """

    def __init__(
        self,
        threshold: float = DEFAULT_THRESHOLD,
        baseline: Place | None = None,
        *,
        thresholds: Mapping[str, float] | None = None,
        relative: bool = False,
        require_significance: bool = False,
        min_samples: int = 1,
        min_accuracy: float | None = None,
        synonyms: Place | None = None,
        taxonomy: Place | None = None,
        task: str | None = None,
        min_confidence: float | Place | None = None,
        species_list: Place | None = None,
        absent_is_silent: bool = False,
        slices: Sequence[str] = (),
        accepted: Place | None = None,
    ) -> None:
        if task not in (None, "naming", "detection"):
            raise WildlifeError(f"There is no task {task}. Give naming or detection.")
        if task == "naming" and (min_confidence is not None or species_list):
            raise WildlifeError("A cut-off and a species list are for detection. Leave them out, or change the task.")
        given = {"min_confidence": min_confidence, "species_list": species_list}
        self._task, self._deployment = task, {key: str(value) for key, value in given.items() if value is not None}
        if absent_is_silent:
            self._deployment["absent_is_silent"] = "true"
        self.threshold, self.baseline = threshold, baseline
        self._rules: Row = {
            "thresholds": dict(thresholds or {}),
            "relative": relative,
            "require_significance": require_significance,
            "min_samples": min_samples,
            "min_accuracy": min_accuracy,
        }
        self._names = {"synonyms": synonyms, "taxonomy": taxonomy}
        self._slices, self._accepted = [slices] if isinstance(slices, str) else list(slices), accepted
        self._policy()

    def evaluate(self, model_path: Place, dataset_path: Place, *, fresh: bool = False) -> EvaluationReport:
        """Judges a model on a golden set. If either cannot be used, it raises an error that lists the bad rows."""
        return self._evaluate(model_path, dataset_path, fresh=fresh)[0]

    def _policy(self) -> Policy:
        return validate(Policy, {"threshold": self.threshold, **self._rules}, "The gate")

    def _evaluate(
        self,
        model: Place,
        dataset: Place,
        save_to: Path | None = None,
        *,
        with_media: bool = False,
        fresh: bool = False,
        reason: str | None = None,
    ) -> tuple[EvaluationReport, Mapping[str, str]]:
        """Evaluates for the command, which can also show what broke, accept it for a `reason`, and save a baseline."""
        policy = self._policy()
        with _workspace() as workspace:
            place = GoldenLocation(_absolute(dataset), workspace)
            names = {key: _absolute(given) for key, given in self._names.items() if given}
            baseline = _absolute(self.baseline) if self.baseline else place.beside("baseline.json")
            config = _deployed(model_config(model, workspace), self._deployment)
            golden = _Golden(
                workspace, place, names, self._task or _task_asked_for(config, baseline, place), self._slices
            )
            results = golden.run(config, fresh)
            accepted = _absolute(self._accepted) if self._accepted else place.beside(ACCEPTED_FILE)
            gate = replace(golden.gate(baseline, policy, self._deployment), accepted=golden.if_there(accepted))
            if reason is not None and s3.is_uri(accepted):
                raise WildlifeError("Falls are accepted in a local file. Name one with --accepted, then upload it.")
            if reason is not None:
                done = accept_falls(results, gate, reason)
                log.info(
                    "%s",
                    f"Recorded the falls in {accepted}. Commit that file."
                    if done
                    else "No fall was found, so none is accepted.",
                )
            verdict = judge(results, None if save_to and not self.baseline and reason is None else gate)
            # Saved over a baseline, a run that did not pass would pass on the next try.
            if save_to and save_to.exists() and EXIT_CODES[verdict.outcome]:
                judging = " and ".join(["--baseline"] * bool(self.baseline) + ["--accept"] * (reason is not None))
                mend = f" To replace it, leave out {judging}." if judging else ""
                log.warning("%s is kept, since this run did not pass.%s", save_to, mend)
            elif save_to:
                save_as_baseline(results, gate, save_to)
                log.info("Saved the baseline to %s.", save_to)
            report = report_of(verdict, results, policy.threshold)
            if not (with_media and verdict.comparison):
                return report, {}
            from wildlife_assets.reports.verdict_page import evidence_of

            return report, evidence_of(results, verdict, workspace)


def _absolute(place: Place) -> str:
    return str(place) if s3.is_uri(place) else str(Path(place).expanduser().absolute())


def _deployed(config: ModelConfig, deployment: Mapping[str, str]) -> ModelConfig:
    """Gives a model the cut-off, the list and the meaning of absence of the call, in place of its own."""
    given = {
        key: value for key, value in deployment.items() if key != "absent_is_silent" or config.adapter == "results"
    }
    if not given:
        return config
    if not isinstance(config, ScoringConfig):
        raise WildlifeError(f"{config.id} gives no scores, so it takes no cut-off or species list. Leave them out.")
    changed = validate(type(config), {**config.model_dump(exclude_unset=True), **given}, "The deployment")
    return changed.with_paths({key: _absolute(path) for key, path in changed.paths.items() if key in given})


def _task_asked_for(config: ModelConfig, baseline: str, place: GoldenLocation) -> str | None:
    """Returns `detection` if the model has a cut-off or a list, or if the baseline was saved for that task."""
    if any(getattr(config, key, None) for key in ("min_confidence", "species_list")):
        return "detection"
    with suppress(WildlifeError):
        if not is_model(baseline) and saved_baseline(place.local(baseline)).task == "detection":
            return "detection"
    return None


@contextmanager
def _workspace() -> Iterator[Workspace]:
    workspace = Workspace.open()
    try:
        workspace.data.mkdir(parents=True, exist_ok=True)
        writable = os.access(workspace.data, os.W_OK)
    except OSError:
        writable = False
    if writable:
        for folder in (workspace.cache, workspace.data / "evaluations"):
            make_untracked(folder)
        yield workspace
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield Workspace(workspace.root, Path(scratch))


class _Golden:
    """This is a golden set, read once for the model and its baseline."""

    def __init__(
        self, workspace: Workspace, place: GoldenLocation, names: Mapping[str, str], task: str | None, slices: list[str]
    ) -> None:
        """Reads the set. With no `task`, it is read for naming if that can express it."""
        self._workspace, self._place, self._names = workspace, place, names
        dataset = DatasetConfig.model_validate({"kind": "golden", "path": place.manifest or place.folder, **names})
        self._suite = SuiteConfig(id="golden", dataset=dataset, task=task or "naming", slices=slices)
        try:
            self._tasks = load_tasks(self._suite, workspace)
        except NeedsDetection:
            if task:
                raise
            self._suite = SuiteConfig(id="golden", dataset=dataset, task="detection", slices=slices)
            self._tasks = load_tasks(self._suite, workspace)

    def run(self, config: ModelConfig, fresh: bool = False) -> Results:
        workspace = self._workspace
        evaluation = Evaluation(workspace, self._suite, config, workspace.data / "evaluations" / config.id)
        evaluation.tasks = self._tasks
        if evaluation.model.paid and workspace.scratch:
            raise WildlifeError(
                f"Paid replies cannot be kept in {workspace.root}. Set WILDLIFE_HOME to a writable folder."
            )
        evaluation.verify_media(decode=False)
        run = evaluation.start_run(fresh)
        evaluation.predict(run, RunOptions(retry_failed=True))
        with run.locked():
            Chain(evaluation.grading(run)).update("scores", online=True)
            results = evaluation.results(run)
        write_table(run.folder, "regression_verdicts", [])  # marks a fresh run as ended
        return results

    def gate(self, baseline: str, policy: Policy, deployment: Mapping[str, str]) -> Gate:
        def run_baseline() -> AnswerSheet:
            is_bare = not baseline.lower().endswith((".yaml", ".yml"))
            return self.run(_deployed(model_config(baseline, self._workspace), deployment if is_bare else {})).sheet

        if is_model(baseline):
            mend = "Mend the baseline model, or give another with --baseline."
            return Gate(policy, cache(run_baseline), baseline, mend, _MEND_RUN)
        remote = s3.is_uri(baseline)
        command = ["orpheus-model-eval", "--model", "TRUSTED_MODEL", "--dataset", str(self._suite.dataset.path)]
        options = {**self._names, **deployment, **({"task": "detection"} if self._suite.task == "detection" else {})}
        command += ["--absent-is-silent"] if options.pop("absent_is_silent", None) else []
        command += [part for name, given in options.items() for part in (f"--{name.replace('_', '-')}", given)]
        command += ["--save-baseline", "baseline.json" if remote else baseline]
        upload = f", then `aws s3 cp baseline.json {shlex.quote(baseline)}`" if remote else ""
        mend = f"Save one with `{shlex.join(command)}`{upload}."
        return Gate(policy, partial(self._saved, baseline), baseline, mend, _MEND_RUN)

    def if_there(self, place: str) -> Path | None:
        """Returns a file's local path. It is None for one that S3 lacks, which a private bucket reports as denied."""
        with suppress(s3.Absent, s3.Denied):
            return self._place.local(place)
        return None

    def _saved(self, baseline: str) -> AnswerSheet:
        try:
            return saved_baseline(self._place.local(baseline))
        except s3.Absent:
            raise WildlifeError(f"There is no baseline at {baseline}.") from None
