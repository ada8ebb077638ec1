"""Runs one model and its baseline on one dataset with no suite, for `ModelEvaluator` and `orpheus-model-eval`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Union

from wildlife_assets.config.defaults import ACCEPTED_FILE
from wildlife_assets.config.gate import Policy
from wildlife_assets.config.loading import validate
from wildlife_assets.config.model import ModelConfig, ScoringConfig
from wildlife_assets.config.suite import FIELD, DatasetConfig, SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import NamesNoSpecies, NeedsDetection, WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.gate.matchup import Results
from wildlife_assets.media import s3
from wildlife_assets.models.from_file import is_model, model_config
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.baseline_file import saved_baseline
from wildlife_assets.stages.catalog import detects, load_tasks
from wildlife_assets.stages.evaluation import Evaluation
from wildlife_assets.stages.gating import GateSetup
from wildlife_assets.stages.predict import RunOptions
from wildlife_assets.stages.wording import as_asked_before
from wildlife_assets.suites.field import answer_paths
from wildlife_assets.suites.golden.location import GoldenLocation

Place = Union[str, "os.PathLike[str]"]


@dataclass(frozen=True)
class Options:
    """The options that a suite and its models' YAML files would otherwise hold."""

    task: str | None = None
    per: str | None = None
    slices: Sequence[str] = ()
    names: Mapping[str, Place] = field(default_factory=dict)
    """The `synonyms` and the `taxonomy`, where they are given."""
    verifications: Sequence[Place] = ()
    deployment: Mapping[str, str] = field(default_factory=dict)
    """The keys that replace those of the model, and of a baseline that is a bare file."""
    baseline_min_confidence: str | None = None
    accepted: Place | None = None
    max_cost: float | None = None
    offline: bool = False

    def __post_init__(self) -> None:
        has_cut_off = self.baseline_min_confidence or self.deployment.keys() & {"min_confidence", "species_list"}
        if self.task not in (None, "naming") and not detects(str(self.task)):
            raise WildlifeError(f"There is no task {self.task}. Give naming, detection or animals.")
        if self.task == "naming" and has_cut_off:
            raise WildlifeError("A cut-off and a species list are for detection. Leave them out, or change the task.")
        if self.per not in (None, "photo", "sequence"):
            raise WildlifeError(f"Photos cannot be judged per {self.per}. Give photo or sequence.")
        if self.verifications and self.task not in (None, "detection"):
            raise WildlifeError("A field set is judged by detection. Leave the task out.")
        RunOptions(self.max_cost).checked()


class Standalone:
    """A golden set or a field set, read once for the model and its baseline."""

    def __init__(self, workspace: Workspace, dataset: Place, baseline: Place | None, options: Options) -> None:
        self._workspace, self._options = workspace, options
        self._place = place = GoldenLocation(absolute(dataset), workspace)
        self.baseline = absolute(baseline) if baseline else place.beside("baseline.json")
        self.accepted = absolute(options.accepted) if options.accepted else place.beside(ACCEPTED_FILE)
        self._names = {key: absolute(given) for key, given in options.names.items()}
        self._is_bare = is_model(self.baseline) and not self.baseline.lower().endswith((".yaml", ".yml"))
        if options.baseline_min_confidence and not self._is_bare:
            raise WildlifeError(
                "--baseline-min-confidence is for a baseline that is given as weights or results. A YAML file and a "
                "saved baseline have their own cut-off, so leave it out."
            )

    def run_model(self, model: Place, *, fresh: bool) -> Results:
        """Reads the set for the task that fits, and runs the model on it."""
        config = _deployed(model_config(model, self._workspace), self._options.deployment)
        per = self._options.per or (self._saved.per if self._saved else None)
        if not (per or isinstance(config, ScoringConfig)):  # a chat model is shown one photo at a time
            per = "photo"
        self._read_for(self._task_asked_for(config, per), per)
        try:
            return self._run(config, fresh)
        except NamesNoSpecies:
            # Against a baseline that names species, it would be a pass for losing them all.
            if self._options.task or self._baseline_names_species():
                raise
        self._read_for("animals", per)
        return self._run(config, fresh)

    def gate(self, policy: Policy) -> GateSetup:
        """Describes the gate, once the model has been run."""
        setup = partial(
            GateSetup,
            policy,
            self.baseline,
            mend_run=WayOut("retry"),
            accepted=self._if_there(self.accepted),
            verifications=answer_paths(self._suite, self._workspace),
        )
        if is_model(self.baseline):
            return setup(cache(self._run_baseline), WayOut("replace_baseline"), lent_cut_offs=self._lends_a_table())
        return setup(lambda: self._saved or self._load_baseline(), self._how_to_save())

    @property
    def baseline_file(self) -> str:
        """A saved baseline's path as a command would give it. It is empty for a model, and for a file on S3."""
        is_local_file = not (is_model(self.baseline) or s3.is_uri(self.baseline))
        return self.baseline.removeprefix(os.getcwd() + os.sep) if is_local_file else ""

    @cached_property
    def _saved(self) -> AnswerSheet | None:
        """The baseline, if it is a saved one that can be read. The gate says what is wrong with any other."""
        with suppress(WildlifeError):
            return None if is_model(self.baseline) else self._load_baseline()
        return None

    def _task_asked_for(self, config: ModelConfig, per: str | None) -> str | None:
        """Returns the task that the options or a saved baseline call for. None leaves the choice to the set."""
        options, saved_task = self._options, self._saved and self._saved.task
        if options.verifications or options.task:
            return FIELD if options.verifications else options.task
        if saved_task and saved_task != FIELD and detects(saved_task):
            return saved_task
        own = (getattr(config, key, None) for key in ("min_confidence", "species_list"))
        return "detection" if any([per == "sequence", options.baseline_min_confidence, *own]) else None

    def _read_for(self, task: str | None, per: str | None) -> None:
        """Reads the set. With no `task`, it is read for naming if that can express it."""
        try:
            self._read(task or "naming", per)
            if task or per or not self._tasks.has_sequence_labels:
                return
        except NeedsDetection:
            if task:
                raise
        self._read("detection", per)

    def _read(self, task: str, per: str | None) -> None:
        options = self._options
        answers = list(map(absolute, options.verifications))
        kind = {"kind": FIELD, "verifications": answers} if answers else {"kind": "golden"}
        dataset = DatasetConfig.model_validate({**kind, "path": self._place.given, **self._names})
        keys: Row = {"per": per, "slices": options.slices, "max_cost": options.max_cost, "offline": options.offline}
        self._suite = SuiteConfig(id="golden", dataset=dataset, task=task, **keys)
        self._tasks = load_tasks(self._suite, self._workspace)

    def _run(self, config: ModelConfig, fresh: bool = False) -> Results:
        workspace = self._workspace
        evaluation = Evaluation(workspace, self._suite, config, workspace.data / "evaluations" / config.id)
        evaluation.tasks = as_asked_before(self._tasks, workspace)
        evaluation.inherit_from(self._saved)
        if evaluation.model.paid and workspace.scratch:
            raise WildlifeError(
                f"Paid replies cannot be kept in {workspace.root}. Set WILDLIFE_HOME to a writable folder."
            )
        run = evaluation.run_without_verdict(RunOptions(fresh=fresh))
        with run.locked():
            evaluation.update(run, "scores")  # another process may have changed the run meanwhile
            return evaluation.results(run)

    def _run_baseline(self) -> AnswerSheet:
        deployment = dict(self._options.deployment) if self._is_bare else {}
        if self._options.baseline_min_confidence:
            deployment["min_confidence"] = self._options.baseline_min_confidence
        return self._run(_deployed(model_config(self.baseline, self._workspace), deployment)).sheet

    def _lends_a_table(self) -> bool:
        """Tells whether the baseline is run at the table of cut-offs that was given for the model."""
        table = self._options.deployment.get("min_confidence", "")
        return self._is_bare and not self._options.baseline_min_confidence and Path(table).expanduser().is_file()

    def _baseline_names_species(self) -> bool:
        with suppress(NamesNoSpecies):
            return is_model(self.baseline) and bool(self._run_baseline())
        return False

    def _load_baseline(self) -> AnswerSheet:
        try:
            return saved_baseline(self._place.local(self.baseline))
        except s3.Absent:
            raise WildlifeError(f"There is no baseline at {self.baseline}.") from None

    def _how_to_save(self) -> WayOut:
        options = {**self._names, **self._options.deployment}
        if self._suite.task == FIELD:
            options["verifications"] = self._suite.dataset.verifications[0]
        elif self._suite.task != "naming":
            options["task"] = self._suite.task
        if self._tasks.per_sequence:
            options["per"] = "sequence"
        command = ["orpheus-model-eval", "--model", "TRUSTED_MODEL", "--dataset", str(self._suite.dataset.path)]
        flags = {"--absent-is-silent": options.pop("absent_is_silent", None), "--offline": self._suite.offline}
        command += [flag for flag, is_set in flags.items() if is_set]
        for name, given in options.items():
            command += [f"--{name.replace('_', '-')}", given]
        upload_to = self.baseline if s3.is_uri(self.baseline) else ""
        command += ["--save-baseline", "baseline.json" if upload_to else self.baseline]
        return WayOut("save_baseline", command=tuple(command), upload_to=upload_to)

    def _if_there(self, place: str) -> Path | None:
        """Returns a file's local path. It is None for one that S3 lacks, which a private bucket reports as denied."""
        with suppress(s3.Absent, s3.Denied):
            return self._place.local(place)
        return None


def absolute(place: Place) -> str:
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
    return changed.with_paths({key: absolute(path) for key, path in changed.paths.items() if key in given})
