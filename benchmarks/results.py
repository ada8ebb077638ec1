"""Judging result files beside BirdNET-Analyzer's evaluation: python benchmarks/results.py DATA [BIRDNET_EVALUATE]

DATA is the folder of real test data. Powdermill's three recordings, their Raven tables and BirdNET's results are copied
100 times, which makes 25 hours. Each copy of a recording gets a tag of its own, so that all must be hashed.
"""

import sys
from pathlib import Path

from measure import BIN, medians, ratio, timed

from assets_tests.support.files import read_csv, write

COPIES = 100
HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tCommon Name\tSpecies Code\t"
    "Confidence\tBegin Path\tFile Offset (s)\n"
)


def copies(data, folder):
    source, found = data / "soundscapes", read_csv(data / "results/powdermill/birdnet-v2.4.csv")
    codes = {row["scientific_name"]: row["true_alpha"] for row in read_csv(source / "ibp-alpha-codes_2021.csv")}
    for recording in sorted(source.glob("powdermill/audio/*.mp3")):
        annotations = (source / f"powdermill/raven/{recording.stem}.Table.1.selections.txt").read_bytes()
        for copy in range(COPIES):
            name = f"{recording.stem}_{copy:03}"
            write(folder / f"set/audio/{name}.mp3", recording.read_bytes() + f"TAG{name}".encode().ljust(128, b"\0"))
            write(folder / f"set/raven/{name}.Table.1.selections.txt", annotations)
            rows = (
                f"{number}\tSpectrogram 1\t1\t{row['Start (s)']}\t{row['End (s)']}\t0\t15000\t{row['Common name']}\t"
                f"{codes.get(row['Scientific name'], '')}\t{row['Confidence']}\t"
                f"D:\\survey\\{name}.mp3\t{row['Start (s)']}\n"
                for number, row in enumerate(found, start=1)
                if row["File"].endswith(recording.name)
            )
            write(folder / f"results/{name}.BirdNET.selection.table.txt", HEADER + "".join(rows))


def main(data, peer=None):
    data = Path(data).absolute()
    gate = [BIN / "orpheus-model-eval", "--model", "results", "--dataset", "set", "--output", "report.md"]
    gate += ["--taxonomy", data / "soundscapes/ibp-alpha-codes_2021.csv", "--save-baseline", "baseline.json"]

    def one_round(folder):
        copies(data, folder)
        costs = {"cold": timed(*gate, cwd=folder)}
        write(folder / "results/Recording_1_Segment_08_000.BirdNET.selection.table.txt", HEADER)
        costs["new results of a known set"] = timed(*gate, cwd=folder)
        if peer:
            columns = '{"Start Time": "Begin Time (s)", "End Time": "End Time (s)", "Class": "%s"%s}'
            options = ["--annotation_path", "set/raven", "--prediction_path", "results", "--threshold", "0.25"]
            options += ["--columns_annotations", columns % ("Species", "")]
            options += ["--columns_predictions", columns % ("Species Code", ', "Confidence": "Confidence"')]
            costs["birdnet-evaluate"] = timed(peer, *options, cwd=folder)
        return costs

    costs = medians(one_round)
    for name in ("cold", "new results of a known set"):
        ratio(costs, "birdnet-evaluate", name)


if __name__ == "__main__":
    main(*sys.argv[1:])
