"""Each opt-in policy, through the Python API and through a suite's `gate`."""

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, read_csv, suite, write_csv
from assets_tests.support.sounds import CROW, JAY, TRUTHS, WREN
from assets_tests.support.steps import evaluate, gate_run, table
from wildlife_assets import ModelEvaluator


def judged(name, **policy):
    return ModelEvaluator(baseline="models/base.onnx", **policy).evaluate(f"models/{name}.onnx", "golden")


def verdict_on(name, **policy):
    return gate_run(ModelEvaluator(baseline="models/base.onnx", **policy), f"models/{name}.onnx").verdict


@pytest.mark.parametrize(
    ("name", "policy", "outcome", "kind", "species"),
    [
        ("worse", {"threshold": 0.075}, "passed", None, None),
        ("worse", {"threshold": 0.075, "relative": True}, "regressed", "species_fell", (CROW,)),
        ("worse", {"require_significance": True}, "passed", "fall_unconfirmed", (CROW,)),
        ("worse", {"min_samples": 20}, "regressed", "species_fell", (CROW,)),
        ("worse", {"min_samples": 21}, "incomplete", "no_species_judged", ()),
        ("worse", {"thresholds": {"american crow": "10%"}}, "passed", None, None),
        ("worse", {"threshold": 0.1, "thresholds": {JAY: 0.01}}, "regressed", "species_fell", (JAY,)),
        ("worse", {"thresholds": {"American Crwo": 0.1}}, "incomplete", "threshold_for_no_species", (CROW, JAY, WREN)),
        ("better", {"min_accuracy": 0.9}, "passed", "species_improved", (CROW, JAY)),
        ("better", {"min_accuracy": 0.901}, "regressed", "below_the_floor", ()),
    ],
)
def test_the_command_and_the_graph_agree_on(name, policy, outcome, kind, species):
    sounds.gated("base")
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=[name], gate={"baseline": "base", **policy})
    alone, stored = verdict_on(name, **policy), evaluate(f"s/{name}")
    assert (alone.outcome, alone.findings, alone.reason) == (outcome, stored.findings, stored.reason)
    assert tuple(sorted(alone.found(kind).species)) == species if kind else not alone.findings


def test_a_small_species_is_let_through_unless_the_model_has_lost_it():
    sounds.gated("base")
    sounds.classifier("deaf", sounds.crow_answers(17, 3)[:-2] + ["Engine"] * 2)
    assert verdict_on("deaf", min_samples=16).found("fall_of_too_few").species == (WREN,)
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
    gate_run(ModelEvaluator(), "models/base.onnx", "golden", sounds.Path("golden/baseline.json"))
    assert not gate_run(ModelEvaluator(), "models/better.onnx").verdict.found("settings_differ")
    other = model("m", adapter="onnx", path="models/better.onnx", pooling="mean")
    assert gate_run(ModelEvaluator(), other).verdict.found("settings_differ").details == {"pooling": ["max", "mean"]}


def test_requiring_significance_passes_no_collapse_and_no_set_that_cannot_fail():
    species = [f"Genus species{letter}" for letter in "abcdefgh"]
    sounds.golden(truths := species * 4)
    for name, answers in (("base", truths), ("deaf", ["Engine"] * 32)):
        sounds.classifier(name, answers, [*species, "Engine"])
    verdict = verdict_on("deaf", require_significance=True)
    assert verdict.outcome == "regressed" and verdict.found("fell_as_a_whole").numbers == {"recall": 0}
    assert [change.species for change in verdict.comparison.unprovable] == species
    write_csv("golden/manifest.csv", [{**row, "group": "one"} for row in read_csv("golden/manifest.csv")])
    assert judged("deaf", require_significance=True).verdict == "incomplete"
