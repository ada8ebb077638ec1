"""The gate on 2,000 recordings of 100 species, and on ten times both: python benchmarks/scale.py

The models are lookup tables that err on a fifth of the recordings, so all that is timed is the product's own work.
The minimum is a process that reads, hashes and decodes each file once. A file holds only two samples, so the ratio to
it is the worst that any set can have.
"""

import os
import sys

import numpy as np
import soundfile
from measure import BIN, medians, ratio, timed

from assets_tests.support import sounds
from assets_tests.support.files import write

BARE = """
import hashlib, io, pathlib, soundfile
for path in pathlib.Path("golden").glob("*/*.wav"):
    data = path.read_bytes()
    hashlib.sha256(data).digest()
    soundfile.read(io.BytesIO(data), dtype="float32")
"""


def gate(folder, species):
    os.chdir(folder.joinpath(str(species)).mkdir() or folder / str(species))
    rng, names = np.random.RandomState(0), [f"Genus species{number}" for number in range(species)]
    # Each species has five kinds of recording, which the lookup model tells apart by their peak.
    for number in range(species * 20):
        kind = number // 4
        path = write(f"golden/{names[kind // 5]}/{number}.wav", "")
        soundfile.write(path, [(kind + 1) / 128, number / 1e7], 48_000, "FLOAT")
    for name in ("before", "after"):
        answers = [names[kind // 5 if rng.rand() < 0.8 else rng.randint(species)] for kind in range(species * 5)]
        sounds.classifier(name, answers, names)
    os.sync()
    models = ["--model", "models/after.onnx", "--baseline", "models/before.onnx"]
    command = [BIN / "orpheus-model-eval", *models, "--dataset", "golden", "--output", "report.md"]
    name = f"{species * 20:,} tasks"
    return {f"{name}, minimum": timed(sys.executable, "-c", BARE), name: timed(*command, exits=(1,))}


if __name__ == "__main__":
    costs = medians(lambda folder: {**gate(folder, 100), **gate(folder, 1000)})
    ratio(costs, "20,000 tasks", "2,000 tasks", cpu=True)
    ratio(costs, "20,000 tasks", "20,000 tasks, minimum", cpu=True)
