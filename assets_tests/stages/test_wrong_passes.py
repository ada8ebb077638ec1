"""Each way in which a worse model once passed."""

import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets_tests.fetch_birdnet import weights_name
from assets_tests.support import sounds
from assets_tests.support.counts import tally
from assets_tests.support.files import model, read_csv, read_json, run, suite, write, write_csv
from assets_tests.support.providers import chat
from assets_tests.support.sounds import CROW, JAY, TRUTHS, WREN
from assets_tests.support.steps import evaluate, partition
from wildlife_assets import ModelEvaluator
from wildlife_assets.config.gate import Policy
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.stats.comparison import compare

GOLDEN = {"kind": "golden", "path": "golden"}


def test_two_birdnets_at_the_wrong_rate_do_not_pass(real_data, birdnet):
    rows = read_csv(real_data / "birds/manifest.csv")[::15]
    write_csv("golden/manifest.csv", [{**row, "path": real_data / "birds" / row["path"]} for row in rows])
    old, new = (
        model(f"v{v}", adapter="tflite", path=str(birdnet / weights_name(v)), sample_rate=8000) for v in ("2.2", "2.3")
    )
    report = ModelEvaluator(baseline=old).evaluate(new, "golden")
    assert (report.overall_accuracy, report.verdict) == (
        0,
        "incomplete",
    ) and "No judged species can fall" in report.reason


def test_two_hosted_models_whose_replies_are_all_truncated_do_not_pass(providers, caplog):
    sounds.golden([CROW, JAY])
    model("m", **providers.config())
    suite("s", dataset=GOLDEN, models=["m"], gate={"baseline": "b.json"})
    providers.answer = lambda call: chat("", "length")
    evaluate("s/m")
    partition("s/m").promote()
    assert "will be incomplete" in caplog.text and evaluate("s/m", fresh=True).outcome == "incomplete"


def test_a_species_that_the_baseline_cannot_protect_is_named():
    sounds.golden()
    deaf = sounds.classifier("m", ["Engine" if truth == WREN else truth for truth in TRUTHS])
    report = ModelEvaluator(baseline=deaf).evaluate(deaf, "golden")
    assert report.passed and report.unprotected == [WREN] and "too low to protect House Wren" in report.reason


@pytest.mark.parametrize("significance", [False, True])
def test_min_samples_does_not_excuse_a_collapse(significance):
    species = [f"Genus s{n}" for n in range(30)]
    sounds.golden(truths := [species[0]] * 10 + species[1:] * 3)
    old, new = (
        sounds.classifier(n, given, [*species, "x"]) for n, given in (("a", truths), ("b", truths[:10] + ["x"] * 87))
    )
    report = ModelEvaluator(baseline=old, min_samples=10, require_significance=significance).evaluate(new, "golden")
    assert report.verdict == "regressed" and "Accuracy fell to 10.3%, which is confirmed" in report.reason


@settings(max_examples=150)
@given(st.data(), st.lists(st.integers(1, 12), min_size=2, max_size=25))
def test_under_no_policy_does_a_confirmed_collapse_pass(data, sizes):
    truths = [f"s{n}" for n, size in enumerate(sizes) for _ in range(size)]
    shares = st.sampled_from(["0", "0.05", "0.5", "0.95", "100%"])
    policy = Policy(
        threshold=data.draw(shares),
        thresholds=data.draw(st.dictionaries(st.sampled_from(truths), shares)),
        relative=data.draw(st.booleans()),
        require_significance=data.draw(st.booleans()),
        min_samples=data.draw(st.integers(0, 15)),
    )
    kept = set(random.Random(data.draw(st.integers())).sample(range(len(truths)), len(truths) // 5))
    answers = [truth if n in kept else None for n, truth in enumerate(truths)]
    found = compare(tally(truths, truths), tally(truths, answers), policy)
    assert found.having("regressed") or found.fell_as_a_whole or len(truths) - len(kept) < 5


def test_ids_and_notes_are_text_as_typed():
    sounds.golden()
    for name, answers in (("2.1", TRUTHS), ("2.10", TRUTHS[::-1])):
        write(
            f"configs/models/m{name}.yaml", f"id: {name}\nadapter: onnx\npath: {sounds.classifier('m' + name, answers)}"
        )
    write("configs/models/unused.yaml", "adapter: onnx\npath: none.onnx\nnotes: 2025-06-31\ndisplay_name: no")
    write("configs/suites/s.yaml", "dataset: {kind: golden, path: golden}\nmodels: [2.1, 2.10]\ngate: {baseline: 2.1}")
    workspace = Workspace.open()
    assert workspace.suite("s").model_ids == ["2.1", "2.10"] and evaluate("s/2.10").outcome == "regressed"
    assert (workspace.model("unused").notes, workspace.model("unused").display_name) == ("2025-06-31", "no")


def test_one_reply_from_a_new_endpoint_does_not_vouch_for_the_others(providers):
    sounds.golden([CROW] * 4)
    providers.answer = lambda call: '{"answer": "American Crow"}'
    suite("s", dataset=GOLDEN, models=["m"], gate={"baseline": "m"})
    config = providers.config(price_per_1k_requests=1000)
    model("m", **config)
    with pytest.raises(WildlifeError, match="cap"):
        evaluate("s/m", max_cost=2.5, max_workers=1)
    model("m", **{**config, "base_url": config["base_url"].replace("127.0.0.1", "localhost")})
    verdict = evaluate("s/m", max_cost=100)
    assert verdict.outcome == "incomplete" and "another endpoint" in verdict.reason
    assert evaluate("s/m", fresh=True).outcome == "passed"


@pytest.mark.parametrize("task", ["naming", "detection"])
@pytest.mark.parametrize("is_saved", [False, True])
def test_a_synonym_that_lowers_only_the_baselines_score_is_named(task, is_saved):
    sounds.golden()
    baseline = sounds.classifier("old", [*TRUTHS[:40], *["Engine"] * 10])
    if is_saved:
        ModelEvaluator(task=task)._evaluate(baseline, "golden", baseline := Path("b.json"))
    write("golden/synonyms.csv", f"old,new\nEngine,{CROW}\n")
    new = sounds.classifier("new", [*["x"] * 4, *TRUTHS[4:40], *["x"] * 10], [CROW, JAY, WREN, "x"])
    reason = ModelEvaluator(baseline=baseline, task=task).evaluate(new, "golden").reason
    assert f"counted Engine as American Crow{' (10)' * (task == 'naming')} in the baseline's answers" in reason


@pytest.mark.parametrize("wrong", [["--treshold", "0.1"], ["--baseline"], ["--synonyms", "r.json"]])
def test_a_usage_error_takes_back_the_earlier_reports(wrong):
    sounds.golden()
    path = sounds.crow_models()["base"]
    options = ["--model", path, "--baseline", path, "--dataset", "golden", "--json=r.json", "--output", "r.html"]
    run("orpheus-model-eval", *options)
    run("orpheus-model-eval", *options, *wrong, exits=2)
    assert read_json("r.json")["verdict"] == "incomplete" and "PASSED" not in Path("r.html").read_text()


def test_a_changed_policy_is_pointed_out():
    sounds.golden()
    paths = sounds.crow_models()
    ModelEvaluator()._evaluate(paths["base"], "golden", Path("b.json"))
    report = ModelEvaluator(0.5, "b.json", thresholds={"Blue Jay": 0.9}).evaluate(paths["worse"], "golden")
    assert report.passed and "threshold was 0.05 and is 0.5; thresholds was unset and is Blue Jay 0.9" in report.reason


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_two_models_that_always_say_crow_do_not_pass(task):
    sounds.golden()
    old, new = (sounds.classifier(name, [CROW] * size) for name, size in (("a", 50), ("b", 51)))
    report = ModelEvaluator(baseline=old, task=task).evaluate(new, "golden")
    assert report.verdict == "incomplete" and "gives the same answer in every" in report.reason
