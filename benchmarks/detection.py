"""What detection costs: python benchmarks/detection.py hour|day WEIGHTS.tflite RECORDING, or regrade [HOURS ...]

`hour` and `day` loop a real recording into one long file. `hour` is timed beside bare inference on every core.
`regrade` judges a trivial model of 200 species at a new cut-off, against a saved baseline, with its scores cached.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from gate import RATE, WINDOW, bare_inference
from measure import BIN, medians, ratio, timed

from assets_tests.support import sounds
from assets_tests.support.files import write, write_csv
from wildlife_assets.media import audio

GATE = [BIN / "orpheus-model-eval", "--dataset", "set", "--output", "report.md"]
SPECIES, SEGMENTS, SLOW_RATE = 200, 100, 100


def looped(folder, recording, hours, rate):
    samples = audio.load(Path(recording), rate)
    with soundfile.SoundFile(write(folder / "set/long.wav", ""), "w", rate, 1, "PCM_16") as file:
        while file.frames < hours * 3600 * rate:
            file.write(samples[: hours * 3600 * rate - file.frames])
    calls = [
        {"path": "long.wav", "start": at, "end": at + 2, "label": "Eastern Towhee"} for at in range(0, hours * 3600, 9)
    ]
    write_csv(folder / "set/manifest.csv", calls)


def cold(folder, weights):
    cost = timed(*GATE, "--model", Path(weights).absolute(), "--save-baseline", "b.json", cwd=folder)
    print(f"cache: {sum(path.stat().st_size for path in folder.glob('data/cache/outputs/**/*.npz')) / 1e6:.1f} MB")
    return cost


def hour(weights, recording):
    def one_round(folder):
        looped(folder, recording, 1, 32_000)
        windows = list(audio.windows(audio.stream(folder / "set/long.wav", RATE), WINDOW, WINDOW, RATE))
        return {"bare inference": bare_inference(weights, windows), "one hour": cold(folder, weights)}

    ratio(medians(one_round), "one hour", "bare inference")


def day(weights, recording):
    with tempfile.TemporaryDirectory() as folder:
        looped(Path(folder), recording, 24, 16_000)
        print("24 hours", cold(Path(folder), weights))


def many_hours(folder, hours):
    """Recordings of five minutes, with two species in each segment and about as many detections."""
    rng, names, rows = np.random.RandomState(0), [f"Genus species{number}" for number in range(SPECIES)], []
    heard = np.resize(rng.permutation(SPECIES), (127, 2))
    logits = rng.normal(-9, 2.5, (127, SPECIES))
    np.put_along_axis(logits, heard, rng.normal(1, 2, heard.shape), axis=1)
    for number in range(hours * 12):
        levels = rng.randint(127, size=SEGMENTS)
        write(folder / f"set/{number}.wav", sounds.wav(np.repeat((levels + 1) / 128, 3 * SLOW_RATE), SLOW_RATE))
        rows += [
            {"path": f"{number}.wav", "start": 3 * at + 1, "end": 3 * at + 2, "label": names[species]}
            for at, level in enumerate(levels)
            for species in heard[level]
        ]
    write_csv(folder / "set/manifest.csv", rows)
    write(folder / "m.onnx", sounds.lookup_model(logits, 3 * SLOW_RATE).SerializeToString())
    write(folder / "labels.txt", "\n".join(names))
    write(folder / "m.yaml", f"adapter: onnx\npath: m.onnx\nsample_rate: {SLOW_RATE}\n")


def regrade(*sizes):
    for hours in map(int, sizes or (10, 100)):
        with tempfile.TemporaryDirectory() as name:
            many_hours(folder := Path(name), hours)
            time.sleep(2)  # a file's hash is remembered only once its times have settled
            timed(*GATE, "--model", "m.yaml", "--save-baseline", "set/baseline.json", cwd=folder)
            for cut_off in (0.2, 0.3, 0.4):
                print(
                    f"{hours} hours at {cut_off}",
                    timed(*GATE, "--model", "m.yaml", "--min-confidence", cut_off, cwd=folder, exits=(0, 1)),
                )


if __name__ == "__main__":
    {"hour": hour, "day": day, "regrade": regrade}[sys.argv[1]](*sys.argv[2:])
