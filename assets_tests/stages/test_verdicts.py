import json
import re
from pathlib import Path

import pytest

from assets_tests.support import sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, read_csv, read_json, suite, write, write_csv
from assets_tests.support.providers import chat, error
from assets_tests.support.sounds import CROW, JAY, TRUTHS, WREN, gated
from assets_tests.support.steps import evaluate, partition, table
from wildlife_assets.config.suite import load_suite_config
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.ways_out import WayOut
from wildlife_assets.stages.predict import RunOptions


def test_a_local_baseline_is_run_then_and_there():
    gated("base")
    assert [evaluate(f"s/{name}").outcome for name in ("worse", "better", "base")] == ["regressed", "passed", "passed"]
    sounds.classifier("base", TRUTHS)
    assert evaluate("s/better").outcome == "regressed"


def test_a_species_that_the_candidate_no_longer_knows_scores_zero():
    gated("base")
    sounds.classifier("better", TRUTHS, classes=[CROW, JAY, "Engine"])
    assert evaluate("s/better").outcome == "regressed"
    assert {row["species"]: row["f1"] for row in table("s/better", "species_metrics")}[WREN] == 0


def test_each_model_can_be_held_to_its_own_promoted_run():
    gated("baselines/{model}.json")
    verdict = evaluate("s/base")
    assert verdict.outcome == "incomplete" and verdict.ways_out == [WayOut("promote", "s/base")]
    assert partition("s/base").promote().name == "base.json"
    assert [evaluate(f"s/{name}").outcome for name in ("base", "better")] == ["passed", "incomplete"]
    sounds.classifier("base", sounds.crow_answers(16, 5))
    assert evaluate("s/base").outcome == "regressed"


@pytest.mark.parametrize(
    ("damage", "kind", "problem"),
    [
        (
            lambda: write("b.json", json.dumps({**read_json("b.json"), "scope": None, "tasks_hash": ""})),
            "baseline_of_other_tasks",
            "",
        ),
        (
            lambda: write("b.json", Path("b.json").read_text().replace('"audio/07.wav"', '"x"')),
            "baseline_lacks_answers",
            "",
        ),
        (lambda: write("b.json", "<<<<<<< HEAD"), "baseline_unreadable", "not valid JSON"),
        (lambda: write("b.json", "{}"), "baseline_unreadable", "not a saved baseline"),
        (lambda: write("b.json", '{"format_version": 3}'), "baseline_unreadable", "later release"),
    ],
)
def test_an_unusable_baseline_is_incomplete(damage, kind, problem):
    gated("b.json")
    evaluate("s/base")
    partition("s/base").promote()
    assert read_json("b.json")["format_version"] == 2
    damage()
    verdict = evaluate("s/better")
    assert verdict.outcome == "incomplete" and verdict.found(kind).way_out.action == "promote"
    assert problem in verdict.found(kind).details.get("problem", "")


@pytest.mark.parametrize(
    "damage",
    [
        lambda: write("golden/audio/03.wav", "junk"),
        lambda: write("golden/manifest.csv", "nothing"),
        lambda: write("models/better.onnx", "junk"),
        lambda: write("configs/suites/s.yaml", "models: ["),
    ],
)
def test_an_old_pass_never_stands_for_an_attempt_that_stopped(damage):
    gated("base")
    assert evaluate("s/better").outcome == "passed"
    (journal,) = partition("s/better").folder.glob("*/predictions.jsonl")
    stored = journal.read_bytes()
    damage()
    with pytest.raises(WildlifeError):
        evaluate("s/better")
    assert partition("s/better").verdict()["verdict"] == "incomplete"
    assert "INCOMPLETE" in partition("s/better").report_path.read_text().split("\n")[0]
    assert journal.read_bytes() == stored


def test_the_verdict_alone_never_judges_the_run_of_earlier_weights():
    gated("base")
    evaluate("s/better")
    sounds.classifier("better", sounds.crow_answers(1, 5))
    for step in ("scores", "regression_verdicts", "promote"):
        gated_on = "b.json" if step == "promote" else "base"
        suite("s", dataset={"kind": "golden", "path": "golden"}, models=["better"], gate={"baseline": gated_on})
        with pytest.raises(WildlifeError, match="no run with its present tasks and settings"):
            getattr(partition("s/better"), step)()


def test_outages_block_a_gate_but_refusals_are_misses_and_a_paid_baseline_is_never_called(providers):
    traces = Traces(8).configure(providers, {"gate": {"baseline": "old"}}, retries=0)
    model("old", **providers.config(model="old", retries=0))
    providers.answer = traces.right
    assert evaluate("csi/m").ways_out == [WayOut("retry_baseline", "csi/old")]
    assert {call.body["model"] for call in providers.calls} == {"vision"}
    providers.answer = lambda call: error(500) if traces.number(call) == 0 else traces.right(call)
    assert [evaluate(key).outcome for key in ("csi/old", "csi/m")] == ["incomplete", "incomplete"]
    providers.answer = traces.right
    assert [evaluate(key, retry_failed=True).outcome for key in ("csi/old", "csi/m")] == ["passed", "passed"]
    providers.answer = lambda call: chat("", "content_filter") if traces.number(call) == 0 else traces.right(call)
    assert evaluate("csi/m", fresh=True).outcome == "regressed"


def test_promoting_withdraws_the_verdicts_against_the_old_baseline():
    gated("b.json")
    for name in ("worse", "better"):
        evaluate(f"s/{name}")
        partition(f"s/{name}").promote()
        assert partition(f"s/{name}").verdict()["verdict"] == "passed"
    assert partition("s/worse").verdict()["verdict"] == "incomplete"


def test_a_species_that_no_model_has_a_class_for_is_named_on_every_run():
    gated("base")
    sounds.golden([*TRUTHS[:-1], "Troglodytes aedonn"])
    assert all(evaluate("s/better").found("unknown_species").species == ("Troglodytes aedonn",) for _ in range(2))
    sounds.golden([*TRUTHS[:-1], "Blue Jay"])
    write(
        "golden/manifest.csv", Path("golden/manifest.csv").read_text().replace("scientific_name,common_name", "label,x")
    )
    with pytest.raises(WildlifeError, match="which are one class"):
        evaluate("s/better")


def test_the_verdict_alone_notices_media_that_failed_its_hash():
    gated("base")
    rows = read_csv("golden/manifest.csv")
    write_csv("golden/manifest.csv", [{**row, "sha256": sha256_file(Path("golden", row["path"]))} for row in rows])
    evaluate("s/better")
    write("golden/audio/03.wav", "junk")
    with pytest.raises(WildlifeError, match="SHA-256"):
        partition("s/better").regression_verdicts()


def test_a_new_run_of_the_baseline_model_withdraws_the_verdicts_against_the_old_one():
    gated("base")
    evaluate("s/better"), evaluate("s/base")
    assert partition("s/better").verdict()["verdict"] == "passed"
    sounds.classifier("base", TRUTHS)
    assert evaluate("s/base").outcome == "passed" and partition("s/better").verdict()["verdict"] == "incomplete"


def test_a_fresh_run_is_neither_passed_on_old_replies_nor_paid_for_when_it_cannot_be_judged(providers):
    traces = Traces(4).configure(providers, {"gate": {"baseline": "b.json"}})
    providers.answer = traces.right
    evaluate("csi/m"), partition("csi/m").promote()
    _, unjudged = partition("csi/m").predictions(RunOptions(fresh=True))
    write(unjudged.manifest_path, re.sub(r'"\d{4}-', '"2020-', unjudged.manifest_path.read_text()))
    providers.answer = lambda call: "ANIMAL: Canis latrans"
    assert evaluate("csi/m", fresh=True).outcome == "regressed" and len(providers.calls) == 12
    Traces(5)
    assert [evaluate("csi/m", fresh=True).outcome for _ in range(2)] == ["incomplete"] * 2
    assert len(providers.calls) == 13


@pytest.mark.parametrize("id", ["index.html", "a...b"])
def test_an_id_that_has_another_use_is_refused(id):
    with pytest.raises(WildlifeError, match="cannot be an id"):
        load_suite_config(suite(id, dataset={"kind": "golden", "path": "golden"}))
