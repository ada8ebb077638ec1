"""Lists the datasets, ways of grading and kinds of model that there are, and picks each from a config."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Callable

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.config.loading import suggestion
from wildlife_assets.config.model import ClassifierConfig, ModelConfig, PythonConfig, ResultsConfig, ScoringConfig
from wildlife_assets.config.suite import SEGMENT_KEYS, DatasetConfig, SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import HashMismatch, WildlifeError
from wildlife_assets.core.tasks import Modality, TaskSet
from wildlife_assets.csi import suite as csi_suite
from wildlife_assets.csi.grading import CsiNaming
from wildlife_assets.csi.upstream import published_run
from wildlife_assets.grading.detection.animals_only import AnimalDetection
from wildlife_assets.grading.detection.field import FieldDetection
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.grading.one_answer.choice import Choice
from wildlife_assets.grading.one_answer.coughs import CoughType, Worrying
from wildlife_assets.grading.one_answer.naming import Naming
from wildlife_assets.grading.one_answer.pairs import Pairs
from wildlife_assets.grading.protocol import Detects, Grading
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.base import Model
from wildlife_assets.models.external.recorded import RecordedRun
from wildlife_assets.runs.run import Run
from wildlife_assets.suites import birdclef, coswara, coughvid, field
from wildlife_assets.suites.dataset import Dataset
from wildlife_assets.suites.golden import reader as golden


class PhotoNaming(CsiNaming):
    """Photos have one set of tasks. Replies are graded as in Wildlife CSI, and classes as those of sound are."""

    @classmethod
    def configured(
        cls, tasks: TaskSet, run: Run, suite: SuiteConfig, model: ModelConfig, workspace: Workspace
    ) -> Grading:
        kind = Naming if isinstance(model, ScoringConfig) else CsiNaming
        return kind.configured(tasks, run, suite, model, workspace)


DATASETS: dict[str, Callable[[SuiteConfig, Workspace], Dataset | TaskSet]] = {
    "golden": lambda config, workspace: golden.read(config, workspace, by_segment=detects(config.task)),
    "field": field.read,
    "birdclef": birdclef.read,
    "coughvid": coughvid.read,
    "coswara": coswara.read,
    "wildlife-csi": csi_suite.from_config,
}
"""The reader of each `dataset.kind`. A published benchmark brings its tasks ready made."""

GRADINGS: dict[str, Mapping[Modality, type[Grading]]] = {
    "naming": {"audio": Naming, "image": PhotoNaming},
    "choice": {"audio": Choice, "image": Choice},
    "detection": {"audio": Detection, "image": Detection},
    "field": {"audio": FieldDetection, "image": FieldDetection},
    "animals": {"image": AnimalDetection},
    "pairs": {"audio": Pairs},
    "worrying": {"audio": Worrying},
    "type": {"audio": CoughType},
}
"""The way of grading for each `task` and kind of media."""


def check_task(config: SuiteConfig) -> None:
    if config.task not in GRADINGS:
        known = suggestion(config.task, list(GRADINGS))
        raise WildlifeError(f"The suite {config.id} has the unknown `task` {config.task}. {known}")
    stray = sorted(config.model_fields_set & SEGMENT_KEYS)
    if stray and not detects(config.task):
        raise WildlifeError(
            f"In the suite {config.id}, `{stray[0]}` is only for `task: detection`. Set that task, or remove the key."
        )
    if config.per == "sequence" and not detects(config.task):
        raise WildlifeError(
            f"Sequences are judged by detection, which `{config.task}` is not. Leave the task out, or judge per photo."
        )
    if config.is_varied and detects(config.task):
        raise WildlifeError(
            f"In the suite {config.id}, `prompt`, `system_prompt` and `repeats` are for chat models, not detection. "
            "Remove them."
        )


def detects(task: str) -> bool:
    """Tells whether a task judges every class that a model reports at a cut-off."""
    return any(issubclass(grading, Detects) for grading in GRADINGS.get(task, {}).values())


def grading_of(task: str, modality: Modality) -> type[Grading]:
    if modality not in GRADINGS[task]:
        needs, has = ("recordings", "photos") if modality == "image" else ("photos", "recordings")
        raise WildlifeError(f"The task `{task}` needs {needs}, but the dataset lists {has}. Use `naming`.")
    return GRADINGS[task][modality]


def load_tasks(config: SuiteConfig, workspace: Workspace) -> TaskSet:
    """Reads a suite's dataset and makes its tasks."""
    check_task(config)
    read = DATASETS[config.dataset.kind](config, workspace)
    if isinstance(read, Dataset):
        read.store = MediaStore(workspace.cache / "media")
    tasks = read if isinstance(read, TaskSet) else grading_of(config.task, read.modality).tasks_of(read, config)
    # Without a file's hash the tasks hash means nothing; the media check names the missing file instead.
    pinned = config.dataset.tasks_hash
    if pinned and pinned != tasks.tasks_hash and all(media.sha256 for media in tasks.media):
        raise HashMismatch(
            f"The tasks hash to {tasks.tasks_hash}, but the suite {config.id} pins {pinned}. "
            "Restore the dataset, or change `dataset.tasks_hash` if the change is meant."
        )
    return tasks


def open_model(
    config: ModelConfig, suite: SuiteConfig, tasks: TaskSet, media: MediaStore, workspace: Workspace
) -> Model | RecordedRun:
    """Makes a model's adapter, and imports only that adapter's libraries. It loads no weights and calls no provider."""
    by_segment = tasks.tasks[0].segments is not None
    if isinstance(config, ClassifierConfig):
        from wildlife_assets.models.local.classifier import Classifier
        from wildlife_assets.models.local.detector import Detector

        return (Detector if by_segment else Classifier)(
            config, tasks, media, workspace, _training(config, suite, workspace)
        )
    if isinstance(config, ResultsConfig):
        from wildlife_assets.models.external.results import ResultFiles

        _refuse_if_labels(workspace.path(config.path), tasks)
        return ResultFiles(config, tasks, workspace)
    if isinstance(config, PythonConfig):
        from wildlife_assets.models.external.function import Function

        return Function(config, tasks, media, workspace)
    if by_segment:
        raise WildlifeError(
            f"{config.id} gives no scores through time, which `detection` needs. Use a classifier, or for a set of "
            "clips with one species each, `--task naming` (in a suite, `task: naming`)."
        )
    if isinstance(config, HostedConfig):
        from wildlife_assets.models.hosted.chat import ChatModel

        return ChatModel(config, tasks, media)
    path = published_run(config.published, workspace) if config.published else workspace.path(config.path or "")
    return RecordedRun(config.id, path)


def _refuse_if_labels(results: Path, tasks: TaskSet) -> None:
    if results.is_file() and any(source.is_file() and source.samefile(results) for source in tasks.sources):
        raise WildlifeError(
            f"{results} is a model's results, but the set's labels were read from it too. Move it out of the set's "
            "folder, or give the dataset as the path of its own labels."
        )


def _training(config: ClassifierConfig, suite: SuiteConfig, workspace: Workspace) -> TaskSet | None:
    if not config.train:
        return None
    shared = suite.dataset.model_dump(include={"taxonomy", "synonyms"}, exclude_none=True)
    dataset = DatasetConfig(kind="golden", path=config.train, **shared)
    return load_tasks(SuiteConfig(id="training", dataset=dataset), workspace)
