"""Each opt-in policy, through the Python API and through a suite's `gate`."""

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, read_csv, suite, write_csv
from assets_tests.support.sounds import CROW, JAY, TRUTHS, WREN
from assets_tests.support.steps import evaluate, table
from wildlife_assets import ModelEvaluator


def judged(name, **policy):
    return ModelEvaluator(baseline="models/base.onnx", **policy).evaluate(f"models/{name}.onnx", "golden")


@pytest.mark.parametrize(
    ("name", "policy", "verdict", "words"),
    [
        ("worse", {"threshold": 0.075}, "passed", "more than 0.075"),
        ("worse", {"threshold": 0.075, "relative": True}, "regressed", "7.5% of the baseline's"),
        ("worse", {"require_significance": True}, "passed", "since it could be noise: American Crow"),
        ("worse", {"min_samples": 20}, "regressed", "American Crow"),
        ("worse", {"min_samples": 21}, "incomplete", "none is judged"),
        ("worse", {"thresholds": {"american crow": "10%"}}, "passed", "its own threshold"),
        ("worse", {"threshold": 0.1, "thresholds": {JAY: 0.01}}, "regressed", "for Blue Jay"),
        ("worse", {"thresholds": {"American Crwo": 0.1}}, "incomplete", "Did you mean American Crow"),
        ("better", {"min_accuracy": 0.9}, "passed", "It improved"),
        ("better", {"min_accuracy": 0.901}, "regressed", "90.00%, below the floor"),
    ],
)
def test_the_command_and_the_graph_agree_on(name, policy, verdict, words):
    sounds.gated("base")
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=[name], gate={"baseline": "base", **policy})
    report, stored = judged(name, **policy), evaluate(f"s/{name}")
    assert (report.verdict, stored.outcome) == (verdict, verdict)
    assert words in report.reason and report.reason == stored.reason


def test_a_small_species_is_let_through_unless_the_model_has_lost_it():
    sounds.gated("base")
    sounds.classifier("deaf", sounds.crow_answers(17, 3)[:-2] + ["Engine"] * 2)
    assert "since it has under 16 tasks: House Wren" in judged("deaf", min_samples=16).reason
    sounds.golden(TRUTHS[:37])
    sounds.classifier("lost", sounds.crow_answers(17, 3), classes=["Engine", CROW, JAY])
    report = judged("lost", min_samples=16, require_significance=True)
    assert report.regressed == [WREN] and "confirmed: the model has no class for it" in report.markdown


def test_the_report_gives_the_evidence_and_the_manifests_groups_count():
    sounds.gated("base")
    sounds.classifier("worse", sounds.crow_answers(7, 3))
    report = judged("worse")
    assert (report.per_species[CROW].p_value, report.per_species[CROW].confirmed) == (2**-10, True)
    assert "| < 0.001 | confirmed | audio/07.wav (missed), audio/08.wav (missed)" in report.markdown
    assert f"would trip this gate **{report.false_alarm_rate:.0%}** of the time" in report.markdown
    write_csv("golden/manifest.csv", [{**row, "Group": row["path"][6]} for row in read_csv("golden/manifest.csv")])
    assert "| 0.250 | could be noise |" in judged("worse").markdown
    evaluate("s/worse")
    assert {key: table("s/worse", "species_changes")[0][key] for key in ("p_value", "confirmed")} == {
        "p_value": 0.25,
        "confirmed": False,
    }


def test_other_settings_are_named_even_against_a_saved_baseline():
    sounds.gated("base")
    ModelEvaluator()._evaluate("models/base.onnx", "golden", sounds.Path("golden/baseline.json"))
    assert "settings" not in ModelEvaluator().evaluate("models/better.onnx", "golden").reason
    other = model("m", adapter="onnx", path="models/better.onnx", pooling="mean")
    assert "different settings: pooling was max and is mean." in ModelEvaluator().evaluate(other, "golden").reason


def test_requiring_significance_passes_no_collapse_and_no_set_that_cannot_fail():
    species = [f"Genus species{letter}" for letter in "abcdefgh"]
    sounds.golden(truths := species * 4)
    for name, answers in (("base", truths), ("deaf", ["Engine"] * 32)):
        sounds.classifier(name, answers, [*species, "Engine"])
    report = judged("deaf", require_significance=True)
    assert report.verdict == "regressed" and "Accuracy fell to 0.0%, which is confirmed" in report.reason
    assert "no fall of these can be confirmed: Genus speciesa" in report.markdown
    write_csv("golden/manifest.csv", [{**row, "group": "one"} for row in read_csv("golden/manifest.csv")])
    assert judged("deaf", require_significance=True).verdict == "incomplete"
