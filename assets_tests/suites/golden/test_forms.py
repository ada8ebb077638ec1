"""Manifests as people save them, and the cases that have hurt users of other tools."""

import json
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from assets_tests.support import sounds
from assets_tests.support.files import write
from assets_tests.support.sounds import CROW, JAY
from assets_tests.support.steps import load
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError

TRUTHS = [CROW, CROW, JAY]
ROWS = [[f"audio/0{number}.wav", truth] for number, truth in enumerate(TRUTHS)]
RECORDS = [{"file": path, "species": truth} for path, truth in ROWS]


def text(header="path,label", delimiter=",", rows=ROWS):
    return "".join(delimiter.join(row) + "\r\n" for row in [header.split(","), *rows])


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("made.xlsx")
    return Path("made.xlsx").read_bytes()


def tasks():
    return load({"kind": "golden", "path": "golden"})


def replace_manifest(name, content):
    sounds.golden(TRUTHS)
    clean = tasks()
    Path("golden/manifest.csv").unlink()
    write(f"golden/{name}", content() if callable(content) else content)
    return clean


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("manifest.tsv", text(delimiter="\t").encode("utf-16")),
        ("manifest.tsv", text(delimiter="\t").encode("utf-16-be")),
        ("Manifest.CSV", ("Étude;\n\n" + text(" FileName , Scientific Name ", ";") + ";\n").encode("cp1252")),
        ("labels.csv", text(rows=ROWS[::-1]).encode("utf-8-sig")),
        ("manifest.csv", text(rows=[[path.upper().replace("/", "\\"), f" {name.upper()} "] for path, name in ROWS])),
        ("manifest.csv", text("path,species,label", rows=[[*row, "song"] for row in ROWS])),
        ("manifest.json", json.dumps(RECORDS, indent=1).encode("utf-16")),
        ("manifest.json", json.dumps({"version": 2, "recordings": RECORDS})),
        ("labels.json", json.dumps(dict(ROWS))),
        ("manifest.txt", text(delimiter="\t").encode("utf-16")),
        ("manifest.csv", text("file,common_name,label", rows=[[*row, "song"] for row in ROWS])),
        ("manifest.csv", text("path,label,species", rows=[[*row, ""] for row in ROWS])),
        (
            "manifest.csv",
            "File:,set,Updated:,2025\n" + text(",path,label,kind", rows=[["1", *r, "audio"] for r in ROWS]),
        ),
        ("manifest.json", json.dumps({path: {"label": name} for path, name in ROWS})),
        ("manifest.json", json.dumps({"columns": ["path", "label"], "data": ROWS})),
        (
            "manifest.json",
            json.dumps({"path": {n: row[0] for n, row in enumerate(ROWS)}, "label": dict(enumerate(TRUTHS))}),
        ),
        ("manifest.jsonl", "\r\n\r\n".join(map(json.dumps, RECORDS))),
        (
            "manifest.xlsx",
            lambda: workbook(Notes=[["Read me"]], Set=[["Golden set"], [], ["File", "Label"], *ROWS, []]),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_each_form_gives_the_tasks_of_the_clean_file(name, content):
    clean, found = replace_manifest(name, content), tasks()
    assert found.tasks_hash == clean.tasks_hash
    assert sorted((task.task_id, task.truth.capitalize()) for task in found.tasks) == list(map(tuple, ROWS))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("manifest.xlsx", lambda: workbook(A=[["path", "label"], *ROWS], B=[["path", "label"]]), "sheets A and B"),
        ("manifest.json", json.dumps({"train": RECORDS, "test": RECORDS}), r"more than one list of rows \(train, test"),
        ("manifest.json", '{"audio/00.wav": "Crow", "audio/00.wav": "Jay"}', "key audio/00.wav twice"),
        ("manifest.jsonl", json.dumps(RECORDS[0]) + '\n{"file": ', "not valid JSON.*line 2"),
        ("manifest.csv", text(rows=[*ROWS, [ROWS[0][0], JAY]]), f"row 5: .* row 2 as {CROW}, and here as {JAY}"),
        ("manifest.csv", text(rows=[*ROWS, ["copy.wav", JAY]]), "copy.wav is labelled .* same file as audio/00.wav"),
        (
            "manifest.csv",
            text("path,label,notes", rows=[[*ROWS[0], '"faint'], *ROWS[1:]]),
            "row 2: a quote is left open",
        ),
        ("manifest.csv", text("path,common_name,label", rows=[[*r, "Flight call"] for r in ROWS]), "delete the column"),
        ("labels.csv", text("clip,label"), "(?s)needs a header row .* move it out of the folder"),
        ("notes.txt", "", "copy.wav is in no species' folder"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_is_truly_ambiguous_names_the_cause(name, content, cause):
    replace_manifest(name, content)
    shutil.copy("golden/audio/00.wav", "golden/copy.wav")
    with pytest.raises(WildlifeError, match=cause):
        tasks()


def test_a_folder_for_each_species_is_the_manifest_that_lists_them():
    paths = [f"audio/{name.lower().replace(' ', '_')}/{number}.WAV" for number, name in enumerate(TRUTHS)]
    for number, path in enumerate(paths):
        write(f"golden/{path}", sounds.level(number))
    for clutter in ("._0.WAV", "Thumbs.db", "0.png"):
        write(Path("golden", paths[0]).with_name(clutter), "junk")
    found = tasks()
    write("golden/manifest.csv", text(rows=list(zip(paths, TRUTHS))))
    assert found.tasks_hash == tasks().tasks_hash and sum(found.left_out.values()) == 1


def test_a_mark_makes_another_name_outside_the_latin_script():
    sounds.golden(["カラ", "ガラ", "Rüppell", "Ruppell"])
    assert len(tasks().labels) == 3


def evaluated():
    return ModelEvaluator().evaluate("models/m.onnx", "golden")


@pytest.mark.parametrize("classes", [[CROW, JAY], [JAY]])
def test_one_species_with_no_hits_scores_zero(classes):
    sounds.golden([CROW] * 3)
    sounds.classifier("m", [JAY] * 3, classes)
    report = ModelEvaluator(baseline="models/m.onnx").evaluate("models/m.onnx", "golden")
    assert (report.per_species[CROW].f1, report.overall_accuracy, report.mean_auroc) == (0, 0, None)
    assert report.verdict == "incomplete"


def test_new_audio_or_labels_at_the_same_paths_never_return_the_old_result():
    sounds.golden(TRUTHS)
    sounds.classifier("m", [*TRUTHS, JAY])
    assert evaluated().overall_accuracy == 1
    write("golden/audio/00.wav", sounds.level(3))
    assert evaluated().overall_accuracy == 2 / 3
    write("golden/manifest.csv", text(rows=[[path, CROW] for path, _ in ROWS]))
    assert evaluated().overall_accuracy == 1 / 3


def test_empty_and_cut_off_files_are_named_but_silent_short_and_streamed_ones_are_scored():
    sounds.golden([CROW] * 3)
    sounds.classifier("m", [CROW] * 3)
    whole = sounds.level(0)
    for number, data in enumerate([b"", whole[:-2], sounds.wav(np.zeros(0))]):
        write(f"golden/audio/0{number}.wav", data)
    with pytest.raises(WildlifeError, match=r"(?s)00.wav is an empty.*01.wav is cut off.*02.wav holds no sound"):
        evaluated()
    streamed = whole[:40] + b"\xff" * 4 + whole[44:]
    for number, data in enumerate([sounds.wav(np.zeros(48_000)), sounds.wav(np.ones(1) / 128), streamed]):
        write(f"golden/audio/0{number}.wav", data)
    assert evaluated().per_species[CROW].sample_count == 3


def silent_wav(path, seconds, rate):
    """A sparse file, which takes no room on the disk."""
    size = seconds * rate * 2
    header = sounds.wav(np.zeros(0), rate)
    with write(path, header[:4] + struct.pack("<I", size + 36) + header[8:40] + struct.pack("<I", size)).open(
        "ab"
    ) as f:
        f.truncate(size + 44)


@pytest.mark.slow
def test_an_hour_at_192_khz_takes_under_500_mb():
    silent_wav(f"golden/{CROW}/hour.wav", 3600, 192_000)
    write("models/labels.txt", f"{CROW}\n{JAY}\n")
    write("models/m.onnx", sounds.lookup_model(np.eye(2), 144_000).SerializeToString())
    script = (
        "import wildlife_assets as w; print(w.ModelEvaluator().evaluate('models/m.onnx', 'golden').overall_accuracy)\n"
    )
    script += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    accuracy, peak_kb = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.split()
    assert float(accuracy) == 1 and int(peak_kb) * 1024 < 500e6


def test_a_recording_past_the_limit_is_refused():
    silent_wav(f"golden/{CROW}/days.wav", 25 * 3600, 100)
    sounds.classifier("m", [CROW])
    with pytest.raises(WildlifeError, match=r"days.wav is longer than the limit of 24 hours"):
        evaluated()
