"""What an unchanged rerun costs: python benchmarks/graph.py [TASKSxMODELS ...] [--other BIN] [--keep FOLDER]

Each size is a golden set of short recordings, one species to twenty of them, with that many models and a report.
For one gated model it times `wildlife run`, and notes how much that adds to Dagster's history. It also times
`dagster asset materialize` of the seven assets, beside an empty graph of eight.

--other names the bin folder of another installation, whose `wildlife run` is timed in a workspace of its own.
--keep names a folder in which the workspaces are left, and found again. Large ones take minutes to build.
"""

import argparse
import os
import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np
from measure import BIN, medians, ratio, timed

from assets_tests.support import sounds
from assets_tests.support.files import model, suite, write, write_csv
from wildlife_assets.config.workspace import BUNDLED
from wildlife_assets.graph.metadata import STEPS

SIZES = ["90x3", "2000x5", "20000x50"]
KEY = "s/m1"
EMPTY = """
import dagster as dg

assets = []
for number in range(8):
    assets.append(dg.asset(name=f"step_{number}", deps=assets[-1:])(lambda: None))
defs = dg.Definitions(assets=assets, executor=dg.in_process_executor)
"""
MATERIALIZE = [BIN / "dagster", "asset", "materialize"]
OURS, OTHER = "wildlife run", "wildlife run, other installation"


def write_suite(tasks, models):
    species = [f"Genus species{number}" for number in range(max(tasks // 20, 2))]
    rng, rows = np.random.default_rng(1), []
    for number in range(tasks):
        samples = rng.uniform(-1, 1, sounds.RATE // 10) * (number % 100 + 1) / 128
        write(f"golden/{number}.wav", sounds.wav(samples))
        rows.append({"path": f"{number}.wav", "scientific_name": species[number % len(species)]})
    write_csv("golden/manifest.csv", rows)
    weights = sounds.classifier("m", [species[number % len(species)] for number in range(100)], species)
    for name in models:
        model(name, adapter="onnx", path=str(weights))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=models, gate={"baseline": "m0"})
    write("empty.py", EMPTY)
    shutil.copy(BUNDLED / "dagster.yaml", ".")


def prepare(folder, wildlife, tasks, count):
    """Builds a workspace unless it is there, and runs the model once, so that the next run finds nothing changed."""
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    models = [f"m{number}" for number in range(count)]
    if not Path("data/runs/s", models[-1]).exists():
        write_suite(tasks, models)
        timed(*wildlife, "run", KEY)
        # The other models only fill the warehouse, which copies of a run do as well as runs.
        for name in models[2:]:
            shutil.copytree(f"data/runs/{KEY}", f"data/runs/s/{name}")
    timed(*wildlife, "run", KEY)


def history_mb(folder):
    return sum(path.stat().st_size for path in (folder / "data/dagster").rglob("*") if path.is_file()) / 1e6


def measure(size, root, other):
    print(f"{size}:", flush=True)
    ours, added = root / size / "own", {}
    installations = {OURS: (ours, [BIN / "wildlife"])}
    if other:
        installations[OTHER] = root / size / "other", ["env", "-u", "PYTHONPATH", other / "wildlife"]
    for folder, wildlife in installations.values():
        prepare(folder, wildlife, *map(int, size.split("x")))

    def one_round(_):
        costs = {}
        for name, (folder, wildlife) in installations.items():
            before = history_mb(folder)
            costs[name] = timed(*wildlife, "run", KEY, cwd=folder)
            added.setdefault(name, []).append(history_mb(folder) - before)
        graph = ["-m", "wildlife_assets.definitions", "--select", ",".join(STEPS), "--partition", KEY]
        costs["seven assets"] = timed(*MATERIALIZE, *graph, cwd=ours)
        costs["empty graph"] = timed(*MATERIALIZE, "-f", "empty.py", "--select", "*", cwd=ours)
        return costs

    costs = medians(one_round)
    ratio(costs, OURS, OTHER, cpu=True)
    ratio(costs, "seven assets", "empty graph", cpu=True)
    for name, megabytes in added.items():
        print(f"{name} adds {statistics.median(megabytes):.2f} MB to the history", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sizes", nargs="*", default=SIZES)
    for name in ("--other", "--keep"):
        parser.add_argument(name, type=lambda given: Path(given).absolute())
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith(("WILDLIFE_", "GITHUB_"))]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        for size in arguments.sizes:
            measure(size, arguments.keep or Path(scratch), arguments.other)
        os.chdir(BUNDLED)


if __name__ == "__main__":
    main()
