"""The gate on its own. It needs no Dagster and no warehouse, and runs on Python 3.9."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from wildlife_assets.commands.standalone import Options, Place, Standalone
from wildlife_assets.commands.verify.start import verify_in_browser
from wildlife_assets.config.defaults import DEFAULT_THRESHOLD
from wildlife_assets.config.gate import Policy
from wildlife_assets.config.loading import validate
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log
from wildlife_assets.core.untracked import make_untracked
from wildlife_assets.gate.findings import EXIT_CODES
from wildlife_assets.gate.matchup import Results
from wildlife_assets.media import s3
from wildlife_assets.stages.gating import GateSetup, accept_falls, save_as_baseline, verdict_on
from wildlife_assets.verdicts.occasion import Occasion
from wildlife_assets.verdicts.report import EvaluationReport, SpeciesMetrics, report_of
from wildlife_assets.verdicts.verdict import Verdict

__all__ = ["EvaluationReport", "ModelEvaluator", "SpeciesMetrics"]

_FROM_PYTHON = Occasion()


@dataclass(frozen=True)
class Evaluated:
    """All that the command needs of one evaluation, to print it and to draw its page."""

    report: EvaluationReport
    verdict: Verdict
    results: Results
    workspace: Workspace


class ModelEvaluator:
    """Judges a model on a golden set or a field set, against a baseline. docs/gate.md describes the options.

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
        baseline_min_confidence: float | Place | None = None,
        max_size_mb: float | None = None,
        max_slowdown: float | None = None,
    ) -> None:
        self.threshold, self.baseline = threshold, baseline
        self._rules = _given(
            thresholds=dict(thresholds or {}),
            relative=relative,
            require_significance=require_significance,
            min_samples=min_samples,
            min_accuracy=min_accuracy,
            max_size_mb=max_size_mb,
            max_slowdown=max_slowdown,
        )
        deployment = _given(
            min_confidence=min_confidence, species_list=species_list, absent_is_silent=absent_is_silent or None
        )
        self._options = Options(
            task=task,
            per=per,
            slices=_several(slices),
            names=_given(synonyms=synonyms or None, taxonomy=taxonomy or None),
            verifications=_several(verifications),
            deployment={key: str(value) for key, value in deployment.items()},
            baseline_min_confidence=None if baseline_min_confidence is None else str(baseline_min_confidence),
            accepted=accepted,
            max_cost=max_cost,
            offline=offline,
        )
        self._policy()

    def evaluate(self, model_path: Place, dataset_path: Place, *, fresh: bool = False) -> EvaluationReport:
        """Judges a model on a golden set. If either cannot be used, it raises an error that lists the bad rows."""
        with self._evaluating(model_path, dataset_path, fresh=fresh) as evaluated:
            return evaluated.report

    def _policy(self) -> Policy:
        return validate(Policy, {"threshold": self.threshold, **self._rules}, "The gate")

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
            alone = Standalone(workspace, dataset, self.baseline, self._options)
            results = alone.run_model(model, fresh=fresh)
            setup = alone.gate(policy)
            occasion = replace(asked, dataset=str(dataset), baseline_file=alone.baseline_file)
            if verify:
                judge = partial(verdict_on, results, setup, occasion)
                verify_in_browser(results, judge, setup.verifications, workspace)
            if reason is not None:
                _accept(results, setup, reason, alone.accepted)
            if fit_to:
                _fit(results, fit_to)
            is_gated = self.baseline or reason is not None or not _only_writes(alone.baseline, save_to, fit_to)
            verdict = verdict_on(results, setup if is_gated else None, occasion)
            if save_to:
                self._save(results, verdict, setup, save_to, is_accepting=reason is not None)
            yield Evaluated(report_of(verdict, results, policy.threshold), verdict, results, workspace)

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


def _only_writes(baseline: str, save_to: Path | None, fit_to: Place | None) -> bool:
    """Tells whether a call that names no baseline is only meant to save one, or to fit cut-offs without one."""
    return bool(save_to or (fit_to and not (s3.is_uri(baseline) or os.path.exists(baseline))))


def _given(**values: object) -> Row:
    return {key: value for key, value in values.items() if value is not None}


def _several(given: Place | Sequence[Place] | None) -> list[str]:
    return list(map(str, [given] if isinstance(given, (str, os.PathLike)) else given or ()))


def _fit(results: Results, path: Place) -> None:
    from wildlife_assets.commands.thresholds import fit_and_write  # a plain gate need not load the suites' commands

    if s3.is_uri(path):
        raise WildlifeError("--fit-cut-offs takes a local file. Write one, then copy it with `aws s3 cp`.")
    log.info("%s", fit_and_write(results.grading, Path(path).expanduser(), {}))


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
