"""A field set of noise, result files that report what a test dictates, and a listener who knows the truth."""

import csv
from pathlib import Path

import numpy as np

from assets_tests.support import sounds
from assets_tests.support.files import model, suite, write, write_csv
from assets_tests.support.sounds import COMMON, CROW, JAY, WREN
from assets_tests.support.steps import gate_run
from wildlife_assets import ModelEvaluator

RATE, FILES, SEGMENTS = 1000, 6, 100
EVERYWHERE = range(FILES * SEGMENTS)
TRUTH = {CROW: set(EVERYWHERE[::2]), JAY: set(EVERYWHERE[::3]), WREN: set(EVERYWHERE[::5])}
"""The segments, numbered on through the files, in which each species calls."""
COLUMNS = ["path", "start", "end", "label", "present"]


def path_of(number):
    return f"site{number % 2}/{number}.wav"


def recordings(files=FILES):
    for number in range(files):
        noise = np.random.RandomState(number).normal(0, 0.01, 3 * SEGMENTS * RATE)
        write(f"field/{path_of(number)}", sounds.wav(noise, RATE))


def place(segment):
    start = 3 * (segment % SEGMENTS)
    return {"path": path_of(segment // SEGMENTS), "start": start, "end": start + 3}


def results(name, reported):
    rows = [
        {**place(segment), "label": f"{species}_{COMMON.get(species, species)}", "score": 0.9}
        for species, segments in reported.items()
        for segment in sorted(segments)
    ]
    return write_csv(f"{name}.csv", [*rows, {**place(0), "label": "Engine_Engine", "score": 0.01}])


def pair(changes, baseline=TRUTH):
    """Writes the set, old.csv, and new.csv in which some species are reported elsewhere."""
    recordings()
    results("old", baseline), results("new", {**baseline, **changes})


def without_every(species, nth):
    return {species: TRUTH[species] - set(sorted(TRUTH[species])[::nth])}


def as_a_suite(**keys):
    for name in ("old", "new"):
        model(name, adapter="results", path=f"{name}.csv")
    dataset = {"kind": "field", "path": "field", "verifications": "verified.csv"}
    suite("f", **{"dataset": dataset, "models": ["new"], "gate": {"baseline": "old"}, **keys})


def judged(new="new.csv", dataset="field", reason=None, **options):
    gate = ModelEvaluator(**{"baseline": "old.csv", "verifications": "verified.csv", **options})
    return gate_run(gate, new, dataset, reason=reason)


def truly(question, truth=TRUTH):
    segment = int(Path(question["path"]).stem) * SEGMENTS + int(float(question["start"])) // 3
    return "yes" if segment in truth.get(question["label"], ()) else "no"


def answer(questions, listener=truly, table="verified.csv"):
    is_new = not Path(table).exists()
    with Path(table).open("a", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, COLUMNS)
        if is_new:
            writer.writeheader()
        writer.writerows({**each, "present": listener(each)} for each in questions)


def listen(listener=truly, until=("passed", "regressed"), **options):
    """Answers each report's questions until there is such a verdict, or no question is left."""
    run = judged(**options)
    while run.report.verdict not in until and run.report.questions:
        answer(run.report.questions, listener)
        run = judged(**options)
    return run
