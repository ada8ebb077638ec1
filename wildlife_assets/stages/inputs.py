"""The version of all that a verdict rests on: configs, the dataset, the model's files, reviews and the baseline.

The dataset and the model count by what their own readers make of them. That result is stored with a record of the
files and folders that were read, and the readers run again only when one of those has changed. So a sensor can ask
often, a new file that a reader would use changes the version, and a file that it would pass over does not.
Objects on S3 are not watched.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from logging import LogRecord
from pathlib import Path
from typing import Callable

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.config.model import ModelConfig
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_json, write_atomic
from wildlife_assets.core.hashing import canonical, code_sha256, sha256_file, sha256_json
from wildlife_assets.core.progress import log
from wildlife_assets.core.reads import Reads, is_unchanged, kept_hashes, recording
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.formats.verifications import read_verifications
from wildlife_assets.media import s3
from wildlife_assets.media.store import MediaStore
from wildlife_assets.runs.accepted import accepted_path, read_accepted
from wildlife_assets.runs.tables import current_run, stored_rows
from wildlife_assets.stages.catalog import load_tasks, open_model
from wildlife_assets.suites.field import answer_paths

_NO_BEARING = {"models", "schedule", "max_cost", "max_workers", "display_name", "notes"}


def inputs_version(workspace: Workspace, key: str) -> str:
    suite_id, _, model_id = key.partition("/")
    return SuiteInputs(workspace, suite_id).version(model_id)


class SuiteInputs:
    """The inputs of one suite's models. The dataset is looked at once for all of them."""

    def __init__(self, workspace: Workspace, suite_id: str) -> None:
        self._workspace, self._suite_id = workspace, suite_id
        self._records = workspace.cache / "reads" / suite_id

    def version(self, model_id: str) -> str:
        """Returns a hash that changes with any of the model's inputs. A broken config is an input like any other."""
        return self.with_acceptances(self.files_version(model_id), self._identity(model_id))

    def files_version(self, model_id: str) -> str:
        """Hashes all inputs but the accepted falls, which belong to a model only once it has been scored."""
        parts: list[object] = []
        with suppress(WildlifeError):
            suite = self._suite
            parts += [suite.model_dump(exclude=_NO_BEARING), self._dataset["digest"], self._model(model_id)]
            if suite.gate:
                file = suite.gate.baseline_file(model_id)
                parts.append(_hash(self._workspace.path(file)) if file else self._model(suite.gate.baseline))
            if suite.dataset.verifications:
                parts.append(self._answers)
            parts.append(suite.extractor and _settings(self._workspace.extractor(suite.extractor)))
        return sha256_json(parts)

    def with_acceptances(self, version: str, identity: str | None) -> str:
        """Adds the falls that were accepted for one answer sheet's identity. Other models' have no bearing on it."""
        path = None
        with suppress(WildlifeError, KeyError):
            path = Path(self._dataset["accepted"]) if self._suite.gate else None
        try:
            own = [each.model_dump() for each in read_accepted(path) if each.model_sha256 == identity]
        except (WildlifeError, OSError) as error:
            return sha256_json([version, str(error)])
        return sha256_json([version, own]) if own else version

    def _identity(self, model_id: str) -> str | None:
        """Returns the identity of the model's current run, as it was last judged."""
        folder = self._workspace.runs / self._suite_id / model_id
        with suppress(WildlifeError):
            for verdict in stored_rows(folder / str(current_run(folder)), "regression_verdicts"):
                return verdict.get("identity")
        return None

    @cached_property
    def _suite(self) -> SuiteConfig:
        return self._workspace.suite(self._suite_id)

    @cached_property
    def _tasks(self) -> TaskSet:
        return load_tasks(self._suite, self._workspace)

    @cached_property
    def _dataset(self) -> Row:
        return self._as_read("_dataset", self._suite.model_dump(exclude=_NO_BEARING), self._read_dataset)

    @cached_property
    def _answers(self) -> Row:
        """Stands for a field set's verifications."""
        paths = answer_paths(self._suite, self._workspace)

        def read() -> Row:
            return {"digest": sha256_json([repr(read_verifications(path).answers) for path in paths])}

        return self._as_read("_verifications", list(map(str, paths)), read)

    def _read_dataset(self) -> Row:
        tasks = self._tasks
        # A manifest can state the hashes, so that the tasks stay the same when a file is replaced or lost.
        media = [_hash(media.source) for media in tasks.media if not media.remote]
        return {
            "digest": sha256_json([tasks.tasks_hash, tasks.fingerprint, repr(tasks.inputs), media]),
            "accepted": str(accepted_path(self._workspace, self._suite_id, tasks)),
        }

    def _model(self, model_id: str) -> object:
        try:
            config = self._workspace.model(model_id)
        except WildlifeError:
            return None
        settings = _settings(config)
        read: Row = {}
        if config.paths and not self._dataset.get("failed"):
            read = self._as_read(model_id, [settings, self._dataset["digest"]], partial(self._read_model, config))
        reviews = map(_hash, sorted((self._workspace.runs / self._suite_id / model_id).glob("*/reviews.csv")))
        # Each content counts once, since a recorded run's reviews are copied into its folder.
        distinct = [each for each in dict.fromkeys([read.get("reviews"), *reviews]) if each]
        return [settings, read.get("digest"), distinct, self._imported(read.get("imports"))]

    def _imported(self, listed_in: str | None) -> list[str | None]:
        """Hashes the user's modules that a function has imported, which are known only once it has run."""
        with suppress(WildlifeError, KeyError):
            names = read_json(Path(listed_in))["modules"] if listed_in else []
            return [_hash(self._workspace.root / name) for name in names]
        return []

    def _read_model(self, config: ModelConfig) -> Row:
        media = MediaStore(self._workspace.cache / "media")
        model = open_model(config, self._suite, self._tasks, media, self._workspace)
        # Cut-offs and species lists are applied in grading, so they are no part of the model's settings.
        named = [_hash(self._workspace.path(path)) for path in config.paths.values() if not s3.is_uri(path)]
        return {
            "digest": sha256_json([model.settings, named]),
            "reviews": model.settings.get("companions_sha256", {}).get("reviews.csv"),
            "imports": str(getattr(model, "imports_path", "")),
        }

    def _as_read(self, name: str, config: object, read: Callable[[], Row]) -> Row:
        """Returns what `read` gives, from its record while all that it read is unchanged."""
        path = self._records / f"{name}.json"
        key = sha256_json([code_sha256(), str(self._workspace.root), config])
        with suppress(WildlifeError, KeyError, TypeError, AttributeError):
            record = read_json(path)
            if record["key"] == key and is_unchanged(record["reads"]):
                return dict(record["result"])
        with kept_hashes(self._workspace.cache), _quiet(), recording() as reads:
            try:
                result = read()
            except (WildlifeError, OSError) as error:  # never stored, since its cause may be no file's
                own = [name for name in sorted(self._watched(reads)) if _is_below(name, self._workspace.root)]
                return {"digest": sha256_json([str(error), list(filter(None, map(_hash, own)))]), "failed": True}
        with suppress(OSError):
            write_atomic(path, canonical({"key": key, "reads": self._watched(reads), "result": result}), durable=False)
        return result

    def _watched(self, reads: Reads) -> Reads:
        """Leaves out the cache, which the readers themselves write to."""
        cache = self._workspace.cache
        return {name: stamp for name, stamp in dict(reads).items() if not _is_below(name, cache)}


def _is_below(name: str, folder: Path) -> bool:
    return f"{name}{os.sep}".startswith(f"{folder}{os.sep}")


def _settings(config: ModelConfig) -> Row:
    named = {"model": config.resolved().model} if isinstance(config, HostedConfig) else {}
    return {**config.model_dump(exclude=_NO_BEARING), **named}


def _hash(path: Path | str) -> str | None:
    """Hashes a file. It returns None for a folder, and for a file that cannot be read."""
    with suppress(OSError, ValueError):
        return sha256_file(path)
    return None


@contextmanager
def _quiet() -> Iterator[None]:
    """Drops this thread's messages. The readers give them again when a model is run."""
    thread = threading.get_ident()

    def is_of_another_thread(record: LogRecord) -> bool:
        return record.thread != thread

    log.addFilter(is_of_another_thread)
    try:
        yield
    finally:
        log.removeFilter(is_of_another_thread)
