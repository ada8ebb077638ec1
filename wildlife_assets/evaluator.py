"""This module is the gate on its own. It needs no Dagster and no warehouse, and runs on Python 3.9."""

from __future__ import annotations

import os
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Optional, Union

from wildlife_assets.config.defaults import DEFAULT_THRESHOLD
from wildlife_assets.config.gate import Policy
from wildlife_assets.config.loading import validate
from wildlife_assets.config.model import ClassifierConfig, ModelConfig
from wildlife_assets.config.suite import DatasetConfig, SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import NeedsDetection, WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log
from wildlife_assets.media import s3
from wildlife_assets.models.from_file import model_config
from wildlife_assets.runs.baseline import AnswerSheet, saved_baseline
from wildlife_assets.runs.tables import write_table
from wildlife_assets.stages.catalog import load_tasks
from wildlife_assets.stages.chain import Chain
from wildlife_assets.stages.compare import EXIT_CODES, Gate, Results, Verdict, judge
from wildlife_assets.stages.evaluation import Evaluation
from wildlife_assets.stages.predict import RunOptions
from wildlife_assets.stages.verdict_text import render
from wildlife_assets.suites.golden.location import GoldenLocation

Place = Union[str, "os.PathLike[str]"]

_MODEL_FILES = (".tflite", ".onnx", ".yaml", ".yml")
_MEND_RUN = "Run the same command again: it repeats the failed calls."


@dataclass
class SpeciesMetrics:
    """These are one species' figures in a run, beside the baseline's F1 where there is one."""

    precision: float
    recall: float
    f1: float
    sample_count: int
    baseline_f1: Optional[float] = None
    average_precision: Optional[float] = field(default=None, compare=False)
    auroc: Optional[float] = field(default=None, compare=False)
    p_value: Optional[float] = field(default=None, compare=False)
    """Where F1 fell: corrected across species."""
    confirmed: Optional[bool] = field(default=None, compare=False)


@dataclass
class _DetectionMetrics(SpeciesMetrics):
    """These are a species' further figures in detection."""

    false_alarms_per_hour: Optional[float] = field(default=None, compare=False)
    cause: Optional[str] = field(default=None, compare=False)
    """Where F1 fell past the threshold: `lost skill`, `scores shifted` or `not reported`."""
    restoring_cut_off: Optional[float] = field(default=None, compare=False)


@dataclass
class EvaluationReport:
    """A report is the verdict on one model, with its figures overall and for each species."""

    overall_accuracy: float
    per_species: dict[str, SpeciesMetrics]
    passed: bool
    """True only if the run was compared with a baseline and nothing blocks it."""
    threshold: float
    verdict: str = "incomplete"
    reason: str = ""
    regressed: list[str] = field(default_factory=list)
    improved: list[str] = field(default_factory=list)
    confusion: dict[str, dict[str, int]] = field(default_factory=dict)
    """Counts by true species, then by answer."""
    markdown: str = field(default="", repr=False)
    top3_accuracy: Optional[float] = None
    mean_average_precision: Optional[float] = None
    mean_auroc: Optional[float] = None
    false_alarm_rate: Optional[float] = None
    """How often an equally good model would trip this gate on this set."""
    too_few: list[str] = field(default_factory=list)
    unknown_species: dict[str, list[str]] = field(default_factory=dict)
    """Those that the model has no class for, each with likely matches."""
    task: Optional[str] = None
    overall_precision: Optional[float] = None
    false_alarms_per_hour: Optional[float] = None
    never_annotated: dict[str, int] = field(default_factory=dict)
    """In detection, the false alarms of each class that is no species of the set."""


class ModelEvaluator:
    """Judges a model on a golden dataset against a baseline. docs/gate.md describes the options.

    `baseline` is a weights file, a model YAML or a saved baseline; by default baseline.json beside the manifest.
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
    ) -> None:
        if task not in (None, "naming", "detection"):
            raise WildlifeError(f"There is no task {task}. Give naming or detection.")
        if task == "naming" and (min_confidence is not None or species_list):
            raise WildlifeError("A cut-off and a species list are for detection. Leave them out, or change the task.")
        given = {"min_confidence": min_confidence, "species_list": species_list}
        self._task, self._deployment = task, {key: str(value) for key, value in given.items() if value is not None}
        self.threshold, self.baseline = threshold, baseline
        self._rules: Row = {
            "thresholds": dict(thresholds or {}),
            "relative": relative,
            "require_significance": require_significance,
            "min_samples": min_samples,
            "min_accuracy": min_accuracy,
        }
        self._names = {"synonyms": synonyms, "taxonomy": taxonomy}
        self._policy()

    def evaluate(self, model_path: Place, dataset_path: Place, *, fresh: bool = False) -> EvaluationReport:
        """Judges a model on a golden set. If either cannot be used, it raises an error that lists every bad row."""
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
    ) -> tuple[EvaluationReport, str]:
        """Evaluates for the command, which can also show the media that broke, and save the run as a baseline."""
        policy = self._policy()
        with _workspace() as workspace:
            place = GoldenLocation(_absolute(dataset), workspace)
            names = {key: _absolute(given) for key, given in self._names.items() if given}
            baseline = _absolute(self.baseline) if self.baseline else place.beside("baseline.json")
            config = _deployed(model_config(model, workspace), self._deployment)
            golden = _Golden(workspace, place, names, self._task or _task_asked_for(config, baseline, place))
            results = golden.run(config, fresh)
            gate = golden.gate(baseline, policy, self._deployment)
            verdict = judge(results, None if save_to and not self.baseline else gate)
            # Saved over a baseline, a run that did not pass would pass on the next try.
            if save_to and save_to.exists() and EXIT_CODES[verdict.outcome]:
                log.warning("%s is kept, since this run did not pass. To replace it, leave out --baseline.", save_to)
            elif save_to:
                results.sheet.save(save_to, _MEND_RUN)
                log.info("Saved the baseline to %s.", save_to)
            report = _report(verdict, results, policy.threshold)
            if not (with_media and verdict.comparison):
                return report, ""
            from wildlife_assets.reports.verdict_page import evidence_of

            return report, evidence_of(results, verdict, workspace)


def _absolute(place: Place) -> str:
    return str(place) if s3.is_uri(place) else str(Path(place).expanduser().absolute())


def _deployed(config: ModelConfig, deployment: Mapping[str, str]) -> ModelConfig:
    """Gives a model the cut-off and the list of the call, in place of its own."""
    if not deployment:
        return config
    if not isinstance(config, ClassifierConfig):
        raise WildlifeError(f"{config.id} gives no scores, so it takes no cut-off or species list. Leave them out.")
    changed = validate(ClassifierConfig, {**config.model_dump(), **deployment}, "The deployment")
    return changed.model_copy(update={key: _absolute(path) for key, path in changed.files.items() if key in deployment})


def _task_asked_for(config: ModelConfig, baseline: str, place: GoldenLocation) -> str | None:
    """Returns `detection` if the model has a cut-off or a list, or if the baseline was saved for that task."""
    if any(getattr(config, key, None) for key in ("min_confidence", "species_list")):
        return "detection"
    with suppress(WildlifeError):
        if not baseline.lower().endswith(_MODEL_FILES) and saved_baseline(place.local(baseline)).task == "detection":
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
        yield workspace
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield Workspace(workspace.root, Path(scratch))


class _Golden:
    """This is a golden set, read once for the model and its baseline."""

    def __init__(self, workspace: Workspace, place: GoldenLocation, names: Mapping[str, str], task: str | None) -> None:
        """Reads the set. With no `task`, it is read for naming if that can express it."""
        self._workspace, self._place, self._names = workspace, place, names
        dataset = DatasetConfig.model_validate({"kind": "golden", "path": place.manifest or place.folder, **names})
        self._suite = SuiteConfig(id="golden", dataset=dataset, task=task or "naming")
        try:
            self._tasks = load_tasks(self._suite, workspace)
        except NeedsDetection:
            if task:
                raise
            self._suite = SuiteConfig(id="golden", dataset=dataset, task="detection")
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

        if baseline.lower().endswith(_MODEL_FILES):
            mend = "Mend the baseline model, or give another with --baseline."
            return Gate(policy, run_baseline, baseline, mend, _MEND_RUN)
        remote = s3.is_uri(baseline)
        command = ["orpheus-model-eval", "--model", "TRUSTED_MODEL", "--dataset", str(self._suite.dataset.path)]
        options = {**self._names, **deployment, **({"task": "detection"} if self._suite.task == "detection" else {})}
        command += [part for name, given in options.items() for part in (f"--{name.replace('_', '-')}", given)]
        command += ["--save-baseline", "baseline.json" if remote else baseline]
        upload = f", then `aws s3 cp baseline.json {shlex.quote(baseline)}`" if remote else ""
        mend = f"Save one with `{shlex.join(command)}`{upload}."
        return Gate(policy, partial(self._saved, baseline), baseline, mend, _MEND_RUN)

    def _saved(self, baseline: str) -> AnswerSheet:
        try:
            return saved_baseline(self._place.local(baseline))
        except s3.Absent:
            raise WildlifeError(f"There is no baseline at {baseline}.") from None


def _report(verdict: Verdict, results: Results, threshold: float) -> EvaluationReport:
    comparison, scores = verdict.comparison, results.scores
    changes = comparison.changes if comparison else []
    kind = _DetectionMetrics if results.grading.gates_precision else SpeciesMetrics
    shown = {each.name for each in fields(kind)}
    per_species = {row["species"]: kind(**{key: row[key] for key in shown & row.keys()}) for row in scores.species}
    for change in changes:
        metrics = per_species[change.species]
        metrics.baseline_f1 = float(change.baseline.f1)
        if change.delta < 0:
            metrics.p_value, metrics.confirmed = change.p_value, change.confirmed
        if isinstance(metrics, _DetectionMetrics) and (found := verdict.explanations.get(change.species)):
            metrics.cause, metrics.restoring_cut_off = found["cause"], found.get("restoring_cut_off")
    matrix: dict[str, dict[str, int]] = {}
    for cell in results.grading.confusion(scores.rows):
        matrix.setdefault(cell["actual"], {})[cell["predicted"]] = cell["count"]
    outside = results.grading.outside(scores.rows) if results.grading.gates_precision else {}
    return EvaluationReport(
        overall_accuracy=scores.summary["accuracy"],
        per_species=per_species,
        passed=verdict.outcome == "passed",
        threshold=threshold,
        verdict=verdict.outcome,
        reason=verdict.reason,
        regressed=[change.species for change in changes if change.status == "regressed"],
        improved=[change.species for change in changes if change.status == "improved"],
        confusion=matrix,
        markdown=render(results.sheet.model, verdict, results),
        **{name: scores.summary[name] for name in ("top3_accuracy", "mean_average_precision", "mean_auroc")},
        false_alarm_rate=comparison.false_alarm_rate if comparison and verdict.flips else None,
        too_few=[change.species for change in comparison.too_few] if comparison else [],
        task=results.tasks.kind,
        overall_precision=scores.summary.get("overall_precision"),
        false_alarms_per_hour=scores.summary.get("false_alarms_per_hour"),
        never_annotated={name: len(places) for name, places in outside.items()},
        unknown_species=results.grading.run.unknown_species(),
    )
