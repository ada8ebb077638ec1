"""Shortens a command's start and its exit."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from importlib import import_module

_LAUNCHER = "wildlife_assets.graph.launch"


def skip_needless_work() -> None:
    """Turns off what libraries do for other uses than ours, which takes a quarter of a second."""
    # pydantic would search every installed package for plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # httpx does without its own command line, and so without rich and pygments, if that cannot be imported.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Python collects once more as it exits, which would walk every task and row.
    atexit.register(gc.freeze)


def load_graph() -> None:
    """Imports the graph. What that makes lasts as long as the process, so no collection need ever walk it."""
    if _LAUNCHER in sys.modules:
        return
    gc.disable()
    try:
        import_module(_LAUNCHER)
    finally:
        gc.freeze()
        gc.enable()
