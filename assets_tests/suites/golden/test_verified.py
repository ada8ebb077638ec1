"""A set of verifications judges only the verified species of the verified segments."""

import pytest

from assets_tests.support.files import write
from assets_tests.support.soundscapes import silence
from assets_tests.support.steps import load
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import sha256_file

SET = {"kind": "golden", "path": "set"}
OURS = "path,start,end,label,present\n"
ANSWERS = [(0, "Jay", "yes"), (3, "Jay", "no"), (6, "Jay", "unsure"), (3, "Rook", "yes"), (9, "Owl", "no")]
TABLES = {
    "ours": OURS + "".join(f"a.wav,{at},{at + 3},{name},{said}\n" for at, name, said in ANSWERS),
    "another tool's": "filepath;start;end;common_name;confidence;verify\nD:\\x\\a.wav;12;15;Jay;0,3;NA\n"
    + "".join(f"D:\\x\\a.wav;{at};{at + 3};{name};0,5;{said[0]}\n" for at, name, said in ANSWERS),
}


@pytest.fixture(autouse=True)
def recording():
    silence("set/a.wav", 15)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_a_model_that_reports_everything_is_wrong_only_where_a_person_said_no(table):
    write("set/checked.csv", table)
    everything = (
        f"a.wav,{at},{at + 3},{name},0.9\n" for at in range(0, 15, 3) for name in ("Jay", "Rook", "Owl", "Tit")
    )
    report = ModelEvaluator().evaluate(write("m.csv", "path,start,end,label,score\n" + "".join(everything)), "set")
    figures = {name: (each.precision, each.recall, each.average_precision) for name, each in report.per_species.items()}
    assert figures == {"Jay": (0.5, 1, 0.5), "Rook": (1, 1, 1)}
    assert (report.overall_precision, report.never_annotated) == (0.5, {"Owl": 1})


def test_an_update_that_reports_the_rejected_clips_of_a_review_is_blocked():
    clips = [f"Jay/{folder}/0.5_{n}_dawn_0.0s_3.0s.wav" for n, folder in enumerate(["Positive", "Negative", "todo"])]
    for number, clip in enumerate(clips):
        silence(f"review/{clip}", 3 + number / 10)
    for model, score in (("old", 0.01), ("new", 0.9)):
        write(f"{model}.csv", f"path,label,score\n{clips[0]},Jay,0.9\n{clips[0]},Owl,0.9\n{clips[1]},Jay,{score}\n")
    report = ModelEvaluator(baseline="old.csv").evaluate("new.csv", "review")
    assert (report.verdict, report.per_species["Jay"].baseline_f1, report.overall_precision) == ("regressed", 1, 0.5)
    assert clips[2] in report.markdown.replace("\\", "")


def test_folders_named_positive_and_negative_can_still_be_two_classes():
    silence("two/audio/positive/1.wav", 1), silence("two/audio/negative/2.wav", 2)
    assert set(load({"kind": "golden", "path": "two"}).labels) == {"positive", "negative"}


def test_a_no_is_part_of_the_hash_and_a_renamed_file_keeps_its_answers():
    row = f"old.wav,0,3,Jay,yes,{sha256_file(silence('set/a.wav', 15))}\n"
    write("set/v.csv", "path,start,end,label,present,sha256\n" + row)
    first = load(SET, task="detection")
    write("set/v.csv", "path,start,end,label,present,sha256\n" + row + "a.wav,3,6,Jay,no,\n")
    assert list(first.by_id) == ["a.wav"] and first.tasks_hash != load(SET, task="detection").tasks_hash


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (OURS + "a.wav,0,3,Jay,yes\na.wav,0,3,jay,no\n", "both absent and present at 0 s"),
        (OURS + "a.wav,0,3,Jay,yes\nb.wav,0,3,Jay,no\n", r"row 3 has no recording b\.wav"),
        (OURS + "a.wav,0,3,Jay,yes\na.wav,3,6,Jay,yes\na.wav,7,7.2,Jay,no\n", "cannot rule out a segment"),
        ("path,start,end,label,verified\na.wav,0,3,Jay,no\n", "may mean that the species is not there"),
        ("path,start,end,label,confidence,verify\na.wav,0,3,Jay,0.4,NA\n", "taken for a model's results"),
    ],
    ids=lambda value: value if len(value) < 45 else "",
)
def test_what_is_unclear_is_refused(table, cause):
    write("set/manifest.csv", table)
    with pytest.raises(WildlifeError, match=cause):
        load(SET, task="detection")
