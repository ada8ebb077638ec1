"""Answers tasks with a user's own Python function.

A function can read anything, so its answers are reused only where its YAML lists, as `files`, what they depend on.
"""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from wildlife_assets.config.model import PythonConfig, PythonInCheckout
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.files import Row, read_json, write_json
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.pinned import PinnedFiles, files_below
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Media, TaskSet
from wildlife_assets.formats.results import Found, Rows
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.cache import OutputCache
from wildlife_assets.models.external.rows import RowModel
from wildlife_assets.models.scoring import Timing, file_facts
from wildlife_assets.taxonomy.keys import parse_label

_RIGHT_FORM = "Return {label: score}, or a list of (start, end, label, score) with times in seconds."
_EXIT_WAIT_S = 5
_WORKER = Path(__file__).with_name("worker.py")


def function_files(config: PythonConfig, workspace: Workspace) -> list[Path]:
    """Lists the function's own file, and then those under `files`."""
    return [path for given in (config.paths["entry"], *config.files) for path in files_below(workspace.path(given))]


class Function(RowModel):
    """A function that is called for one file at a time, in a process that starts when an answer is first needed."""

    def __init__(self, config: PythonConfig, tasks: TaskSet, media: MediaStore, workspace: Workspace) -> None:
        self._files = PinnedFiles(function_files(config, workspace))
        self._name = config.entry.rpartition(":")[2]
        self._media = media
        self._workspace = workspace.root.resolve()
        self._checkout = Path(config.checkout) if isinstance(config, PythonInCheckout) else self._workspace
        self._python = config.python
        self._states_files = bool(config.files)
        self.source = f"{self._files.paths[0]}:{self._name}"
        hashes = [[path.name, digest] for path, digest in zip(self._files.paths, self._files.hashes)]
        # Two copies of one script are two models, since each may read what lies beside it.
        places = [os.path.relpath(path.resolve(), self._workspace) for path in (self._checkout, *self._files.paths)]
        settings = {
            "adapter": "python",
            "function": self._name,
            "files_sha256": sha256_json(hashes),
            "places_sha256": sha256_json(places),
            **({"python": config.python} if config.python else {}),
        }
        super().__init__(config, tasks, settings)
        self.cache = self._cache = OutputCache(workspace.cache, settings)
        self.imports_path = self._cache.folder / "unlisted_imports.json"
        """Lists, as `modules`, what it imported and `files` lacks. A verdict goes out of date with those too."""
        self._process: subprocess.Popen[str] | None = None
        if not self.may_reuse_answers:
            self._cache.distrust()

    @property
    def may_reuse_answers(self) -> bool:
        """Whether `files` is stated, and has been seen to hold every module of the user's that the function imports."""
        return self._states_files and self._unlisted_imports() == []

    def _unlisted_imports(self) -> list[str] | None:
        """Returns the user's modules that it has imported and `files` lacks, or None if it has never answered."""
        with suppress(WildlifeError, KeyError):
            return list(read_json(self.imports_path)["modules"])
        return None

    def _note_imports(self, imported: Sequence[str]) -> None:
        known = self._unlisted_imports()
        modules = set(map(Path, imported))
        self._refuse_other_checkout(modules)
        roots = (self._checkout, self._files.paths[0].parent.resolve())
        own = {path for path in modules if any(map(path.is_relative_to, roots))}
        unlisted = own.difference(path.resolve() for path in self._files.paths) if own else own
        names = sorted(os.path.relpath(path, self._workspace) for path in unlisted)
        write_json(self.imports_path, {"modules": sorted({*names, *(known or ())})})
        if names and self._states_files:
            log.warning("%s imports %s. Add that to `files`, or its answers are not reused.", self.source, some(names))

    def _refuse_other_checkout(self, modules: Iterable[Path]) -> None:
        """Fails if a function of another checkout has imported a module of the workspace."""
        inner_first = sorted((self._checkout, self._workspace), key=lambda root: -len(root.parts))
        for path in sorted(modules):
            if next(filter(path.is_relative_to, inner_first), self._checkout) != self._checkout:
                raise WildlifeError(
                    f"{self.source} belongs to {self._checkout}, but it imported {path}, which is this checkout's. "
                    "Run the command in that checkout with --save-baseline, and give the saved file as the baseline."
                )

    def facts(self) -> Row:
        facts = {**file_facts(f"{self._files.paths[0].name}:{self._name}", self._files), "kind": "Python function"}
        return facts if self._sensitivity.is_plain else {**facts, "input": f"sensitivity {self._sensitivity}"}

    @contextmanager
    def session(self) -> Iterator[None]:
        try:
            yield
        finally:
            if process := self._process:
                self._process = None
                try:
                    process.communicate(timeout=_EXIT_WAIT_S)
                except subprocess.TimeoutExpired:
                    process.kill()
                    process.wait()

    def rows(self, media: Media) -> tuple[Rows, Timing]:
        (value, seconds), is_cached = self._cache.get(
            media.sha256,
            lambda stored: (json.loads(stored["value"].tobytes()), float(stored["seconds"])),
            lambda: self._call(media),
        )
        return self._as_rows(value, media), Timing(seconds, is_cached)

    def _call(self, media: Media) -> Row:
        if self._process is None:
            self._process = self._start()
            self._exchange(self._process, "", "cannot be loaded")
        with self._media.opened(media) as path:
            clock = time.perf_counter()
            answer = self._exchange(self._process, json.dumps(str(path)) + "\n", f"failed on {media.name}")
        seconds = time.perf_counter() - clock
        self._as_rows(answer["value"], media)
        self._files.verify()
        self._note_imports(answer["imported"])
        return {"value": np.frombuffer(json.dumps(answer["value"]).encode(), np.uint8), "seconds": seconds}

    def _start(self) -> subprocess.Popen[str]:
        arguments = ["-B", str(_WORKER), str(self._files.paths[0]), self._name, str(self._workspace)]
        try:
            return subprocess.Popen(
                [self._interpreter(), *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd=self._checkout,
            )
        except OSError as error:
            raise WildlifeError(
                f"{self._python or sys.executable} cannot run {self.source} ({error.strerror}). As `python` in the "
                "model's YAML, give an interpreter, such as envs/nighthawk/bin/python."
            ) from None

    def _interpreter(self) -> str:
        """Finds `python` in the function's checkout, then in the workspace, and else leaves it to PATH."""
        if not self._python:
            return sys.executable
        # An environment's interpreter is a link, which must not be resolved.
        places = (Workspace(root).path(self._python) for root in (self._checkout, self._workspace))
        return next((str(path) for path in places if path.is_file()), self._python)

    def _exchange(self, process: subprocess.Popen[str], question: str, failure: str) -> Any:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(question)
            process.stdin.flush()
        line = process.stdout.readline()
        answer = json.loads(line) if line else {"error": f"its process ended with code {process.wait()}"}
        if "error" in answer:
            kept = " Finished answers are kept while its `files` are unchanged." if self.may_reuse_answers else ""
            raise WildlifeError(f"{self.source} {failure}: {answer['error'][:600]}. Fix that and run again.{kept}")
        return answer

    def _as_rows(self, value: Any, media: Media) -> Rows:
        is_by_label = isinstance(value, dict)
        rows = [[None, None, *pair] for pair in value.items()] if is_by_label else value
        wrong = [row for row in rows if not _is_a_row(row)] if isinstance(rows, list) else [value]
        if wrong:
            shown = dict([wrong[0][2:]]) if is_by_label else wrong[0]
            raise WildlifeError(f"{self.source} returned {repr(shown)[:200]} for {media.name}. {_RIGHT_FORM}")
        return Rows.of([Found(parse_label(label), float(score), start, end) for start, end, label, score in rows])


def _is_a_row(row: object) -> bool:
    if not (isinstance(row, list) and len(row) == 4 and isinstance(row[2], str) and _is_number(row[3])):
        return False
    start, end = row[:2]
    return (start, end) == (None, None) or (_is_number(start) and _is_number(end) and 0 <= start <= end)


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and math.isfinite(value)
