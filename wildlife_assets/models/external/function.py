"""This module answers tasks with a user's own Python function, and caches what it returns for each file."""

from __future__ import annotations

import ast
import json
import math
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from wildlife_assets.config.model import PythonConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.core.pinned import PinnedFiles, files_below
from wildlife_assets.core.tasks import Media, TaskSet
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.cache import OutputCache
from wildlife_assets.models.external.rows import Found, RowModel
from wildlife_assets.models.scoring import Timing, file_facts
from wildlife_assets.runs.arrays import packed
from wildlife_assets.taxonomy.keys import parse_label

_RIGHT_FORM = "Return {label: score}, or a list of (start, end, label, score) with times in seconds."
_EXIT_WAIT_S = 5
_WORKER = Path(__file__).with_name("worker.py")


def code_files(entry: Path, workspace: Path) -> list[Path]:
    """Lists a file, and the modules and packages that it imports, directly or not.

    They are looked for beside it, in the workspace, and among the folders that it lies in.
    """
    found = [entry]
    for file in found:
        with suppress(SyntaxError, ValueError):  # the function's own process reports these
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
            names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
            names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
            for top in sorted({name.split(".")[0] for name in names}):
                places = [entry.parent / top, workspace / top, *(each for each in entry.parents if each.name == top)]
                near = [path for place in places for path in (place.with_suffix(".py"), *sorted(place.glob("**/*.py")))]
                found += [path for path in near if path.is_file() and path not in found]
    return found


def function_files(config: PythonConfig, workspace: Workspace) -> list[Path]:
    """Lists every file that a function's answers are known to depend on, its own first."""
    entry, *listed = (files_below(workspace.path(each)) for each in (config.paths["entry"], *config.files))
    return [*code_files(entry[0], workspace.root), *(path for paths in listed for path in paths)]


class Function(RowModel):
    """A function is called for one file at a time, in a process that starts when the cache first lacks an answer."""

    def __init__(self, config: PythonConfig, tasks: TaskSet, media: MediaStore, workspace: Workspace) -> None:
        self._files = PinnedFiles(function_files(config, workspace))
        self._name, self._media, self._folder = config.entry.rpartition(":")[2], media, workspace.root
        self.source = f"{self._files.paths[0]}:{self._name}"
        hashes = [[path.name, digest] for path, digest in zip(self._files.paths, self._files.hashes)]
        settings = {"adapter": "python", "function": self._name, "files_sha256": sha256_json(hashes)}
        super().__init__(config.id, tasks, settings)
        self.cache = self._cache = OutputCache(workspace.cache, settings)
        self._process: subprocess.Popen[str] | None = None

    def facts(self) -> Row:
        return {**file_facts(f"{self._files.paths[0].name}:{self._name}", self._files), "kind": "Python function"}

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

    def rows(self, media: Media) -> tuple[Sequence[Found], Timing]:
        (value, seconds), is_cached = self._cache.get(
            media.sha256,
            lambda stored: (json.loads(stored["value"].tobytes()), float(stored["seconds"])),
            lambda path: path.write_bytes(self._call(media)),
        )
        return self._as_rows(value, media), Timing(seconds, is_cached)

    def _call(self, media: Media) -> bytes:
        if self._process is None:
            # -B, since stored bytecode can outlive an edit that is made within the same second.
            command = [sys.executable, "-B", str(_WORKER), str(self._files.paths[0]), self._name]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=self._folder
            )
            self._exchange(self._process, "", "cannot be loaded")
        with self._media.opened(media) as path:
            clock = time.perf_counter()
            value = self._exchange(self._process, json.dumps(str(path)) + "\n", f"failed on {media.name}")
        seconds = time.perf_counter() - clock
        self._as_rows(value, media)
        self._files.verify()
        return packed({"value": np.frombuffer(json.dumps(value).encode(), np.uint8), "seconds": seconds})

    def _exchange(self, process: subprocess.Popen[str], question: str, failure: str) -> Any:
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(question)
            process.stdin.flush()
        line = process.stdout.readline()
        answer = json.loads(line) if line else {"error": f"its process ended with code {process.wait()}"}
        if "error" in answer:
            raise WildlifeError(
                f"{self.source} {failure}: {answer['error'][:600]}. Mend the cause and run again. "
                "Finished answers are kept for as long as the function and its files are unchanged."
            )
        return answer.get("value")

    def _as_rows(self, value: Any, media: Media) -> list[Found]:
        def refuse(what: object) -> WildlifeError:
            return WildlifeError(f"{self.source} returned {repr(what)[:200]} for {media.name}. {_RIGHT_FORM}")

        if not isinstance(value, (dict, list)):
            raise refuse(value)
        found = []
        for row in [[None, None, *pair] for pair in value.items()] if isinstance(value, dict) else value:
            if not (isinstance(row, list) and len(row) == 4 and isinstance(row[2], str) and _is_number(row[3])):
                raise refuse(dict([row[2:]]) if isinstance(value, dict) else row)
            start, end, label, score = row
            if (start, end) != (None, None) and not (_is_number(start) and _is_number(end) and 0 <= start <= end):
                raise refuse(row)
            found.append(Found(parse_label(label), float(score), start, end))
        return found


def _is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and math.isfinite(value)
