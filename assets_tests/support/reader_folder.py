"""What a reader of the manual has at hand, in miniature and under the names that its pages use.

Every clip, and every 3 s of a soundscape, is silent but for one click at a place of its own. A linear model with
BirdNET's signature can thus be given any score for each.
"""

import json
import os
import shutil
from pathlib import Path

import numpy as np

from assets_tests.support import cameras, datasets, networks
from assets_tests.support.csi_suite import Traces, jpeg
from assets_tests.support.files import write, write_csv
from assets_tests.support.sounds import COMMON, CROW, JAY, RATE, WREN, wav
from assets_tests.support.soundscapes import raven

CODES = {CROW: "AMCR", JAY: "BLJA", WREN: "HOWR"}
WINDOW, RECORDINGS, SEGMENTS = 3 * RATE, 6, 6
CLIPS = [CROW] * 12 + [JAY] * 12 + [WREN] * 12
DAWN = [(CROW, JAY, WREN)[at % 3] for at in range(RECORDINGS * SEGMENTS)]
OFFICIAL_SUITE = "data/benchmarks/wildlife-csi-country-v1-2000"


def _click(place, samples):
    return np.eye(1, samples, place)[0] / 2


def _logits():
    """The update takes six crow clips for an engine, and scores two in three of the dawn's wrens under 0.25."""
    old = np.float32([[3 if name == truth else -4 for name in COMMON] for truth in CLIPS + DAWN])
    old[: len(CLIPS) : 2] /= 4  # so that a higher cut-off loses clips
    old[old < 0] = -4
    old[-1, -1] = -2  # a faint engine, which shows that the result files were not cut off
    new = old.copy()
    new[:6] = [-3, -4, -4, 3]
    wrens = [len(CLIPS) + at for at, truth in enumerate(DAWN) if truth == WREN]
    new[[row for turn, row in enumerate(wrens) if turn % 3], 2] = -1.5
    return old, new


def _results(folder, logits):
    """A CSV for each soundscape, as BirdNET-Analyzer writes it."""
    scores = 1 / (1 + np.exp(-logits[len(CLIPS) :].reshape(RECORDINGS, SEGMENTS, -1)))
    columns = ("Start (s)", "End (s)", "Scientific name", "Common name", "Confidence", "File")
    for number in range(RECORDINGS):
        rows = [
            (3 * at, 3 * at + 3, name, COMMON[name], f"{score:.4f}", f"/field/dawn/site{number}.wav")
            for at in range(SEGMENTS)
            for name, score in zip(COMMON, scores[number, at])
            if score > 0.1
        ]
        write_csv(f"{folder}/site{number}.BirdNET.results.csv", [dict(zip(columns, row)) for row in rows])


def fill():
    for number, truth in enumerate(CLIPS):
        write(f"golden/{COMMON[truth]}/{number % 12 + 1:02}.wav", wav(_click(number, RATE // 10)))
    for number in range(RECORDINGS):
        places = range(number * SEGMENTS, (number + 1) * SEGMENTS)
        write(f"dawn/site{number}.wav", wav(np.concatenate([_click(len(CLIPS) + at, WINDOW) for at in places])))
        write(f"field/site{number}.wav", Path(f"dawn/site{number}.wav").read_bytes())
        calls = [(3 * turn + 1, 3 * turn + 2, CODES[DAWN[at]]) for turn, at in enumerate(places)]
        write(f"dawn/site{number}.Table.1.selections.txt", raven(*calls))
    write_csv(
        "codes.csv", [{"code": CODES[name], "scientific_name": name, "common_name": COMMON[name]} for name in CODES]
    )
    write("models/labels/en_us.txt", "".join(f"{name}_{common}\n" for name, common in COMMON.items()))
    for name, results, logits in zip(("audio-model", "update"), ("old-results", "new-results"), _logits()):
        weight = np.pad(2 * logits.T, ((0, 0), (0, WINDOW - len(logits))))
        networks.linear_tflite(f"models/{name}.tflite", [1, WINDOW], {"scores": weight})
        _results(results, logits)
    for number in range(4):
        write(f"photos/{('Canis latrans', 'Vulpes vulpes')[number // 3]}/{number}.jpg", jpeg(100 + number))
    cameras.bursts(folder="traps"), cameras.results("old-speciesnet"), cameras.results("new-speciesnet", missed=[2])
    Path("datasets").mkdir()
    shutil.move(datasets.birdclef(species=4, each=2)["path"], "datasets/birdclef-2024")
    Traces(8, OFFICIAL_SUITE)


def serve(providers):
    """Points the bundled models that the pages name at the stand-in, which always hears a crow and sees a coyote."""
    for url, key in {
        "BOSON_API_BASE": "BOSON_API_KEY",
        **{f"{name}_BASE_URL": f"{name}_API_KEY" for name in ("GLM", "GEMINI", "GPT6_SOL")},
    }.items():
        os.environ.update({url: f"{providers.url}/v1", key: providers.KEY})
    os.environ["MY_API_KEY"] = providers.KEY

    def answer(call):
        if "image_url" in call.content[1]:
            return "ANIMAL: Canis latrans"
        return json.dumps({"answer": "A", "common_name": COMMON[CROW], "scientific_name": CROW})

    providers.answer = answer
