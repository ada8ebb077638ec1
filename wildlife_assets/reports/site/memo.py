"""Remembers what is slow to derive for the report, together with what it was derived from."""

from __future__ import annotations

import json
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Callable, TypeVar, cast

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import write_atomic
from wildlife_assets.core.hashing import sha256, sha256_json

T = TypeVar("T")


class Memo:
    """Keeps the latest value under each name, as JSON. A value that is lost or damaged is made again."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.cache / "report"

    def get(self, name: object, inputs: object, make: Callable[[], T]) -> T:
        """Returns the value that was made from these inputs. One that JSON would alter is made every time."""
        with suppress(OSError, ValueError):
            seal, _, text = self._path(name).read_text(encoding="ascii").partition("\n")
            if seal == _seal(name, inputs, text):
                return cast("T", json.loads(text))
        return self.put(name, inputs, make())

    def put(self, name: object, inputs: object, value: T) -> T:
        with suppress(OSError, TypeError):
            if json.loads(text := json.dumps(value)) == value:
                write_atomic(self._path(name), f"{_seal(name, inputs, text)}\n{text}", durable=False)
        return value

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, name: object) -> Path:
        return self._folder / sha256_json(name)


def _seal(name: object, inputs: object, text: str) -> str:
    return sha256(sha256_json([name, inputs]) + text)
