"""Large result files: python benchmarks/large_results.py wide|long|combined HOURS...

`wide` is a table of 500 species for every ten hours, as OpenSoundscape writes it. `long` is BirdNET's selection table
for each recording, with 2,400 rows an hour of 200 species, and `combined` is one such table for all. Recordings last
ten minutes, and each has one annotation. Memory is given beyond that of one recording with one species.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
from measure import BIN, medians, timed

from assets_tests.support.files import write

WINDOWS, RATE, ANNOTATED = 200, 1000, 30
FILES_IN_A_TABLE = 60
NAMES = [f"Genus avis{chr(97 + number // 26)}{chr(97 + number % 26)}" for number in range(500)]
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
SELECTIONS = RAVEN + "Common Name\tSpecies Code\tConfidence\tBegin Path\tFile Offset (s)\n"


def recordings(folder, count):
    for number in range(count):
        annotation = f"1\tSpectrogram 1\t1\t0.5\t2.5\t1\t2\t{NAMES[number % ANNOTATED]}\n"
        write(folder / f"set/{number}.Table.1.selections.txt", RAVEN + "Species\n" + annotation)
        samples = np.zeros(3 * WINDOWS * RATE, np.int16)
        samples[0] = number
        soundfile.write(folder / f"set/{number}.flac", samples, RATE)


def wide(folder, count, random, species=500):
    scores = [",".join(f"{each:.4f}" for each in random.uniform(0.001, 0.1, species)) for _ in range(WINDOWS)]
    for first in range(0, count, FILES_IN_A_TABLE):
        rows = (
            f"{number}.flac,{3 * window},{3 * window + 3},{scores[window]}\n"
            for number in range(first, min(first + FILES_IN_A_TABLE, count))
            for window in range(WINDOWS)
        )
        write(folder / f"results/{first}.csv", f"file,start_time,end_time,{','.join(NAMES[:species])}\n{''.join(rows)}")


def selections(number, random):
    cells = np.sort(random.choice(WINDOWS * 200, 400, replace=False))
    return "".join(
        f"{row}\tSpectrogram 1\t1\t{3 * window}\t{3 * window + 3}\t0\t15000\t{NAMES[species]}\tavis{species}\t"
        f"{score:.4f}\tD:\\survey\\{number}.flac\t{3 * window}\n"
        for row, (window, species, score) in enumerate(zip(*divmod(cells, 200), 0.1 + 0.9 * random.random(400) ** 3))
    )


def long(folder, count, random):
    for number in range(count):
        write(folder / f"results/{number}.BirdNET.selection.table.txt", SELECTIONS + selections(number, random))


def combined(folder, count, random):
    write(folder / "results/all.txt", SELECTIONS + "".join(selections(number, random) for number in range(count)))


def gate(folder):
    options = ["--model", "results", "--dataset", "set", "--output", "out.md", "--save-baseline", "baseline.json"]
    return timed(BIN / "orpheus-model-eval", *options, cwd=folder)


def main(layout, *hours):
    make, sizes = {"wide": wide, "long": long, "combined": combined}[layout], {}

    def one_round(root):
        recordings(root / "least", 1)
        wide(root / "least", 1, np.random.default_rng(0), species=1)
        costs = {"least": gate(root / "least")}
        for each in hours:
            folder, name = Path(root, each), f"{each} hours"
            recordings(folder, 6 * int(each))
            make(folder, 6 * int(each), np.random.default_rng(0))
            sizes[name] = sum(path.stat().st_size for path in (folder / "results").iterdir()) / 1e6
            costs[name] = gate(folder)
        return costs

    costs = medians(one_round)
    for name, size in sizes.items():
        memory = costs[name].megabytes - costs["least"].megabytes
        print(f"{name}: {size:.0f} MB of results, {memory / size:.1f} times that in memory")


if __name__ == "__main__":
    main(*sys.argv[1:])
