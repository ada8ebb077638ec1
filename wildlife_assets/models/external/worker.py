"""This script calls a user's function in a process of its own: `python worker.py FILE FUNCTION`.

It reads a path a line and writes one JSON object for each. Its own process keeps two models' modules apart, frees a GPU
when it ends, and turns a crash into a message. It imports nothing of the product.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any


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


def main(file: Path, name: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller decides when it ends
    # Whatever the function prints or reads must not meet these two.
    questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[0], sys.argv = str(file.parent), [str(file)]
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
            answer = json.dumps({"value": function(json.loads(line))}, default=_plain)
        except BaseException as error:
            answer = _failure(error, file)
        print(answer, file=answers)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
