from pathlib import Path

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, suite, write, write_csv
from assets_tests.support.sounds import CROW, JAY
from assets_tests.support.steps import evaluate, partition, summary, table
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.stages.inputs import inputs_version


def function(body, top="", task="naming", **keys):
    write("code/mine.py", f"{top}\ndef predict(path):\n    print(path, file=open('calls', 'a'))\n    {body}\n")
    model("m", adapter="python", entry="code/mine.py:predict", **keys)
    suite("s", dataset={"kind": "golden", "path": "golden"}, task=task, models=["m"])


def replies():
    evaluate("s/m")
    return [row["reply"] for row in table("s/m", "predictions")]


def calls():
    return len(Path("calls").read_text().splitlines())


def test_an_edit_to_its_file_its_imports_or_its_files_never_returns_old_answers():
    sounds.golden([CROW, JAY])
    write("code/helper.py", "from deeper import WEIGHT")
    write("code/deeper.py", "WEIGHT = 1")
    write("weights/w.txt", "2")
    body = "print('noise'); return {'American Crow': helper.WEIGHT, 'Blue Jay': int(open('weights/w.txt').read())}"
    function(body, "import helper", files=["weights"])
    assert replies() == replies() == [JAY, JAY] and calls() == 2
    edits = [("code/deeper.py", "WEIGHT = 3", CROW), ("weights/w.txt", "4", JAY)]
    for path, text, expected in [*edits, ("code/mine.py", f"predict = lambda path: {{'{CROW}': 1}}", CROW)]:
        before = inputs_version(partition("s/m").workspace, "s/m")
        write(path, text)
        assert inputs_version(partition("s/m").workspace, "s/m") != before and replies() == [expected] * 2


def test_two_models_keep_modules_of_one_name_apart():
    sounds.golden([CROW, JAY])
    for name, second in (("old", JAY), ("new", CROW)):
        write(f"{name}/table.py", f"ANSWERS = {[CROW, second]}")
        write(f"{name}/mine.py", "from table import *\npredict = lambda path: {ANSWERS[int(path[-5])]: 0.9}")
        write(f"{name}/{name}.yaml", "adapter: python\nentry: mine.py:predict")
    assert ModelEvaluator(baseline="old/old.yaml").evaluate("new/new.yaml", "golden").regressed == [JAY, CROW]


@pytest.mark.parametrize(
    ("fault", "cause"), [("1 / 0", "ZeroDivisionError at line 4"), ("os._exit(9)", "its process ended with code 9")]
)
def test_a_failure_names_the_recording_and_finished_work_is_kept(fault, cause):
    sounds.golden([CROW, JAY, JAY])
    broken = write("broken", "")
    function(f"return {fault} if '02' in path[-6:] and os.path.exists('broken') else {{'Blue Jay': 1}}", "import os")
    with pytest.raises(WildlifeError, match=f"failed on audio/02.wav: {cause}"):
        evaluate("s/m")
    assert partition("s/m").verdict()["verdict"] == "incomplete"
    broken.unlink()
    assert replies() == [JAY] * 3 and calls() == 4


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return None", "returned None for audio/00.wav. Return {label: score}"),
        ("return 'Blue Jay'", "returned 'Blue Jay'"),
        ("return [('Blue Jay', 0.9)]", r"returned \['Blue Jay', 0.9\]"),
        ("return {'Blue Jay': 'high'}", "returned {'Blue Jay': 'high'}"),
        ("return {'Blue Jay': float('nan')}", "returned {'Blue Jay': nan}"),
        ("return [(3, 0, 'Blue Jay', 0.9)]", r"returned \[3, 0,"),
        ("return {'Blue Jay': 7.5}", "score of 7.5 .* Apply a sigmoid"),
        ("return [(3000, 6000, 'Blue Jay', 0.9)]", "a row at 3000 s"),
        ("return {0: 0.9, 1: 0.1}", "None of the suite's classes"),
        ("return (", "cannot be loaded: SyntaxError"),
    ],
)
def test_a_wrong_return_value_is_explained(body, cause):
    sounds.golden([CROW, JAY])
    function(body, task="detection")
    with pytest.raises(WildlifeError, match=cause):
        evaluate("s/m")


def test_timed_rows_are_detections_at_the_cut_off():
    write("golden/a.wav", sounds.level(1, seconds=9, rate=8000))
    write_csv(
        "golden/manifest.csv", [{"path": "a.wav", "start": 3 * n, "end": 3 * n + 3, "label": CROW} for n in (0, 1)]
    )
    write("cuts.csv", f"species,min_confidence\n{CROW},0.5\nNever Reported,0.9\n")
    rows = f"[(0, 3, '{CROW}', np.float32(0.6)), (3, 6, '{CROW}', 0.4), (np.int64(6), 9, 'Engine', 0.3)]"
    function(f"yield from {rows}", "import numpy as np", "detection", min_confidence="cuts.csv")
    evaluate("s/m")
    assert [(row["start_s"], row["outcome"]) for row in table("s/m", "detections")] == [
        (0, "hit"),
        (3, "miss"),
        (6, "false_alarm"),
    ]
    assert summary("s/m")["mean_average_precision"] == 1


def test_an_edit_to_the_package_around_it_is_noticed(monkeypatch, home):
    sounds.golden([CROW, JAY])
    monkeypatch.setenv("PYTHONPATH", str(home / "src"))
    write("src/birds/infer.py", "from birds.net import NAME\npredict = lambda path: {NAME: 1}")
    model("m", adapter="python", entry="src/birds/infer.py:predict")
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["m"])
    for name in (CROW, JAY):
        write("src/birds/net.py", f"NAME = {name!r}")
        assert replies() == [name] * 2
