"""Annotated recordings whose segments are told apart by their level, and ONNX models with dictated scores."""

import numpy as np

from assets_tests.support import sounds
from assets_tests.support.files import model, suite, write, write_csv
from assets_tests.support.sounds import COMMON, CROW, JAY, WREN

RATE, RECORDINGS, SEGMENTS = 1000, 8, 10
CLASSES = list(COMMON)
TRUTH = np.random.RandomState(0).rand(RECORDINGS * SEGMENTS, 4) < [0.4, 0.3, 0.3, 0]
LOGITS = np.where(TRUTH, 1.5, -3.5) + np.random.RandomState(1).normal(0, 1.2, TRUTH.shape) * [1, 1, 1, 0]
DATASET = {"kind": "golden", "path": "dawn"}
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tSpecies\n"


def silence(path, seconds):
    return write(path, sounds.wav(np.zeros(round(seconds * RATE)), RATE))


def raven(*selections):
    rows = (
        f"{n}\tSpectrogram 1\t1\t{start}\t{end}\t1000\t3000\t{label}\n"
        for n, (start, end, label) in enumerate(selections)
    )
    return RAVEN + "".join(rows)


def dawn():
    rows = []
    for number in range(RECORDINGS):
        levels = (np.arange(SEGMENTS) + number * SEGMENTS + 1) / 128
        write(f"dawn/{number}.wav", sounds.wav(np.repeat(levels, 3 * RATE), RATE))
        rows += [
            {
                "path": f"{number}.wav",
                "start": 3 * at + 1,
                "end": 3 * at + 2,
                "scientific_name": name,
                "common_name": COMMON[name],
            }
            for at in range(SEGMENTS)
            for column, name in enumerate((CROW, JAY, WREN))
            if TRUTH[number * SEGMENTS + at, column]
        ]
    write_csv("dawn/manifest.csv", rows)


def detector(name, logits=LOGITS, classes=CLASSES, **keys):
    write(f"models/{name}_Labels.txt", "".join(f"{known}_{COMMON[known]}\n" for known in classes))
    write(f"models/{name}.onnx", sounds.lookup_model(logits, 3 * RATE).SerializeToString())
    return model(name, adapter="onnx", path=f"models/{name}.onnx", sample_rate=RATE, **keys)


def gated(logits=LOGITS, suite_keys=None, **keys):
    """The suite `d`, in which the model `new` is held to `old`."""
    dawn()
    detector("old"), detector("new", logits, **keys)
    suite(
        "d",
        **{
            "dataset": DATASET,
            "task": "detection",
            "models": ["new"],
            "gate": {"baseline": "old"},
            **(suite_keys or {}),
        },
    )
