"""Calls a user's function in a process of its own: `python worker.py FILE FUNCTION WORKSPACE`.

It reads a path a line and writes one JSON object for each. Its own process keeps two models' modules apart, frees a GPU
when it ends, and turns a crash into a message. It imports nothing of the product.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import sysconfig
import traceback
import types
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


def _plain(value: Any) -> Any:
    """Turns what JSON cannot hold, such as the types of NumPy, PyTorch and pandas, into what it can."""
    if hasattr(value, "itertuples"):
        return list(value.itertuples(index=False))
    if hasattr(value, "items"):
        return dict(value.items())
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterator) else f"<{type(value).__name__}>"


def _failure(error: BaseException, file: Path) -> str:
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) == file]
    place = f" at line {own[-1].lineno}" if own else ""
    return json.dumps({"error": f"{type(error).__name__}{place}: {error}"})


def _is_installed(path: Path) -> bool:
    return path.is_relative_to(_STANDARD_LIBRARY) or not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _import_from_source() -> list[str]:
    """Makes Python ignore the stored bytecode of the user's modules, and returns the growing list of their files.

    Python trusts bytecode while the source keeps its size and time, as it can through a copy or a quick edit.
    """
    imported: list[str] = []
    usual = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> types.CodeType | None:
        path = Path(self.path).resolve()
        if _is_installed(path):
            return usual(self, fullname)
        imported.append(str(path))
        return self.source_to_code(self.get_data(self.path), self.path)

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]
    return imported


def _in_checkout(entry: str, workspace: Path, checkout: Path) -> str:
    """Moves an entry of sys.path, such as the src/ of `pip install -e .`, from the workspace to another checkout."""
    path = Path(entry).resolve()
    if _is_installed(path) or not path.is_relative_to(workspace):
        return entry
    if path.is_relative_to(checkout) and checkout.is_relative_to(workspace):
        return entry
    return str(checkout / path.relative_to(workspace))


def main(file: Path, name: str, workspace: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller decides when it ends
    # Whatever the function prints or reads must not meet these two.
    questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    checkout = Path.cwd()
    if checkout != workspace:
        # Its root comes before the import hook with which pip installs a package that lies in the workspace's root.
        sys.path[:] = [*(_in_checkout(entry, workspace, checkout) for entry in sys.path), str(checkout)]
    sys.path[0] = str(file.parent)
    sys.argv = [str(file)]
    imported = _import_from_source()
    module = sys.modules[file.stem] = types.ModuleType(file.stem)
    module.__file__ = str(file)
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
        function = getattr(module, name)
    except BaseException as error:
        print(_failure(error, file), file=answers)
        return
    print("{}", file=answers)
    for line in questions:
        try:
            answer = json.dumps({"value": function(json.loads(line)), "imported": imported}, default=_plain)
            imported.clear()
        except BaseException as error:
            answer = _failure(error, file)
        print(answer, file=answers)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]).resolve())
