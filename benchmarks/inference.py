"""How a classifier run compares with a plain loop: python benchmarks/inference.py WEIGHTS.tflite MANIFEST

The plain loop decodes each file and runs one interpreter that may use every core. The product's time includes
hashing, checking and journalling. Each ratio is of medians over three rounds.
"""

import os
import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from ai_edge_litert.interpreter import Interpreter

from wildlife_assets import ModelEvaluator
from wildlife_assets.core.pool import cores
from wildlife_assets.core.table import read_table
from wildlife_assets.media import audio

RATE, WINDOW, ROUNDS = 48_000, 144_000, 3


def plain_loop(weights, manifest):
    interpreter = Interpreter(model_path=weights, num_threads=cores())
    interpreter.allocate_tensors()
    for row in read_table(Path(manifest), ["path"]).records:
        samples = audio.load((Path(manifest).parent / row["path"]).read_bytes(), RATE)
        for window in audio.windows(samples, WINDOW, WINDOW, RATE):
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], window[None])
            interpreter.invoke()


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(weights, manifest):
    product, rounds = partial(ModelEvaluator().evaluate, weights, manifest), []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as os.environ["WILDLIFE_HOME"]:
            rounds.append((seconds(partial(plain_loop, weights, manifest)), seconds(product), seconds(product)))
    plain, first, again = map(statistics.median, zip(*rounds))
    print(f"{cores()} cores; the plain loop takes {plain:.1f} s")
    print(f"first run / plain loop:       {first / plain:.2f}")
    print(f"unchanged rerun / plain loop: {again / plain:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
