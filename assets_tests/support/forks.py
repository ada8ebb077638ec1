"""Runs of the graph in processes of their own, forked from one that has done the slow imports."""

import multiprocessing
import os
import resource
import sys
from pathlib import Path

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.gate.judge import EXIT_CODES
from wildlife_assets.graph.launch import Launcher

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__])


def _evaluate(key, environment, largest_file):
    os.environ.clear()
    os.environ.update(environment)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    outcome = Launcher(Workspace.open()).evaluate(key, {})
    Path("reason.txt").write_text(outcome["reason"])
    sys.exit(EXIT_CODES[outcome["verdict"]])


def fork(key, largest_file=None):
    """The process exits as `wildlife run` does, and leaves its verdict's reason in reason.txt."""
    process = _FORKS.Process(target=_evaluate, args=(key, dict(os.environ), largest_file), daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(300)
    return process.exitcode
