"""Processes that are forked from a server which has done the imports. A new Python would spend seconds on them."""

import multiprocessing
import os
import resource
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import wildlife_assets

# These two act on the workspace as they are imported.
_ENTRY_POINTS = {"definitions", "worker"}
_NEED_THE_GRAPH = {"graph", "warehouse", "demo"}
_IMPORTED_LATE = ["pytest", "boto3", "httpx", "onnxruntime", "dagster._cli", "great_expectations"]


def _modules():
    root = Path(wildlife_assets.__file__).parent
    left_out = _ENTRY_POINTS | (_NEED_THE_GRAPH if sys.version_info < (3, 11) else set())
    paths = [path.relative_to(root).with_suffix("").parts for path in sorted(root.rglob("[a-z]*.py"))]
    return [".".join([root.name, *parts]) for parts in paths if parts[0] not in left_out]


_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([*_modules(), *_IMPORTED_LATE])


def _enter(environment, largest_file):
    os.environ.clear()
    os.environ.update(environment)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))


def _script(command, environment, largest_file, output, errors):
    _enter(environment, largest_file)
    os.dup2(output.fileno(), 1)
    os.dup2(errors.fileno(), 2)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)
    sys.argv = command
    runpy.run_path(command[0], run_name="__main__")


def _read(pipe):
    with pipe, open(pipe.fileno(), encoding="utf-8", closefd=False) as stream:
        return stream.read()


def run_script(command, timeout, largest_file=None):
    """Runs an installed script as `subprocess.run` would, with its output captured."""
    readers, writers = zip(_FORKS.Pipe(duplex=False), _FORKS.Pipe(duplex=False))
    process = _FORKS.Process(target=_script, args=(command, dict(os.environ), largest_file, *writers))
    process.start()
    for writer in writers:
        writer.close()
    with ThreadPoolExecutor(2) as pool:
        texts = pool.map(_read, readers)
        try:
            process.join(timeout)
        finally:
            if process.is_alive():
                process.kill()
        return subprocess.CompletedProcess(command, process.exitcode, *texts)


def _evaluate(key, environment, largest_file):
    from wildlife_assets.config.workspace import Workspace
    from wildlife_assets.gate.findings import EXIT_CODES
    from wildlife_assets.graph.launch import Launcher

    _enter(environment, largest_file)
    outcome = Launcher(Workspace.open()).evaluate(key, {})
    Path("reason.txt").write_text(outcome["reason"])
    sys.exit(EXIT_CODES[outcome["verdict"]])


def fork(key, largest_file=None):
    """Starts a run of the graph. It exits as `wildlife run` does, and leaves its verdict's reason in reason.txt."""
    process = _FORKS.Process(target=_evaluate, args=(key, dict(os.environ), largest_file), daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(300)
    return process.exitcode
