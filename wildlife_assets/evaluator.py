"""The gate on its own: no Dagster, no warehouse, and it runs on Python 3.9."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.gate_config import DEFAULT_THRESHOLD
from wildlife_assets.core.model_config import ClassifierConfig, ModelConfig, load_model_config
from wildlife_assets.core.progress import log
from wildlife_assets.core.suite_config import DatasetConfig, SuiteConfig
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.reports.markdown import render
from wildlife_assets.stages.baseline import AnswerSheet
from wildlife_assets.stages.compare import Gate, judge, saved_baseline
from wildlife_assets.stages.predict import RunOptions
from wildlife_assets.stages.rows import confusion_matrices
from wildlife_assets.stages.score import Scores
from wildlife_assets.stages.trial import Trial
from wildlife_assets.stats.gate import EXIT_CODES, Verdict
from wildlife_assets.suites.golden import find_manifest

_MEND_RUN = "Run the same command again: it repeats the failed calls."


@dataclass
class SpeciesMetrics:
    precision: float
    recall: float
    f1: float
    sample_count: int
    baseline_f1: Optional[float] = None


@dataclass
class EvaluationReport:
    overall_accuracy: float
    per_species: dict[str, SpeciesMetrics]
    passed: bool
    """True only if the run was compared with a baseline and no species fell past the threshold."""
    threshold: float
    verdict: str = "incomplete"
    reason: str = ""
    regressed: list[str] = field(default_factory=list)
    improved: list[str] = field(default_factory=list)
    confusion: dict[str, dict[str, int]] = field(default_factory=dict)
    """Counts by true species, then by answer."""
    markdown: str = field(default="", repr=False)


class ModelEvaluator:
    """Judges a model on a golden dataset against a baseline.

    `baseline` is a weights file, a model YAML or a saved baseline; by default baseline.json beside the manifest.
    """

    def __init__(self, threshold: float = DEFAULT_THRESHOLD, baseline: str | os.PathLike[str] | None = None) -> None:
        if not 0 <= threshold <= 1:
            raise WildlifeError(f"The threshold must lie between 0 and 1, not {threshold}. Five points of F1 are 0.05.")
        self.threshold = threshold
        self.baseline = baseline

    def evaluate(self, model_path: str, dataset_path: str) -> EvaluationReport:
        """Raises an error that lists every bad row if the model or the dataset cannot be used."""
        return evaluate_and_save(self, Path(model_path), Path(dataset_path), None)


def evaluate_and_save(evaluator: ModelEvaluator, model: Path, dataset: Path, save_to: Path | None) -> EvaluationReport:
    """Internal, for the command. Saving a baseline needs none, unless the evaluator names one."""
    manifest = find_manifest(dataset.expanduser()).absolute()
    baseline = Path(evaluator.baseline).expanduser() if evaluator.baseline else manifest.with_name("baseline.json")
    with _workspace() as workspace:
        sheet, scores = _run(workspace, model, manifest)
        gate = _gate(workspace, baseline, manifest, evaluator.threshold)
        verdict = judge(scores.tasks, sheet, None if save_to and not evaluator.baseline else gate)
        # Saved over a baseline, a run that did not pass would pass on the next try.
        if save_to and save_to.exists() and EXIT_CODES[verdict.outcome]:
            log.warning("%s is kept, since this run did not pass. To replace it, leave out --baseline.", save_to)
        elif save_to:
            sheet.save(save_to, _MEND_RUN)
            log.info("Saved the baseline to %s.", save_to)
        return _report(sheet.model, verdict, scores, evaluator.threshold)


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


def _model_config(path: Path) -> ModelConfig:
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        return load_model_config(path)
    if suffix not in (".tflite", ".onnx"):
        raise WildlifeError(f"{path} is no model. Give a .tflite or .onnx file, or a model's .yaml.")
    name = re.sub(r"[^A-Za-z0-9._+-]+", "-", path.stem).lstrip("._+-") or "model"
    return ClassifierConfig(id=name, adapter="tflite" if suffix == ".tflite" else "onnx", path=str(path.absolute()))


def _run(workspace: Workspace, model: Path, manifest: Path) -> tuple[AnswerSheet, Scores]:
    config = _model_config(model.expanduser())
    suite = SuiteConfig(id="golden", dataset=DatasetConfig(kind="golden", path=str(manifest)))
    trial = Trial(workspace, suite, config, workspace.data / "evaluations" / config.id)
    if trial.model.paid and workspace.scratch:
        raise WildlifeError(f"Paid replies cannot be kept in {workspace.root}. Set WILDLIFE_HOME to a writable folder.")
    trial.prepare_media()
    run = trial.start_run()
    trial.require_whole(run, trial.predict(run, RunOptions(retry_failed=True)))
    with run.locked():
        scores = trial.score(run, online=True)
    return AnswerSheet.of(config.id, scores), scores


def _gate(workspace: Workspace, baseline: Path, manifest: Path, threshold: float) -> Gate:
    if baseline.suffix.lower() in (".tflite", ".onnx", ".yaml", ".yml"):
        mend = "Mend the baseline model, or give another with --baseline."
        return Gate(threshold, lambda: _run(workspace, baseline, manifest)[0], str(baseline), mend, _MEND_RUN)
    command = [
        "orpheus-model-eval",
        "--model",
        "TRUSTED_MODEL",
        "--dataset",
        str(manifest),
        "--save-baseline",
        str(baseline),
    ]
    return Gate(
        threshold, saved_baseline(baseline), str(baseline), f"Save one with `{shlex.join(command)}`.", _MEND_RUN
    )


def _report(model: str, verdict: Verdict, scores: Scores, threshold: float) -> EvaluationReport:
    changes = verdict.comparison.changes if verdict.comparison else []
    before = {change.species: float(change.baseline.f1) for change in changes}
    matrix: dict[str, dict[str, int]] = {}
    for cell in confusion_matrices(scores):
        matrix.setdefault(cell["actual"], {})[cell["predicted"]] = cell["count"]
    return EvaluationReport(
        overall_accuracy=scores.summary["accuracy"],
        per_species={
            name: SpeciesMetrics(float(c.precision), float(c.recall), float(c.f1), c.sample_count, before.get(name))
            for name, c in scores.per_class.items()
        },
        passed=verdict.outcome == "passed",
        threshold=threshold,
        verdict=verdict.outcome,
        reason=verdict.reason,
        regressed=[change.species for change in changes if change.status == "regressed"],
        improved=[change.species for change in changes if change.status == "improved"],
        confusion=matrix,
        markdown=render(model, verdict, (scores.tasks, scores.summary, scores.per_class)),
    )
