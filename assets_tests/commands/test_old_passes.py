"""A verdict that no longer holds is withdrawn, or is called out of date."""

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, suite, write
from assets_tests.support.sounds import CROW, JAY, TRUTHS
from assets_tests.support.steps import evaluate, partition, run_folder
from wildlife_assets.commands.compare import compare_runs
from wildlife_assets.commands.status import standings
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.runs import baseline_file
from wildlife_assets.verdicts.report import report_of

GOLDEN = {"kind": "golden", "path": "golden"}


class Killed(BaseException):
    pass


def test_a_promotion_that_is_killed_after_saving_leaves_no_old_pass_and_can_be_finished(monkeypatch):
    sounds.gated("baseline.json")
    evaluate("s/base"), evaluate("s/better")
    partition("s/base").promote()
    assert partition("s/base").verdict()["verdict"] == "passed"
    usual = baseline_file.write_atomic

    def write_and_die(*given):
        usual(*given)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(baseline_file, "write_atomic", write_and_die)
        partition("s/better").promote()
    assert partition("s/base").verdict()["verdict"] == "incomplete"
    partition("s/better").promote()
    assert [partition(key).verdict()["verdict"] for key in ("s/base", "s/better")] == ["incomplete", "passed"]


def test_compare_warns_of_a_current_run_that_is_out_of_date_but_not_of_an_earlier_one():
    def warned(new):
        report = report_of(*compare_runs(Workspace.open(), "s/base", new), 0.05)
        return [warning.split()[0] for warning in report.warnings if "is out of date" in warning]

    sounds.gated("base")
    evaluate("s/worse")
    earlier = str(run_folder("s/worse"))
    assert warned("s/worse") == []
    sounds.classifier("worse", TRUTHS)
    assert warned("s/worse") == warned(earlier) == ["s/worse"]
    evaluate("s/worse")
    assert warned("s/worse") == warned(earlier) == []


def test_a_module_that_a_function_imports_outdates_its_verdict_although_no_config_lists_it():
    def is_out_of_date():
        return next(standings(Workspace.open(), ["s"]))["out_of_date"]

    sounds.golden([CROW, JAY])
    write("code/helper.py", f"NAME = {CROW!r}")
    write("code/mine.py", "import helper\ndef predict(path):\n    return {helper.NAME: 1}\n")
    model("m", adapter="python", entry="code/mine.py:predict")
    suite("s", dataset=GOLDEN, models=["m"])
    evaluate("s/m")
    assert not is_out_of_date()
    write("code/helper.py", f"NAME = {JAY!r}")
    assert is_out_of_date()
