"""Each way in which a worse model once passed."""

import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assets_tests.fetch_birdnet import weights_name
from assets_tests.support import sounds, soundscapes
from assets_tests.support.counts import tally
from assets_tests.support.files import model, read_csv, read_json, run, suite, write, write_csv
from assets_tests.support.providers import chat
from assets_tests.support.sounds import CROW, JAY, TRUTHS, WREN
from assets_tests.support.steps import evaluate, gate_run, partition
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
    run = gate_run(ModelEvaluator(baseline=old), new)
    assert (run.report.overall_accuracy, run.report.verdict) == (0, "incomplete")
    assert run.verdict.found("baseline_too_low")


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
    run = gate_run(ModelEvaluator(baseline=deaf), deaf)
    assert run.report.passed and run.report.unprotected == [WREN]
    assert run.verdict.found("species_too_low").species == (WREN,)


@pytest.mark.parametrize("significance", [False, True])
def test_min_samples_does_not_excuse_a_collapse(significance):
    species = [f"Genus s{n}" for n in range(30)]
    sounds.golden(truths := [species[0]] * 10 + species[1:] * 3)
    old, new = (
        sounds.classifier(n, given, [*species, "x"]) for n, given in (("a", truths), ("b", truths[:10] + ["x"] * 87))
    )
    verdict = gate_run(ModelEvaluator(baseline=old, min_samples=10, require_significance=significance), new).verdict
    assert verdict.outcome == "regressed" and verdict.found("fell_as_a_whole").numbers == {"recall": 10 / 97}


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
    assert verdict.outcome == "incomplete" and verdict.found("run_moved")
    assert evaluate("s/m", fresh=True).outcome == "passed"


@pytest.mark.parametrize("task", ["naming", "detection"])
@pytest.mark.parametrize("is_saved", [False, True])
def test_a_synonym_that_lowers_only_the_baselines_score_is_named(task, is_saved):
    sounds.golden()
    baseline = sounds.classifier("old", [*TRUTHS[:40], *["Engine"] * 10])
    if is_saved:
        gate_run(ModelEvaluator(task=task), baseline, "golden", baseline := Path("b.json"))
    write("golden/synonyms.csv", f"old,new\nEngine,{CROW}\n")
    new = sounds.classifier("new", [*["x"] * 4, *TRUTHS[4:40], *["x"] * 10], [CROW, JAY, WREN, "x"])
    found = gate_run(ModelEvaluator(baseline=baseline, task=task), new).verdict.found("synonyms_credited")
    credited = {"own": "Engine", "species": CROW, "count": 10 if task == "naming" else 1}
    assert found.details == {"whose": "baseline", "credited": [credited]}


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
    gate_run(ModelEvaluator(), paths["base"], "golden", Path("b.json"))
    verdict = gate_run(ModelEvaluator(0.5, "b.json", thresholds={"Blue Jay": 0.9}), paths["worse"]).verdict
    assert verdict.outcome == "passed"
    assert verdict.found("policy_changed").details == {"threshold": [0.05, 0.5], "thresholds": [{}, {"Blue Jay": 0.9}]}


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_two_models_that_always_say_crow_do_not_pass(task):
    sounds.golden()
    old, new = (sounds.classifier(name, [CROW] * size) for name, size in (("a", 50), ("b", 51)))
    verdict = gate_run(ModelEvaluator(baseline=old, task=task), new).verdict
    assert verdict.outcome == "incomplete" and verdict.found("baseline_is_constant")


def test_a_species_list_that_drops_a_species_is_never_noise():
    soundscapes.gated(species_list=str(write("list.txt", f"{CROW}\n{JAY}\n")))
    write_csv(
        "dawn/manifest.csv",
        [row for row in read_csv("dawn/manifest.csv") if row["scientific_name"] != WREN or row["path"] == "0.wav"],
    )
    gate = ModelEvaluator(baseline="configs/models/old.yaml", require_significance=True, min_samples=15)
    verdict = gate_run(gate, "configs/models/new.yaml", "dawn").verdict
    assert verdict.outcome == "regressed" and verdict.found("species_fell").species == (WREN,)


def test_small_falls_that_add_up_over_renewals_of_the_baseline_are_pointed_out():
    sounds.golden()
    slid = []
    for missed in range(4):
        weights = sounds.classifier(f"v{missed}", sounds.crow_answers(20 - missed, 0))
        gate = ModelEvaluator(baseline="b.json" if missed else None)
        slid.append(gate_run(gate, weights, save_to="b.json").verdict.found("slid_over_renewals"))
    assert slid[:2] == [None, None]
    assert slid[3].details == {CROW: {"best_f1": 1, "f1": pytest.approx(34 / 37, abs=1e-6)}}
