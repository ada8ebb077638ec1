"""Timing whole processes side by side."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

BIN = Path(sys.executable).parent
HERE = Path(__file__).parent
ROUNDS = int(os.environ.get("ROUNDS", 3))

os.environ.update(AWS_EC2_METADATA_DISABLED="true", DAGSTER_DISABLE_TELEMETRY="1")
for name in ("PYTHONDONTWRITEBYTECODE", "WILDLIFE_HOME", "DAGSTER_HOME"):
    os.environ.pop(name, None)
sys.path.insert(0, str(HERE.parent))

# A small process in between, since a child's peak memory starts at its parent's.
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3, file=open(sys.argv[1], "w"))
sys.exit(code)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:6.2f} s {self.cpu_seconds:6.2f} s CPU {self.megabytes:5.0f} MB"


def timed(*command, cwd=None, exits=(0,)):
    with tempfile.NamedTemporaryFile("r") as figures:
        watched = [sys.executable, "-S", "-c", _WATCH, figures.name, *map(str, command)]
        done = subprocess.run(watched, cwd=cwd, capture_output=True, text=True)
        if done.returncode not in exits:
            sys.exit(f"{command} exited {done.returncode}:\n{(done.stdout + done.stderr)[-3000:]}")
        return Cost(*map(float, figures.read().split()))


def medians(one_round):
    """`one_round` times every job once, by name, so that a slow spell of the machine falls on all of them."""
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(one_round(Path(folder)))
    costs = {
        name: Cost(*map(statistics.median, zip(*(vars(each[name]).values() for each in rounds)))) for name in rounds[0]
    }
    for name, cost in costs.items():
        print(f"{name:44}{cost}")
    return costs


def ratio(costs, name, other, *, cpu=False):
    if name in costs and other in costs:
        of_cpu = f"; of CPU, {costs[name].cpu_seconds / costs[other].cpu_seconds:.2f}" if cpu else ""
        print(f"{name} / {other}: {costs[name].seconds / costs[other].seconds:.2f}{of_cpu}")
