"""Times two networks in turn, each on one thread of a process of its own, so that its peak memory is its own too.

Run as a program, it is that process: it loads one network, and times it whenever it is sent a line.
"""

from __future__ import annotations

import importlib
import platform
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from statistics import median

import numpy as np

from wildlife_assets.core.device import Device, Footprint, Weights
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import json_text, read_json, write_atomic
from wildlife_assets.core.hashing import sha256_json
from wildlife_assets.models.local.runtimes import RUNTIMES

_ROUNDS, _LEAST_S = 7, 0.02
_LIBRARIES = {"tflite": "ai_edge_litert.interpreter", "onnx": "onnxruntime"}


def side_by_side(baseline: Weights, model: Weights) -> Device:
    """Returns both footprints. A pair is timed once on each machine, so that a rerun cannot flip its verdict."""
    kept = model.cache / "devices" / f"{sha256_json([baseline.key, model.key, platform.node(), sys.prefix])[:32]}.json"
    with suppress(WildlifeError, KeyError, TypeError):
        stored = read_json(kept)
        return Device(Footprint(**stored["baseline"]), Footprint(**stored["model"]), stored["slowdown"])
    device = _timed([baseline, model])
    write_atomic(kept, json_text(asdict(device)), durable=False)
    return device


def _timed(pair: list[Weights]) -> Device:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        workers = [stack.enter_context(_start(each, folder / f"{number}.npy")) for number, each in enumerate(pair)]
        # Shape [rounds, models, seconds and megabytes]. The first round also loads and warms up.
        rounds = np.array([list(map(_one_round, workers, pair)) for _ in range(_ROUNDS + 1)])[1:]
    old, new = (
        Footprint(each.size_mb, round(1000 * median(own[:, 0].tolist()), 3), round(float(own[-1, 1])) or None)
        for each, own in zip(pair, rounds.swapaxes(0, 1))
    )
    return Device(old, new, round(median((rounds[:, 1, 0] / rounds[:, 0, 0]).tolist()), 2))


def _start(weights: Weights, window: Path) -> subprocess.Popen[str]:
    np.save(window, weights.window())
    command = [sys.executable, "-m", __name__, weights.adapter, str(weights.path), str(window)]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )


def _one_round(worker: subprocess.Popen[str], weights: Weights) -> list[float]:
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError):
        print(file=worker.stdin, flush=True)
    figures = worker.stdout.readline().split()
    if len(figures) != 2:
        raise WildlifeError(
            f"{weights.path} stopped while it was being timed. Check that there is memory for both models."
        )
    return list(map(float, figures))


def _peak_mb() -> float:
    """Returns this process's peak memory, or 0 where the system is not Linux."""
    with suppress(OSError):
        return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text()))) * 1024 / 1e6
    return 0


def _serve(adapter: str, path: str, window: str) -> None:
    importlib.import_module(_LIBRARIES[adapter])
    batch, before = np.load(window), _peak_mb()
    runtime = RUNTIMES[adapter](Path(path))
    for _ in sys.stdin:
        start, count = time.process_time(), 0
        while not count or time.process_time() - start < _LEAST_S:
            runtime.run(batch)
            count += 1
        print((time.process_time() - start) / count, _peak_mb() - before, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
