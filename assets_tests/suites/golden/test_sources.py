"""Which file is the truth, and what becomes of every other file in a set's folder."""

import gzip
import random
import shutil
from pathlib import Path

import pytest
from PIL import Image

from assets_tests.support.files import write
from assets_tests.support.soundscapes import RAVEN, raven, silence
from assets_tests.support.steps import load
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_text

SET = {"kind": "golden", "path": "set"}
CALLS = [(0.5, 2.5, "Rook"), (3.5, 5.5, "Jay")]


def annotated():
    for number in range(2):
        silence(f"set/{number}.wav", 9 + number / 10)
        write(f"set/{number}.Table.1.selections.txt", raven(*CALLS))
    return load(SET, task="detection")


def folders():
    silence("set/Rook/0.wav", 1), silence("set/Jay/1.wav", 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v2.3.csv", "path,start,end,label,score\n0.wav,6,9,Jay,0.9\n"),
        ("wide.csv", "file,start_time,end_time,Rook,Jay\n0.wav,0,3,0.93,0.0\n0.wav,3,6,0.1,0.2\n"),
        ("new/0.selections.txt", RAVEN.replace("\n", "\tScore\n") + "1\tSpectrogram 1\t1\t6\t9\t0\t9\tJay\t0.9\n"),
        ("0_audacity.txt", "6.0\t9.0\tJay (0.93)\n"),
        ("0.BirdNET.results.txt", ""),
        ("sites.csv", "file,site\n0.wav,marsh\n"),
        ("0.Table.1.selections.txt.bak", raven(*CALLS[:1])),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_a_stray_file_changes_no_task_and_is_named(name, content):
    clean = annotated()
    write(f"set/{name}", content)
    found = load(SET, task="detection")
    assert found.tasks_hash == clean.tasks_hash and [name in reason for reason in found.left_out] == [True]
    assert [(each.format, each.files, each.count) for each in found.inputs] == [("Raven selection table", 2, 4)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("0.Table.1.selections - Copy.txt", raven(*CALLS, (7, 8, "Jay")), "both annotate 0.wav"),
        ("old/0.txt", raven((0.5, 2.5, "Owl")), "both annotate 0.wav"),
        ("0.txt", RAVEN, "both annotate 0.wav"),
        ("labels.csv", "path,label\n0.wav,Jay\n", "unclear which to use"),
        ("manifest.csv", "path,label,confidence\n0.wav,Jay,0.8\n", "the score column confidence"),
        ("manifest.csv", "path,true_label,label\n0.wav,Rook,Jay\n", "label and true_label, which differ"),
        ("manifest.csv", "file,audio,label\n0.wav,1.wav,Jay\n", "file and audio, which differ"),
        ("2.wac", "sound", "a type that is not read: 2.wac"),
        ("../set.dvc", "outs:\n- md5: 0.dir\n  nfiles: 6\n  path: set\n", "lists 6 files, but .* holds 4"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_what_could_change_the_verdict_is_refused(name, content, cause):
    annotated()
    write(f"set/{name}", content)
    with pytest.raises(WildlifeError, match=cause):
        load(SET, task="detection")


def test_exact_copies_and_a_table_for_another_species_are_taken_in():
    clean = annotated()
    shutil.copy("set/0.Table.1.selections.txt", "set/0.Table.1.selections (1).txt")
    assert load(SET, task="detection").tasks_hash == clean.tasks_hash
    write("set/0.Table.2.selections.txt", raven((7, 8, "Owl")))
    found = load(SET, task="detection")
    assert "Owl" in found.labels and "merged for 0.wav" in found.label_source


@pytest.mark.parametrize(
    "manifest",
    [
        "path,label,confidence\nRook/0.wav,Rook,high\nJay/1.wav,Jay,low\n",
        "path,label,confidence\nRook/0.wav,Rook,5\nJay/1.wav,Jay,1\n",
        "path,label,verified\nRook/0.wav,Rook,yes\nJay/1.wav,Jay,\n",
        "path,true_label,prediction,score\nRook/0.wav,Rook,Jay,0.5\nJay/1.wav,Jay,Jay,0.9\n",
        "filename,file_path,label\n0.wav,Rook/0.wav,Rook\n1.wav,Jay/1.wav,Jay\n",
    ],
    ids=["confidence in words", "a rating", "nothing rejected", "the truth beside an answer", "two paths that agree"],
)
def test_columns_that_leave_no_doubt_do_no_harm(manifest):
    folders()
    clean = load(SET)
    write("set/manifest.csv", manifest)
    assert load(SET).tasks_hash == clean.tasks_hash


@pytest.mark.parametrize(
    "rows", ["Rook/0.wav,Rook\n", "Rook/0.wav,Rook\nJay/1.wav,Rook\nJay/2.wav,Jay\n"], ids=["some", "other"]
)
def test_a_stray_list_does_not_overrule_the_species_folders(rows):
    folders(), silence("set/Jay/2.wav", 3)
    table = write("set/mistakes.csv", "path,label\n" + rows)
    with pytest.raises(WildlifeError, match=r"disagree on Jay/1\.wav"):
        load(SET)
    table.rename("set/labels.csv")
    assert len(load(SET).tasks) == rows.count("\n")


def test_a_manifest_is_no_file_of_ours_for_having_one_of_our_words():
    folders()
    write("set/labels.csv", '# NOTE: checked\n"path","label","status"\n"Rook/0.wav","Owl","accepted"\n')
    assert list(load(SET).labels) == ["Owl"]


def test_the_results_that_are_judged_are_never_the_truth():
    folders()
    write("set/new.csv", "path,Owl,Tit\nRook/0.wav,0,1\nJay/1.wav,1,0\n")
    with pytest.raises(WildlifeError, match="labels were read from it too"):
        ModelEvaluator().evaluate("set/new.csv", "set")


def test_a_video_among_photos_and_a_spectrogram_among_recordings_are_left_out():
    folders()
    silence("set/Jay/2.caf", 3), write("set/Jay/1.png", "picture")
    found = load(SET)
    assert (len(found.tasks), found.left_out) == (3, {"files of other types (Jay/1.png)": 1})
    write("trap/Fox/0.MP4", "video")
    for number in range(2):
        Image.new("RGB", (8, 8), (90 * number, 0, 0)).save(f"trap/Fox/{number}.JPG")
    found = load({"kind": "golden", "path": "trap"})
    assert (found.modality, len(found.tasks), found.left_out) == ("image", 2, {"videos (Fox/0.MP4)": 1})


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_text_past_its_limit_is_refused(pack):
    path = write("list.txt", pack(b"a" * 1000))
    assert len(read_text(path, 1000)) == 1000
    with pytest.raises(WildlifeError, match="larger than the limit"):
        read_text(path, 999)


HEARD = {"old": [(0, "Rook"), (3, "Jay")], "new": [(0, "Rook"), (3, "Jay"), (6, "Jay")]}
"""The update adds a jay that is not there, in both recordings."""


def results(model, header="path,start,end,label,score", end=",0.9"):
    rows = (f"{number}.wav,{at},{at + 3},{name}{end}\n" for number in range(2) for at, name in HEARD[model])
    return f"{header}\n{''.join(rows)}"


def tables():
    return sorted(Path("set").rglob("*.selections.txt"))


def stray_results(rng):
    as_raven = raven(*((at, at + 3, f"{name}\t0.9") for at, name in HEARD["new"])).replace("Species", "Species\tScore")
    wide = "".join(f"{number}.wav,{at},{at + 3},0.1,0.9\n" for number in range(2) for at in (3, 6))
    name, content = rng.choice(
        [
            ("v2.csv", results("new")),
            ("labels.csv", results("new", "file,start_time,end_time,species,confidence")),
            ("export.tsv", results("new", "path,start,end,label,prob,verify", ",0.9,").replace(",", "\t")),
            ("wide.csv", "file,start_time,end_time,Rook,Jay\n" + wide),
            ("0.selection.table.txt", as_raven),
            ("1_audacity.txt", "".join(f"{at}\t{at + 3}\t{name} (0.90)\n" for at, name in HEARD["new"])),
            ("no-scores.csv", results("new", "path,start,end,label", "")),
        ]
    )
    write(Path("set", rng.choice(["", "", "out"]), name), content)


def copied_table(rng):
    table = rng.choice(tables())
    copy = rng.choice([f"{table.stem} - Copy.txt", f"backup/{table.name}", f"{table.name}.bak", f"{table.stem}.csv"])
    write(table.parent / copy, rng.choice([table.read_bytes(), raven(*CALLS, (6.5, 8.5, "Jay"))]))


def other_columns(rng):
    table = rng.choice(tables())
    heading, value = rng.choice([("Notes", "Jay?"), ("Annotation", "song"), ("Confidence", "high"), ("Score", "3")])
    rows = [line.split("\t") for line in table.read_text().splitlines()]
    rows = [[*row, value if number else heading] for number, row in enumerate(rows)]
    order = rng.sample(range(len(rows[0])), len(rows[0]))
    write(table, "".join("\t".join(row[at] for at in order) + "\r\n" for row in rows))


def other_type(rng):
    name = rng.choice(["0.png", "site.JPG", "clip.mov", "notes.txt", "Thumbs.db", "log.xlsx", "old.zip", "2.wac"])
    write(Path("set", name), rng.choice([b"", b"Recorded in May", b"\x00\x01\x02"]))


def renamed(rng):
    file = rng.choice(sorted(Path("set").glob("*.wav")) + tables()[1:])
    name = rng.choice([file.name.upper(), f"dawn {file.name}", f"more/{file.name}", f"{file.name}.old"])
    (file.parent / name).parent.mkdir(exist_ok=True)
    file.rename(file.parent / name)


def outcome():
    try:
        return ModelEvaluator(baseline="old.csv", min_confidence=0.25).evaluate("new.csv", "set").verdict
    except WildlifeError:
        return "refused"


def test_a_blocked_update_never_passes_however_its_folder_is_disturbed():
    write("old.csv", results("old")), write("new.csv", results("new"))
    outcomes = {}
    for seed in range(60):
        rng = random.Random(seed)
        shutil.rmtree("set", ignore_errors=True)
        annotated()
        for disturb in rng.choices([stray_results, copied_table, other_columns, other_type, renamed], k=1 + seed % 4):
            disturb(rng)
        outcomes.setdefault(outcome(), []).append(seed)
    assert outcomes.keys() <= {"regressed", "refused", "incomplete"}, outcomes
    assert len(outcomes["regressed"]) > 20, "a reader that refused everything would never pass either"
