from pathlib import Path

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, read_csv, read_json, write, write_csv
from assets_tests.support.sounds import CROW, JAY, TRUTHS
from assets_tests.support.steps import evaluate, gate_run, partition
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError


def accept(gate, path, reason="Smaller weights"):
    return gate_run(gate, path, "golden", reason=reason).report


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_an_acceptance_is_bound_to_weights_settings_baseline_and_the_size_of_the_fall(task):
    rows, paths = read_csv(sounds.golden()), sounds.crow_models()
    gate_run(ModelEvaluator(task=task), paths["base"], "golden", Path("b.json"))
    gate = ModelEvaluator(baseline="b.json")
    assert accept(gate, paths["better"]).accepted is None and not Path("golden/accepted.json").exists()
    report = accept(gate, paths["worse"])
    assert (report.verdict, report.regressed) == ("passed", []) and '"Smaller weights"' in report.reason
    assert read_json("golden/accepted.json")["accepted"][0]["f1"][CROW] == {"before": 0.85, "after": 32 / 41}
    assert gate.evaluate(paths["worse"], "golden").passed

    twin = sounds.classifier("twin", [*sounds.crow_answers(16, 5), CROW])
    other_settings = model("worse", adapter="onnx", path=str(paths["worse"]), pooling="mean")
    assert [gate.evaluate(each, "golden").verdict for each in (twin, other_settings)] == ["regressed"] * 2
    assert ModelEvaluator(baseline=paths["better"], task=task).evaluate(paths["worse"], "golden").verdict == "regressed"
    write_csv("golden/manifest.csv", rows[5:])
    assert CROW in gate.evaluate(paths["worse"], "golden").regressed


def test_a_fall_of_the_whole_can_be_accepted_but_not_a_floor_or_an_incomplete_run():
    sounds.golden()
    good, bad = (
        sounds.classifier("a", TRUTHS),
        sounds.classifier("b", [t if n % 5 else "Engine" for n, t in enumerate(TRUTHS)]),
    )
    gate = ModelEvaluator(baseline=good, require_significance=True)
    assert "though no single species'" in gate.evaluate(bad, "golden").reason and accept(gate, bad).passed
    assert accept(ModelEvaluator(baseline=good, min_accuracy=0.9), bad).verdict == "regressed"
    assert accept(ModelEvaluator(baseline="none.json"), bad).verdict == "incomplete"
    with pytest.raises(WildlifeError, match="Give the reason"):
        accept(gate, bad, " ")
    write("golden/accepted.json", '{"accepted": [{"reason": "trust me"}]}')
    assert "no list of accepted falls" in gate.evaluate(bad, "golden").reason


def test_in_a_suite_only_a_verdict_that_is_up_to_date_can_be_accepted():
    sounds.gated("base")
    assert evaluate("s/worse").outcome == "regressed"
    assert partition("s/worse").accept("Faster") == Path("golden/accepted.json").absolute()
    assert partition("s/worse").verdict()["verdict"] == "passed"
    assert evaluate("s/worse").found("fall_accepted").details["reason"] == "Faster"
    sounds.classifier("worse", [JAY] * 50)
    assert evaluate("s/worse").outcome == "regressed"
    sounds.classifier("worse", [CROW] * 50)
    with pytest.raises(WildlifeError, match="is out of date"):
        partition("s/worse").accept("Unseen")
