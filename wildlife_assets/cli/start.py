"""Loads the graph's libraries for a command, without the garbage collector's cost."""

from __future__ import annotations

import atexit
import gc
import sys
from importlib import import_module

_LAUNCHER = "wildlife_assets.graph.launch"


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
    # Python collects once more as it exits, which would walk every task and row too.
    atexit.register(gc.freeze)
