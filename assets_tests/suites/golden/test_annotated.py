"""Each way of keeping truth gives the same segments, and what does not fit is named."""

import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from assets_tests.support import sounds
from assets_tests.support.files import read_csv, write
from assets_tests.support.sounds import CROW, JAY
from assets_tests.support.soundscapes import RAVEN, raven, silence
from assets_tests.support.steps import load
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import NeedsDetection, WildlifeError

SET = {"kind": "golden", "path": "set"}
CALLS = [(0.5, 1.5, "Rook"), (2.9, 4.0, "Jay"), (5.5, 6.5, "Rook")]
CELLS = {"a.wav": {"Jay": {1}, "Rook": {0, 1, 2}}, "b.wav": {}}
WITH_FILES = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tAnnotation\n"
FORMS = {
    "manifest": {
        "manifest.csv": "path,start,end,label\n" + "".join(f"a.wav,{a},{b},{c}\n" for a, b, c in CALLS) + "b.wav,,,\n"
    },
    "decimal commas and minutes": {
        "manifest.csv": "file;Start (s);End (s);species\na.wav;0,5;1,5;Rook\na.wav;0:02.9;0:04;Jay\n"
        "a.wav;5,5;6,5;Rook\nb.wav;;;nocall\n"
    },
    "raven": {"a.Table.1.selections.txt": raven(*CALLS), "b.Table.1.selections.txt": RAVEN},
    "raven in two views": {
        "tables/A.wav.selections.txt": raven(*CALLS)
        + raven(*((a, b, "") for a, b, _ in CALLS)).replace(RAVEN, "").replace("Spectrogram", "Waveform"),
        "tables/b.selections.txt": RAVEN,
    },
    "raven for many": {
        "all.txt": WITH_FILES
        + "".join(f"{a}\tSpectrogram 1\t{a + 9}\t{b + 9}\tC:\\field\\a.wav\t{a}\t{c}\n" for a, b, c in CALLS),
        "b.txt": "",
    },
    "audacity": {"a_labels.txt": "".join(f"{a}\t{b}\t{c}\n\\\t1000.0\t2000.0\n" for a, b, c in CALLS), "b.txt": ""},
    "opensoundscape": {
        "labels.csv": "file,start_time,end_time,Rook,Jay,Wren\na.wav,0,3,1.0,0,0\n"
        "a.wav,3,6,1,1,0\na.wav,6,9,1,0,0\nb.wav,0,3,0,0,0\n"
    },
}


@pytest.fixture(autouse=True)
def recordings():
    silence("set/a.wav", 9), silence("set/b.wav", 8)


def cells(dataset=SET, **keys):
    return {task.task_id: task.segments.present for task in load(dataset, task="detection", **keys).tasks}


@pytest.mark.parametrize("files", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_cells_and_is_refused_by_naming(files):
    for name, text in files.items():
        write(f"set/{name}", text)
    assert cells() == CELLS
    with pytest.raises(NeedsDetection, match="set `task: detection`"):
        load(SET)


@pytest.mark.parametrize(("seconds", "count"), [(0.4, 1), (3.9, 1), (4, 2), (6, 2)])
def test_a_short_last_segment_counts_if_it_has_a_second_or_is_the_only_one(seconds, count):
    silence("set/a.wav", seconds), write("set/manifest.csv", "path,start,end,label\na.wav,0,0.3,Rook\n")
    assert load(SET, task="detection").tasks[0].segments.count == count


def test_a_call_is_in_a_segment_by_its_seconds_or_by_its_share():
    write("set/a.txt", raven((2.7, 3.2, "Long"), (2.95, 3.15, "Short"), (7, 7, "Point"))), write("set/b.txt", "")
    assert cells()["a.wav"] == {"Long": {0}, "Point": {2}, "Short": {1}}
    assert cells(min_overlap_share=None, min_overlap_s=0.2)["a.wav"] == {"Long": {0, 1}, "Point": {2}}


def test_the_grid_and_the_truth_are_in_the_tasks_hash():
    def hashed(calls, **keys):
        write("set/a.txt", raven(*calls)), write("set/b.txt", "")
        return load(SET, task="detection", **keys).tasks_hash

    variants = [hashed(CALLS), hashed(CALLS[1:]), hashed([*CALLS, (7, 8, "?")]), hashed(CALLS, segment_s=5)]
    assert len({*variants, hashed(CALLS, ignore=["Dog"])}) == 5 and hashed(CALLS[::-1]) == variants[0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": raven(*CALLS)}, "b.wav has no annotations"),
        ({"a.txt": raven(*CALLS), "b.txt": "", "c.txt": raven(*CALLS)}, "c.txt has no recording"),
        ({"a.txt": raven(*CALLS), "b.txt": raven((20, 21, "Rook"))}, "b.txt, row 2: 21 s is past the end of b.wav"),
        ({"a.txt": raven((2, 1, "Rook"))}, "row 2: it ends at 1 s, before its start"),
        ({"a.txt": raven(("soon", 1, "Rook"))}, "row 2: `soon` under begin_time_s"),
        ({"manifest.csv": "path,start,end,label\na.wav,0,1,Rook\na.wav,,,Jay\n"}, "row 3: it has no times"),
        ({"manifest.csv": "path,start,end,label\na.wav,0,1,Rook\nc.wav,0,1,Jay\n"}, "row 3: c.wav is missing"),
        ({"manifest.csv": "path,label\na.wav,nocall\n"}, "no annotated species"),
        ({"a.BirdNET.selection.table.txt": raven().replace("Species", "Species\tConfidence")}, "no manifest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_does_not_fit_is_named(files, cause):
    for name, text in files.items():
        write(f"set/{name}", text)
    with pytest.raises(WildlifeError, match=cause):
        cells()


def test_codes_resolve_through_a_table_and_an_unknown_one_is_named():
    write("set/a.txt", raven((0, 1, "amcr"), (4, 5, "XXXX"))), write("set/b.txt", "")
    coded = {**SET, "taxonomy": str(write("codes.csv", f"SPEC,COMMONNAME,SCINAME\nAMCR,American Crow,{CROW}\n"))}
    with pytest.raises(WildlifeError, match=r"(?s)lacks these codes.*row 3: XXXX"):
        cells(coded)
    assert cells(coded, ignore=["XXXX"])["a.wav"] == {CROW: {0}}


def counts(folder):
    """Of a model that reports crows, jays and engines everywhere."""
    weights = sounds.classifier("m", [CROW] * 9)
    write(weights, sounds.lookup_model(np.array([[3.0, 3, -3, 3]] * 9)).SerializeToString())
    report = ModelEvaluator().evaluate(weights, folder)
    return {name: each.precision for name, each in report.per_species.items()}, report.never_annotated


def test_birdnets_folders():
    for number, folder in enumerate(["American Crow", "American Crow,Blue Jay", "-American Crow", "Noise"]):
        write(f"clips/{folder}/{number}.wav", sounds.level(number))
    assert counts("clips") == ({"American Crow": 2 / 4, "Blue Jay": 1 / 3}, {"Engine": 3})


def test_secondary_labels_and_segments_with_an_unidentified_call_are_not_judged():
    for number in range(4):
        write(f"clips/{number}.wav", sounds.level(number))
    rows = f"0.wav,{CROW},\"['Blue Jay', 'Engine']\"\n1.wav,{JAY};Unknown,\n2.wav,{JAY},[]\n3.wav,,\n"
    write("clips/manifest.csv", "path,label,secondary_labels\n" + rows)
    assert counts("clips") == ({CROW: 1 / 3, JAY: 2 / 3}, {"Engine": 2})


def test_a_set_that_ran_as_naming_still_does_with_a_warning(caplog):
    write("set/manifest.csv", "path,start,end,label\na.wav,0,1,Rook\nb.wav,0,1,nocall\n")
    assert [task.truth for task in load(SET).tasks] == ["Rook", "nocall"] and "task: detection" in caplog.text


def test_the_raven_tables_give_opensoundscapes_cells(real_data):
    folder = real_data / "soundscapes"
    ours = cells({"kind": "golden", "path": str(folder / "powdermill")}, min_overlap_share=None)
    rows = read_csv(folder / "opensoundscape-labels.csv")
    theirs = defaultdict(lambda: defaultdict(set))
    for row in rows:
        for code in (code for code in list(row)[3:] if row[code] == "1.0"):
            theirs[row["file"]][code].add(int(float(row["start_time"]) / 3))
    assert len(theirs) == 2 and {name: ours[name] for name in theirs} == theirs
    Path("set/audio").symlink_to(folder / "powdermill/audio")
    assert cells({"kind": "golden", "path": str(shutil.copy(folder / "opensoundscape-labels.csv", "set"))}) == theirs


def test_real_audacity_labels_and_a_table_of_a_longer_recording(real_data):
    folder = real_data / "soundscapes"
    found = cells({"kind": "golden", "path": str(folder / "spinetail")}, ignore=["SP"])
    assert found == {"spinetail.wav": {"CRER": set(range(7))}}
    with pytest.raises(WildlifeError, match=r"(?s)has no recording.*snippet.wav has no annotations"):
        cells({"kind": "golden", "path": str(folder / "snippet")})


def test_birdclefs_real_rows_of_five_seconds(real_data):
    rows = read_csv(shutil.copy(real_data / "annotations/birdclef-2021/train_soundscape_labels.csv", "set"))
    for number, name in enumerate(sorted({f"{row['audio_id']}_{row['site']}" for row in rows})):
        silence(f"set/train_soundscapes/{name}_20190904.wav", 600 - number / 100)
    found = cells({"kind": "golden", "path": "set/train_soundscape_labels.csv"})
    ours = {
        (path.split("/")[1].split("_")[0], code, 5 * at + 5)
        for path, each in found.items()
        for code in each
        for at in each[code]
    }
    birds = ((row, code) for row in rows for code in row["birds"].split() if code != "nocall")
    assert len(found) == 20 and ours == {(row["audio_id"], code, int(row["seconds"])) for row, code in birds}


def test_species_folders_with_unlabelled_selections_and_notes_stay_naming():
    silence("clips/Rook/a.wav", 1), silence("clips/Jay/b.wav", 2)
    write("clips/Rook/a.Table.1.selections.txt", "Selection\tBegin Time (s)\tEnd Time (s)\n1\t0\t1\n")
    write("clips/notes.txt", "We noted the begin time of each call.")
    assert {task.truth for task in load({"kind": "golden", "path": "clips"}).tasks} == {"Rook", "Jay"}


def test_a_doubted_label_is_an_unidentified_call():
    write("set/a.txt", "5e-1\t1\tRook\n4\t5\tJay?\n"), write("set/b.txt", "")
    segments = load(SET, task="detection").by_id["a.wav"].segments
    assert (segments.present, segments.unsure) == ({"Rook": {0}}, {1})


MANY = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tEnd File\tFile Offset (s)\tSpecies\n"


@pytest.mark.parametrize(
    ("rows", "in_b"),
    [
        ("1\tS\t7\t11\ta.wav\tb.wav\t7\tRook\n", {"Rook": {0}}),
        ("1\tS\t7\t11\ta.wav\t\t7\tRook\n2\tS\t16\t17\tb.wav\t\t7\tJay\n", {"Rook": {0}, "Jay": {2}}),
    ],
    ids=["by its last file", "by where the next file begins"],
)
def test_a_call_that_runs_into_the_next_file_is_in_both(rows, in_b):
    write("set/all.txt", MANY + rows)
    assert cells() == {"a.wav": {"Rook": {2}}, "b.wav": in_b}


def test_times_that_may_run_on_from_file_to_file_are_not_placed_by_a_guess():
    silence("set/b.wav", 30)
    table = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tSpecies\n1\tS\t1\t2\ta.wav\tRook\n"
    write("set/all.txt", table + "2\tS\t4\t5\tb.wav\tJay\n")
    assert cells()["b.wav"] == {"Jay": {1}}
    write("set/all.txt", table + "2\tS\t13\t14\tb.wav\tJay\n")
    with pytest.raises(WildlifeError, match="File Offset"):
        cells()


@pytest.mark.parametrize("count", [2, 6, 7, 8])
def test_a_row_holds_each_species_that_it_lists(count):
    birds = [f"Bird {letter}" for letter in "ABCDEFGH"[:count]]
    write("set/manifest.csv", f"path,label\na.wav,{';'.join(birds)}\n")
    assert list(cells()["a.wav"]) == birds
    with pytest.raises(NeedsDetection):
        load(SET)


def test_a_folder_of_two_species_with_both_their_names():
    silence(f"clips/{CROW}_American Crow,{JAY}_Blue Jay/0.wav", 1)
    assert list(*cells({"kind": "golden", "path": "clips"}).values()) == [CROW, JAY]


def test_a_silent_recording_with_no_times_is_cut_like_the_rest_of_its_set():
    def hashed(row):
        write("set/manifest.csv", f"path,start,end,label\na.wav,0,1,Rook\n{row}\n")
        return load(SET, task="detection").tasks_hash

    assert hashed("b.wav,,,nocall") == hashed("b.wav,0,8,nocall")


def test_one_file_under_two_names_must_have_one_truth():
    shutil.copy("set/a.wav", "set/b.wav")
    write("set/a.txt", raven(*CALLS)), write("set/b.txt", raven(*CALLS))
    assert len(cells()) == 2
    write("set/b.txt", raven(*CALLS[:2]))
    with pytest.raises(WildlifeError, match=r"same file as a\.wav"):
        cells()


def test_a_zenodo_collection_is_read_as_it_unpacks():
    header = "Filename,Start Time (s),End Time (s),Low Freq (Hz),High Freq (Hz),Species eBird Code\n"
    write("zenodo/annotations.csv", header + "1.wav,0.4,2,900,3000,blujay\n1.wav,4,5,900,3000,????\n")
    write("zenodo/species.csv", f"Species eBird Code,Scientific Name,Common Name\nblujay,{JAY},Blue Jay\n")
    silence("zenodo/soundscape_data/1.wav", 9), silence("zenodo/soundscape_data/2.wav", 6)
    tasks = load({"kind": "golden", "path": "zenodo"}, task="detection")
    assert [(task.segments.present, task.segments.unsure) for task in tasks.tasks] == [({JAY: {0}}, {1})]
    assert tasks.left_out == {"files that the labels do not name (soundscape_data/2.wav)": 1}


def test_a_model_that_repeats_the_real_labels_of_birdclef_2026_scores_one(real_data):
    for name in ("train_soundscapes_labels.csv", "taxonomy.csv"):
        write(f"clef/{name}", (real_data / "annotations/birdclef-2026" / name).read_bytes())
    rows = read_csv("clef/train_soundscapes_labels.csv")
    for number, name in enumerate(sorted({row["filename"] for row in rows})):
        silence(f"clef/train_soundscapes/{name}", 60 + number / 1000)
    cases = {(r["filename"], r["start"], r["end"], code) for r in rows for code in r["primary_label"].split(";")}
    write("m.csv", "path,start,end,label,score\n" + "".join(f"{','.join(case)},0.9\n" for case in sorted(cases)))
    species = ModelEvaluator().evaluate("m.csv", "clef").per_species.values()
    assert (len(species), sum(each.sample_count for each in species)) == (75, 3122)
    assert {each.f1 for each in species} == {1}
