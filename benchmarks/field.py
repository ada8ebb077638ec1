"""Time and memory of a field set's result files, and of an answer: python benchmarks/field.py [HOURS...]

Each recording is an hour long, with a result file from each model and 1,000 detections of 200 species. A tenth of the
detections differ. The recordings are silence at a low rate, since only their hash and their length are read.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import soundfile
from measure import BIN, timed

from assets_tests.support.files import write
from assets_tests.support.steps import gate_run
from wildlife_assets import ModelEvaluator
from wildlife_assets.commands.verify.clips import Clips
from wildlife_assets.commands.verify.listening import Listening
from wildlife_assets.media.store import MediaStore

SPECIES, SEGMENTS, DETECTIONS, RATE = 200, 1200, 1000, 100
HEADER = "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
NAMES = [f"Genus s{chr(97 + n // 26)}{chr(97 + n % 26)},Bird {n}" for n in range(SPECIES)]


def make(folder, hours):
    random, abundance = np.random.RandomState(0), 1 / np.arange(1, SPECIES + 1)
    for hour in range(hours):
        samples = np.zeros(3600 * RATE, np.int16)
        samples[0] = hour
        soundfile.write(write(folder / f"field/site{hour % 20}/{hour}.wav", ""), samples, RATE)
        drawn = random.choice(SPECIES, 1200, p=abundance / abundance.sum()) * SEGMENTS + random.randint(
            SEGMENTS, size=1200
        )
        cells = random.permutation(np.unique(drawn))
        for model, own in (("old", cells[:DETECTIONS]), ("new", cells[50 : DETECTIONS + 50])):
            rows = (
                f"{cell % SEGMENTS * 3},{cell % SEGMENTS * 3 + 3},{NAMES[cell // SEGMENTS]},{score:.4f},{hour}.wav\n"
                for cell, score in zip(own.tolist(), random.uniform(0.25, 1, len(own)))
            )
            write(folder / f"{model}/site{hour % 20}/{hour}.BirdNET.results.csv", HEADER + "".join(rows))


def answer_times(count=100):
    """Times what the server does between a key and the next question, with the clip made while a person listens."""
    gate = ModelEvaluator(baseline="old", verifications="verified.csv", threshold=0.02)
    listening = Listening(
        gate_run(gate, "new", "field").verdict.unlabelled, [Path("verified.csv")], Clips(MediaStore(Path("data")))
    )
    state, random, seconds = listening.state(), np.random.RandomState(0), []
    for _ in range(count):
        time.sleep(0.2)
        start = time.perf_counter()
        listening.answer(state["question"]["id"], "yes" if random.rand() < 0.7 else "no")
        state = listening.state()
        seconds.append(time.perf_counter() - start)
    return f"median {1000 * median(seconds):.0f} ms, 95th percentile {1000 * np.quantile(seconds, 0.95):.0f} ms"


def main(*sizes):
    options = ["--model", "new", "--baseline", "old", "--dataset", "field", "--verifications", "verified.csv"]
    gate = [BIN / "orpheus-model-eval", *options, "--slice", "folder", "--output", "report.md"]
    for hours in map(int, sizes or (100, 1000)):
        with tempfile.TemporaryDirectory() as folder:
            make(Path(folder), hours)
            os.chdir(folder)
            print(f"{hours:,} hours\n  cold                          {timed(*gate, exits=(0, 2))}")
            shutil.rmtree("data/evaluations")
            print(f"  both models' results are new  {timed(*gate, exits=(0, 2))}")
            print(f"  nothing has changed           {timed(*gate, exits=(0, 2))}")
            print(f"  an answer                     {answer_times()}", flush=True)
            os.chdir("..")


if __name__ == "__main__":
    main(*sys.argv[1:])
