"""This module versions all that a verdict rests on: configs, weights, the dataset, reviews and the baseline.

It reads no dataset and asks no server, so a sensor can call it often. Files on S3 are not watched.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.config.model import ClassifierConfig, ModelConfig, PythonConfig, RecordedConfig, ResultsConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_json, write_atomic
from wildlife_assets.core.hashing import canonical, file_stamp, is_settled, sha256_file, sha256_json
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.gate.acceptance import accepted_path
from wildlife_assets.media import s3
from wildlife_assets.media.kinds import AUDIO_SUFFIXES, PHOTO_SUFFIXES
from wildlife_assets.models.external.recorded import RecordedRun
from wildlife_assets.models.local.class_labels import find_labels

_NO_BEARING = {"models", "schedule", "max_cost", "max_workers", "display_name", "notes"}


def watch(suite_folder: Path, tasks: TaskSet) -> bool:
    """Notes which local files a suite's tasks were made from, and returns whether that list has changed."""
    files = [*map(str, tasks.sources), *(media.source for media in tasks.media if not media.remote)]
    return write_atomic(suite_folder / "_files.json", canonical({"files": files}), durable=False)


def inputs_version(workspace: Workspace, key: str) -> str:
    return SuiteInputs(workspace, key.partition("/")[0]).version(key.partition("/")[2])


class SuiteInputs:
    """The inputs of a suite's models are hashed once, and then only when a file's size or times have changed."""

    def __init__(self, workspace: Workspace, suite_id: str) -> None:
        self._workspace, self._suite_id = workspace, suite_id
        self._memo_path = workspace.cache / "inputs" / f"{suite_id}.json"
        self._memo, self._learnt = _read(self._memo_path), False

    def version(self, model_id: str) -> str:
        """Returns a hash that changes with any of the model's inputs. A broken config is an input like any other."""
        parts: list[object] = [self._dataset, self._model(model_id)]
        with suppress(WildlifeError):
            suite = self._workspace.suite(self._suite_id)
            parts.append(suite.model_dump(exclude=_NO_BEARING))
            if suite.gate:
                parts.append(self._hash(str(accepted_path(self._workspace, self._suite_id))))
                file = suite.gate.baseline_file(model_id)
                parts.append(self._hash(str(self._workspace.path(file))) if file else self._model(suite.gate.baseline))
            parts.append(suite.extractor and _settings(self._workspace.extractor(suite.extractor)))
        if self._learnt:
            write_atomic(self._memo_path, canonical(self._memo), durable=False)
            self._learnt = False
        return sha256_json(parts)

    @cached_property
    def _dataset(self) -> str:
        files = _read(self._workspace.runs / self._suite_id / "_files.json").get("files", [])
        return sha256_json(list(map(self._hash, files)))

    def _model(self, model_id: str) -> object:
        try:
            config = self._workspace.model(model_id)
            files = [self._workspace.path(each) for each in config.paths.values() if not s3.is_uri(each)]
        except WildlifeError:
            return None
        with suppress(WildlifeError, OSError, ValueError):
            files += _companions(config, self._workspace)
        files += sorted((self._workspace.runs / self._suite_id / model_id).glob("*/reviews.csv"))
        # Each content counts once, since a recorded run's reviews are copied into its folder.
        return [_settings(config), list(dict.fromkeys(self._hash(str(file)) for file in files))]

    def _hash(self, name: str) -> str | None:
        """Hashes a file, or the media and the tables in a folder. It returns None for one that cannot be read."""
        with suppress(OSError, ValueError):
            stamp, known = list(file_stamp(name)), self._memo.get(name)
            if known and known[0] == stamp:
                return str(known[1])
            if (path := Path(name)).is_dir():
                below = (Path(top, each) for top, _, names in os.walk(path, followlinks=True) for each in names)
                return sha256_json(
                    {str(each.relative_to(path)): self._hash(str(each)) for each in below if _is_data(each)}
                )
            digest = sha256_file(path)
            if is_settled(stamp):
                self._memo[name], self._learnt = [stamp, digest], True
            return digest
        return None


def _settings(config: ModelConfig) -> Row:
    named = {"model": config.resolved().model} if isinstance(config, HostedConfig) else {}
    return {**config.model_dump(exclude=_NO_BEARING), **named}


def _companions(config: ModelConfig, workspace: Workspace) -> Iterator[Path]:
    """Lists the files that a model uses although its config does not name them."""
    if isinstance(config, RecordedConfig) and config.path:
        recorded = RecordedRun(config.id, workspace.path(config.path))
        yield from (recorded.predictions, *recorded.companions.values())
    elif isinstance(config, ClassifierConfig):
        from wildlife_assets.models.local.network import find_weights, weights_files
        from wildlife_assets.models.local.training_params import params_files

        weights = find_weights(workspace.path(config.path))
        yield from (*weights_files(weights, config.adapter), *params_files(weights))
        if not (config.labels or config.train):
            yield find_labels(workspace.path(config.head) if config.head else weights)
    elif isinstance(config, ResultsConfig):
        from wildlife_assets.models.external.results import result_files

        yield from result_files(workspace.path(config.path))
    elif isinstance(config, PythonConfig):
        from wildlife_assets.models.external.function import function_files

        yield from function_files(config, workspace)


def _is_data(path: Path) -> bool:
    return path.suffix.lower() in {*AUDIO_SUFFIXES, *PHOTO_SUFFIXES, ".txt"} or path.stem.lower() == "manifest"


def _read(path: Path) -> Row:
    with suppress(WildlifeError):
        return read_json(path)
    return {}
