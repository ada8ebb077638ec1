import py_compile
import venv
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
    function(body, "import helper", files=["weights", "code"])
    assert replies() == replies() == [JAY, JAY] and calls() == 2
    edits = [("code/deeper.py", "WEIGHT = 3", CROW), ("weights/w.txt", "4", JAY)]
    for path, text, expected in [*edits, ("code/mine.py", f"predict = lambda path: {{'{CROW}': 1}}", CROW)]:
        before = inputs_version(partition("s/m").workspace, "s/m")
        write(path, text)
        assert inputs_version(partition("s/m").workspace, "s/m") != before and replies() == [expected] * 2


@pytest.mark.parametrize("keys", [{}, {"files": []}])
def test_without_files_no_answer_is_reused(keys):
    sounds.golden([CROW, JAY])
    function("return {open('weights.txt').read(): 1}", **keys)
    for name in (CROW, JAY):
        write("weights.txt", name)
        assert replies() == [name] * 2
    assert calls() == 4


def test_files_that_lack_an_imported_module_are_not_trusted(caplog):
    sounds.golden([CROW, JAY])
    write("weights.txt", "")
    function("import helper; return {helper.NAME: 1}", files=["weights.txt"])
    for name in (CROW, JAY):
        write("code/helper.py", f"NAME = {name!r}")
        assert replies() == [name] * 2
    assert "imports code/helper.py" in caplog.text


def test_stored_bytecode_is_not_run():
    sounds.golden([CROW, JAY])
    helper = write("code/helper.py", f"NAME = {CROW!r}")
    py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    write(helper, f"NAME = {JAY!r}")
    function("return {helper.NAME: 1}", "import helper")
    assert replies() == [JAY] * 2


def test_two_copies_of_a_script_share_no_answers():
    sounds.golden([CROW, JAY])
    write("shared.txt", "")
    for name, second in (("old", JAY), ("new", CROW)):
        write(f"{name}/names.txt", f"{CROW},{second}")
        write(
            f"{name}/mine.py",
            "predict = lambda path: {open(__file__[:-7] + 'names.txt').read().split(',')[int(path[-5])]: 1}",
        )
        write(f"{name}.yaml", f"id: m\nadapter: python\nentry: {name}/mine.py:predict\nfiles: shared.txt")
    assert ModelEvaluator(baseline="old.yaml").evaluate("new.yaml", "golden").verdict == "regressed"


def test_a_function_of_another_checkout_gets_that_checkouts_modules_and_files(monkeypatch, home):
    sounds.golden([CROW, JAY])
    monkeypatch.setenv("PYTHONPATH", str(home / "src"))
    for root, first, second in (("main", CROW, JAY), (".", JAY, CROW)):
        write(f"{root}/src/birds.py", f"FIRST = {first!r}")
        write(f"{root}/second.txt", second)
        write(
            f"{root}/mine.py",
            "import birds\npredict = lambda path: {[birds.FIRST, open('second.txt').read()][int(path[-5])]: 1}",
        )
        write(f"{root}/configs/models/m.yaml", "adapter: python\nentry: mine.py:predict")
    evaluator = ModelEvaluator(baseline="main/configs/models/m.yaml")
    assert sorted(evaluator.evaluate("configs/models/m.yaml", "golden").regressed) == sorted([CROW, JAY])

    write("main/mine.py", f"import sys\nsys.path.insert(0, {str(home / 'src')!r})\n{Path('mine.py').read_text()}")
    report = evaluator.evaluate("configs/models/m.yaml", "golden")
    assert report.verdict == "incomplete" and "birds.py, which is this checkout's" in report.reason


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
    function(
        f"return {fault} if '02' in path[-6:] and os.path.exists('broken') else {{'Blue Jay': 1}}",
        "import os",
        files="code",
    )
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


def test_it_runs_in_the_environment_that_python_names():
    sounds.golden([CROW, JAY])
    venv.create("env", symlinks=True)
    write(next(Path("env/lib").glob("*/site-packages")) / "only_here.py", f"NAME = {JAY!r}")
    function("return {only_here.NAME: 1}", "import only_here", python="env/bin/python")
    assert replies() == [JAY, JAY]
    function("return {}", python="absent/bin/python")
    with pytest.raises(WildlifeError, match="absent/bin/python cannot run"):
        replies()
