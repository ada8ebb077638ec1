"""Gating a season of camera-trap results by the sequence: python benchmarks/cameras.py [PHOTOS ...]

Each set has bursts of four tiny photos from 50 cameras, 60% of them blank and the rest of 20 species. The results are
SpeciesNet's, with a box for each animal. The update answers 2% of the bursts otherwise than the baseline.
"""

import json
import random
import sys

from measure import BIN, medians, ratio, timed

from assets_tests.support.cameras import jpeg
from assets_tests.support.files import write, write_csv

FRAMES, CAMERAS = 4, 50
SPECIES = [f"{n};mammalia;order{n % 3};family{n % 6};genus;{chr(97 + n) * 3};animal {n}" for n in range(20)]
BLANK = "b;;;;;;blank"


def path_of(burst, frame):
    return f"camera{burst % CAMERAS}/IMG_{burst // CAMERAS * FRAMES + frame:05}.JPG"


def golden(folder, truths):
    photo, rows = jpeg(0), []
    for burst, truth in enumerate(truths):
        for frame in range(FRAMES):
            path = path_of(burst, frame)
            write(folder / "set" / path, photo[:2] + b"\xff\xfe\x00\x0a" + b"%08d" % len(rows) + photo[2:])
            label = "" if truth == BLANK else truth.rpartition(";")[2]
            rows.append({"path": path, "label": label, "sequence": burst, "camera": path.partition("/")[0]})
    write_csv(folder / "set/manifest.csv", rows)


def results(path, answers, rng):
    def entry(burst, frame, answer):
        found = {"class": answer, "score": round(rng.uniform(0.3, 1), 4)}
        box = {"label": "animal", "conf": 0.9, "bbox": [0.1, 0.2, 0.3, 0.4], "processed_classification": found}
        return {"filepath": f"/survey/{path_of(burst, frame)}", "detections": [] if answer == BLANK else [box]}

    entries = [entry(burst, frame, answer) for burst, answer in enumerate(answers) for frame in range(FRAMES)]
    write(path, json.dumps({"predictions": entries}))


def prepare(folder, photos):
    rng = random.Random(1)

    def redrawn(answers, share):
        return [rng.choice([*SPECIES, *[BLANK] * 30]) if rng.random() < share else each for each in answers]

    truths = redrawn([BLANK] * (photos // FRAMES), 1)
    golden(folder, truths)
    old = redrawn(truths, 0.1)
    results(folder / "old.json", old, rng)
    results(folder / "new.json", redrawn(old, 0.02), rng)


def main(*sizes):
    gate = [BIN / "orpheus-model-eval", "--dataset", "set", "--per", "sequence", "--output", "report.html"]
    sizes = list(map(int, sizes or (50_000, 200_000)))

    def one_round(root):
        costs = {}
        for photos in sizes:
            folder = root / str(photos)
            prepare(folder, photos)
            first = timed(*gate, "--model", "old.json", "--save-baseline", "set/baseline.json", cwd=folder)
            costs[f"{photos:,} photos, first reading"] = first
            costs[f"{photos:,} photos, new results"] = timed(*gate, "--model", "new.json", cwd=folder, exits=(0, 1))
        return costs

    costs = medians(one_round)
    ratio(costs, *(f"{photos:,} photos, new results" for photos in (sizes[-1], sizes[0])), cpu=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
