"""`orpheus-model-eval` beside bare inference and the birdnet library.

    python benchmarks/gate.py WEIGHTS.tflite BASELINE_WEIGHTS.tflite GOLDEN_FOLDER [PEER_PYTHON]

PEER_PYTHON is an interpreter that has birdnet and ai-edge-litert. The limit is inference alone, timed inside its
process, on windows that are already in memory.
"""

import csv
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from measure import BIN, HERE, Cost, medians, ratio, timed

from wildlife_assets.core.pool import cores
from wildlife_assets.media import audio
from wildlife_assets.models.local.class_labels import find_labels

RATE, WINDOW = 48_000, 144_000


def bare_inference(weights, windows):
    interpreters = [Interpreter(model_path=str(weights), num_threads=1) for _ in range(cores())]
    for interpreter in interpreters:
        interpreter.allocate_tensors()
    waiting = iter(windows)

    def drain(interpreter):
        for window in waiting:
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], window[None])
            interpreter.invoke()

    start, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(cores()) as pool:
        list(pool.map(drain, interpreters))
    return Cost(time.perf_counter() - start, time.process_time() - cpu, np.nan)


def copy_of(source, target, number):
    """The same packets under another tag: a file with another hash that takes as long to decode."""
    with av.open(str(source)) as original, av.open(str(target), "w") as copy:
        copy.metadata["comment"] = f"copy {number}"
        stream = copy.add_stream_from_template(original.streams.audio[0])
        for packet in original.demux(audio=0):
            if packet.size:
                packet.stream = stream
                copy.mux(packet)
    return target


def manifest(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "scientific_name"), *rows])
    return path


def main(weights, earlier, golden, peer=None):
    weights, earlier, golden = (Path(path).absolute() for path in (weights, earlier, golden))
    with (golden / "manifest.csv").open(encoding="utf-8") as file:
        rows = [(golden / row["path"], row["scientific_name"]) for row in csv.DictReader(file)]
    cut = (audio.windows(audio.stream(path, RATE), WINDOW, WINDOW, RATE) for path, _ in rows)
    windows = [audio.padded(window, WINDOW) for each in cut for window in each]

    def one_round(folder):
        def gate(dataset, *options, model=weights, home="cold"):
            (folder / home).mkdir(exist_ok=True)
            command = [BIN / "orpheus-model-eval", "--model", model, "--dataset", dataset, "--output", "report.md"]
            return timed(*command, *options, cwd=folder / home, exits=(0, 1))

        copies = [
            (copy_of(path, folder / f"{number}-{path.name}", number), name)
            for number in range(10)
            for path, name in rows
        ]
        larger, one_more = manifest(folder / "larger.csv", copies), manifest(folder / "more.csv", [*rows, copies[-1]])
        os.sync()
        gate(golden, "--save-baseline", folder / "baseline.json", model=earlier, home="warm")
        costs = {"limit": bare_inference(weights, windows)}
        if peer:
            costs["birdnet library"] = timed(
                peer, HERE / "peers/birdnet_library.py", weights, find_labels(weights), *(path for path, _ in rows)
            )
        costs["cold"] = gate(golden, "--baseline", folder / "baseline.json")
        costs["again"] = gate(golden, "--baseline", folder / "baseline.json")
        gate(golden, "--baseline", earlier, home="warm")
        costs["one recording added, two models"] = gate(one_more, "--baseline", earlier, home="warm")
        costs["limit, ten times the audio"] = bare_inference(weights, windows * 10)
        costs["cold, ten times the audio"] = gate(larger, "--save-baseline", "saved.json", home="larger")
        return costs

    print(f"{cores()} cores, {len(rows)} recordings, {len(windows)} windows")
    costs = medians(one_round)
    ratio(costs, "birdnet library", "cold")
    ratio(costs, "cold", "limit")
    ratio(costs, "cold, ten times the audio", "limit, ten times the audio")


if __name__ == "__main__":
    main(*sys.argv[1:])
