"""The gate on its own. It needs no Dagster and no warehouse, and runs on Python 3.9."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Union

from wildlife_assets.commands.verify.start import verify_in_browser
from wildlife_assets.config.defaults import ACCEPTED_FILE, DEFAULT_THRESHOLD
from wildlife_assets.config.gate import Policy
from wildlife_assets.config.loading import validate
from wildlife_assets.config.model import ModelConfig, ScoringConfig
from wildlife_assets.config.suite import FIELD, DatasetConfig, SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import NamesNoSpecies, NeedsDetection, WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log
from wildlife_assets.core.untracked import make_untracked
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate.findings import EXIT_CODES
from wildlife_assets.gate.matchup import Results
from wildlife_assets.media import s3
from wildlife_assets.models.from_file import is_model, model_config
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.baseline_file import saved_baseline
from wildlife_assets.stages.catalog import detects, load_tasks
from wildlife_assets.stages.evaluation import Evaluation
from wildlife_assets.stages.gating import GateSetup, accept_falls, save_as_baseline, verdict_on
from wildlife_assets.stages.predict import RunOptions
from wildlife_assets.stages.wording import as_asked_before
from wildlife_assets.suites.field import answer_paths
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.verdicts.occasion import Occasion
from wildlife_assets.verdicts.report import EvaluationReport, SpeciesMetrics, report_of
from wildlife_assets.verdicts.verdict import Verdict

__all__ = ["EvaluationReport", "ModelEvaluator", "SpeciesMetrics"]

Place = Union[str, "os.PathLike[str]"]
_FROM_PYTHON = Occasion()


@dataclass(frozen=True)
class Evaluated:
    """All that the command needs of one evaluation, to print it and to draw its page."""

    report: EvaluationReport
    verdict: Verdict
    results: Results
    workspace: Workspace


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
        min_samples: int | None = None,
        min_accuracy: float | None = None,
        synonyms: Place | None = None,
        taxonomy: Place | None = None,
        task: str | None = None,
        min_confidence: float | Place | None = None,
        species_list: Place | None = None,
        absent_is_silent: bool = False,
        per: str | None = None,
        slices: Sequence[str] = (),
        accepted: Place | None = None,
        max_cost: float | None = None,
        offline: bool = False,
        verifications: Place | Sequence[Place] | None = None,
    ) -> None:
        if task not in (None, "naming") and not detects(str(task)):
            raise WildlifeError(f"There is no task {task}. Give naming, detection or animals.")
        if task == "naming" and (min_confidence is not None or species_list):
            raise WildlifeError("A cut-off and a species list are for detection. Leave them out, or change the task.")
        if per not in (None, "photo", "sequence"):
            raise WildlifeError(f"Photos cannot be judged per {per}. Give photo or sequence.")
        self._per, self._answers = per, list(map(_absolute, _several(verifications)))
        if self._answers and task not in (None, "detection"):
            raise WildlifeError("A field set is judged by detection. Leave the task out.")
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
        self._hosted: Row = {"max_cost": RunOptions(max_cost).checked().max_cost, "offline": offline}
        self._policy()

    def evaluate(self, model_path: Place, dataset_path: Place, *, fresh: bool = False) -> EvaluationReport:
        """Judges a model on a golden set. If either cannot be used, it raises an error that lists the bad rows."""
        with self._evaluating(model_path, dataset_path, fresh=fresh) as evaluated:
            return evaluated.report

    def _policy(self) -> Policy:
        given = {key: value for key, value in self._rules.items() if value is not None}
        return validate(Policy, {"threshold": self.threshold, **given}, "The gate")

    @contextmanager
    def _evaluating(
        self,
        model: Place,
        dataset: Place,
        save_to: Path | None = None,
        *,
        fresh: bool = False,
        reason: str | None = None,
        asked: Occasion = _FROM_PYTHON,
        verify: bool = False,
        fit_to: Place | None = None,
    ) -> Iterator[Evaluated]:
        """Evaluates for the command, which can also ask a person, accept falls, save a baseline and fit cut-offs."""
        policy = self._policy()
        with _workspace() as workspace:
            place = GoldenLocation(_absolute(dataset), workspace)
            baseline = _absolute(self.baseline) if self.baseline else place.beside("baseline.json")
            accepted = _absolute(self._accepted) if self._accepted else place.beside(ACCEPTED_FILE)
            config = _deployed(model_config(model, workspace), self._deployment)
            golden, results = self._run(workspace, place, config, baseline, fresh=fresh)
            setup = golden.gate(baseline, policy, self._deployment, accepted)
            occasion = replace(asked, dataset=str(dataset), baseline_file=_local_file(baseline))
            if verify:
                verify_in_browser(
                    results, partial(verdict_on, results, setup, occasion), setup.verifications, workspace
                )
            if reason is not None:
                _accept(results, setup, reason, accepted)
            if fit_to:
                _fit(results, fit_to)
            only_saves = (save_to or _fits_alone(fit_to, baseline)) and not self.baseline and reason is None
            verdict = verdict_on(results, None if only_saves else setup, occasion)
            if save_to:
                self._save(results, verdict, setup, save_to, is_accepting=reason is not None)
            yield Evaluated(report_of(verdict, results, policy.threshold), verdict, results, workspace)

    def _run(
        self, workspace: Workspace, place: GoldenLocation, config: ModelConfig, baseline: str, *, fresh: bool
    ) -> tuple[_Golden, Results]:
        """Reads the set for the task that fits, and runs the model on it."""
        saved = _saved_or_none(baseline, place)
        per = self._per or (saved.per if saved else None)
        if not (per or isinstance(config, ScoringConfig)):  # a chat model is shown one photo at a time
            per = "photo"
        task = FIELD if self._answers else self._task or _task_asked_for(config, saved, per)
        golden = self._golden(workspace, place, task, per)
        try:
            return golden, golden.run(config, fresh)
        except NamesNoSpecies:
            # Against a baseline that names species, it would be a pass for losing them all.
            if self._task or (is_model(baseline) and golden.names_species(baseline, self._deployment)):
                raise
        golden = self._golden(workspace, place, "animals", per)
        return golden, golden.run(config, fresh)

    def _golden(self, workspace: Workspace, place: GoldenLocation, task: str | None, per: str | None) -> _Golden:
        names = {key: _absolute(given) for key, given in self._names.items() if given}
        keys = {"slices": self._slices, "per": per}
        return _Golden(workspace, place, names, task, keys, self._answers).with_keys(self._hosted)

    def _save(self, results: Results, verdict: Verdict, setup: GateSetup, path: Path, *, is_accepting: bool) -> None:
        # Saved over a baseline, a run that did not pass would pass on the next try.
        if path.exists() and EXIT_CODES[verdict.outcome]:
            flags = [flag for flag, is_given in (("--baseline", self.baseline), ("--accept", is_accepting)) if is_given]
            mend = f" To replace it, leave out {' and '.join(flags)}." if flags else ""
            log.warning("%s is kept, since this run did not pass.%s", path, mend)
            return
        save_as_baseline(results, setup, path, verdict.against)
        log.info("Saved the baseline to %s.", path)


def _accept(results: Results, setup: GateSetup, reason: str, place: str) -> None:
    if s3.is_uri(place):
        raise WildlifeError("Falls are accepted in a local file. Name one with --accepted, then upload it.")
    if accept_falls(results, setup, reason):
        log.info("Recorded the falls in %s. Commit that file.", place)
    else:
        log.info("No fall was found, so none is accepted.")


def _several(given: Place | Sequence[Place] | None) -> list[Place]:
    return [given] if isinstance(given, (str, os.PathLike)) else list(given or ())


def _fits_alone(fit_to: Place | None, baseline: str) -> bool:
    """Tells whether cut-offs are fitted on a set that has no baseline. One that has is still gated."""
    return bool(fit_to) and not (s3.is_uri(baseline) or os.path.exists(baseline))


def _fit(results: Results, path: Place) -> None:
    from wildlife_assets.commands.thresholds import fit_and_write  # a plain gate need not load the suites' commands

    if s3.is_uri(path):
        raise WildlifeError("--fit-cut-offs takes a local file. Write one, then copy it with `aws s3 cp`.")
    log.info("%s", fit_and_write(results.grading, Path(path).expanduser(), {}))


def _absolute(place: Place) -> str:
    return str(place) if s3.is_uri(place) else str(Path(place).expanduser().absolute())


def _local_file(baseline: str) -> str:
    """Returns a saved baseline's path as a command would give it. It is empty for a model, and for a file on S3."""
    if is_model(baseline) or s3.is_uri(baseline):
        return ""
    return baseline.removeprefix(os.getcwd() + os.sep)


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


def _saved_or_none(baseline: str, place: GoldenLocation) -> AnswerSheet | None:
    with suppress(WildlifeError):
        return None if is_model(baseline) else saved_baseline(place.local(baseline))
    return None


def _task_asked_for(config: ModelConfig, saved: AnswerSheet | None, per: str | None) -> str | None:
    """Returns the task of a baseline that was saved at a cut-off, or `detection` for a cut-off, a list or sequences."""
    if saved and saved.task != FIELD and detects(saved.task or ""):
        return saved.task
    if per == "sequence":
        return "detection"
    return "detection" if any(getattr(config, key, None) for key in ("min_confidence", "species_list")) else None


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
    """A golden set or a field set, read once for the model and its baseline."""

    def __init__(
        self,
        workspace: Workspace,
        place: GoldenLocation,
        names: Mapping[str, str],
        task: str | None,
        keys: Row,
        answers: list[str],
    ) -> None:
        """Reads the set. With no `task`, it is read for naming if that can express it."""
        self._workspace, self._place, self._names = workspace, place, names
        kind = {"kind": FIELD, "verifications": answers} if answers else {"kind": "golden"}
        dataset = DatasetConfig.model_validate({**kind, "path": place.given, **names})
        suite = partial(SuiteConfig, id="golden", dataset=dataset, **keys)
        try:
            self._read(suite(task=task or "naming"))
            if task or keys["per"] or not self._tasks.has_sequence_labels:
                return
        except NeedsDetection:
            if task:
                raise
        self._read(suite(task="detection"))

    def _read(self, suite: SuiteConfig) -> None:
        self._suite, self._tasks = suite, load_tasks(suite, self._workspace)

    def with_keys(self, keys: Row) -> _Golden:
        """Sets keys of the suite that do not bear on its tasks."""
        self._suite = self._suite.model_copy(update=keys)
        return self

    def run(self, config: ModelConfig, fresh: bool = False) -> Results:
        workspace = self._workspace
        evaluation = Evaluation(workspace, self._suite, config, workspace.data / "evaluations" / config.id)
        evaluation.tasks = as_asked_before(self._tasks, workspace)
        if evaluation.model.paid and workspace.scratch:
            raise WildlifeError(
                f"Paid replies cannot be kept in {workspace.root}. Set WILDLIFE_HOME to a writable folder."
            )
        run = evaluation.run_without_verdict(RunOptions(fresh=fresh))
        with run.locked():
            evaluation.update(run, "scores")  # another process may have changed the run meanwhile
            return evaluation.results(run)

    def _run_baseline(self, baseline: str, deployment: Mapping[str, str]) -> AnswerSheet:
        is_bare = not baseline.lower().endswith((".yaml", ".yml"))
        return self.run(_deployed(model_config(baseline, self._workspace), deployment if is_bare else {})).sheet

    def names_species(self, baseline: str, deployment: Mapping[str, str]) -> bool:
        with suppress(NamesNoSpecies):
            return bool(self._run_baseline(baseline, deployment))
        return False

    def gate(self, baseline: str, policy: Policy, deployment: Mapping[str, str], accepted: str) -> GateSetup:
        answers, retry = answer_paths(self._suite, self._workspace), WayOut("retry")
        setup = partial(
            GateSetup, policy, baseline, mend_run=retry, accepted=self._if_there(accepted), verifications=answers
        )
        if is_model(baseline):
            return setup(cache(partial(self._run_baseline, baseline, deployment)), WayOut("replace_baseline"))
        return setup(partial(self._saved, baseline), self._how_to_save(baseline, deployment))

    def _how_to_save(self, baseline: str, deployment: Mapping[str, str]) -> WayOut:
        options = {**self._names, **deployment}
        if self._suite.task == FIELD:
            options["verifications"] = self._suite.dataset.verifications[0]
        elif self._suite.task != "naming":
            options["task"] = self._suite.task
        if self._tasks.per_sequence:
            options["per"] = "sequence"
        command = ["orpheus-model-eval", "--model", "TRUSTED_MODEL", "--dataset", str(self._suite.dataset.path)]
        if options.pop("absent_is_silent", None):
            command.append("--absent-is-silent")
        if self._suite.offline:
            command.append("--offline")
        for name, given in options.items():
            command += [f"--{name.replace('_', '-')}", given]
        if s3.is_uri(baseline):
            return WayOut("save_baseline", command=(*command, "--save-baseline", "baseline.json"), upload_to=baseline)
        return WayOut("save_baseline", command=(*command, "--save-baseline", baseline))

    def _if_there(self, place: str) -> Path | None:
        """Returns a file's local path. It is None for one that S3 lacks, which a private bucket reports as denied."""
        with suppress(s3.Absent, s3.Denied):
            return self._place.local(place)
        return None

    def _saved(self, baseline: str) -> AnswerSheet:
        try:
            return saved_baseline(self._place.local(baseline))
        except s3.Absent:
            raise WildlifeError(f"There is no baseline at {baseline}.") from None
