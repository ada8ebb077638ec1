"""What the graph costs when nothing has changed: python benchmarks/graph.py [TASKSxPARTITIONS ...]

Times `dagster asset materialize` of the seven assets for one gated partition, beside an empty graph of eight assets
on the same Dagster instance settings. Both are whole processes, taken in turn; figures are medians of five rounds.
Each size is a golden set of short recordings, one species to twenty of them, with that many models in the warehouse.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from assets_tests.support import sounds
from assets_tests.support.files import BIN, model, suite, write, write_csv
from wildlife_assets.config.workspace import BUNDLED
from wildlife_assets.graph.metadata import STEPS

SIZES = ["90x3", "2000x5", "20000x50"]
ROUNDS = 5
EMPTY = """
import dagster as dg

assets = []
for number in range(8):
    assets.append(dg.asset(name=f"step_{number}", deps=assets[-1:])(lambda: None))
defs = dg.Definitions(assets=assets, executor=dg.in_process_executor)
"""
LIMIT = ["-f", "empty.py", "--select", "*"]
GRAPH = ["-m", "wildlife_assets.definitions", "--select", ",".join(STEPS), "--partition", "s/m1"]


def materialize(arguments):
    """Seconds on the clock, and of CPU."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run([BIN / "dagster", "asset", "materialize", *arguments], capture_output=True, text=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def prepare(tasks, partitions):
    species, rng, rows = (
        [f"Genus species{number}" for number in range(max(tasks // 20, 2))],
        np.random.default_rng(1),
        [],
    )
    for number in range(tasks):
        samples = rng.uniform(-1, 1, sounds.RATE // 10) * (number % 100 + 1) / 128
        write(f"golden/{number}.wav", sounds.wav(samples))
        rows.append({"path": f"{number}.wav", "scientific_name": species[number % len(species)]})
    write_csv("golden/manifest.csv", rows)
    weights = sounds.classifier("m", [species[number % len(species)] for number in range(100)], species)
    models = [f"m{number}" for number in range(partitions)]
    for name in models:
        model(name, adapter="onnx", path=str(weights))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=models, gate={"baseline": "m0"})
    write("empty.py", EMPTY)
    shutil.copy(BUNDLED / "dagster.yaml", ".")
    materialize(GRAPH)
    # The other models only fill the warehouse, which copies of a run do as well as runs.
    for name in models[2:]:
        shutil.copytree("data/runs/s/m1", f"data/runs/s/{name}")
    materialize(GRAPH)


def measure(size):
    prepare(*map(int, size.split("x")))
    rounds = [(*materialize(LIMIT), *materialize(GRAPH)) for _ in range(ROUNDS)]
    empty, empty_cpu, graph, graph_cpu = map(statistics.median, zip(*rounds))
    print(
        f"{size:>9}: graph {graph:.1f} s / empty {empty:.1f} s = {graph / empty:.2f}; "
        f"CPU {graph_cpu:.1f} s / {empty_cpu:.1f} s = {graph_cpu / empty_cpu:.2f}; "
        f"warehouse {Path('data/warehouse.duckdb').stat().st_size / 1e6:.0f} MB",
        flush=True,
    )


def main(sizes):
    for name in [name for name in os.environ if name.startswith(("WILDLIFE_", "DAGSTER_", "GITHUB_"))]:
        del os.environ[name]
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            measure(size)
            os.chdir(BUNDLED)


if __name__ == "__main__":
    main(sys.argv[1:] or SIZES)
