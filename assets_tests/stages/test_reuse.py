"""What a workspace has paid for once is not paid for again, unless that is asked for."""

import os
import re
from collections import Counter

import pytest

from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, read_json, suite, write
from assets_tests.support.listeners import GOLDEN, birds, heard, naming
from assets_tests.support.providers import decision, error
from assets_tests.support.sounds import CROW, JAY, level
from assets_tests.support.steps import evaluate, partition, run_folder, summary
from wildlife_assets import ModelEvaluator
from wildlife_assets.cli import csi_commands
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.stages.fresh import Round
from wildlife_assets.stages.predict import RunOptions

YAML = "configs/models/m.yaml"


def test_a_set_that_grows_pays_for_its_new_tasks_alone_and_the_cap_counts_only_those(providers):
    birds(providers, 6)
    evaluate("s/m")
    birds(providers, 8)
    evaluate("s/m", max_cost=0.02)
    assert sorted(map(heard, providers.calls)) == list(range(8))
    figures = [summary("s/m")[key] for key in ("accuracy", "cost_usd", "reused_replies", "reused_cost_usd")]
    assert figures == pytest.approx([1, 0.08, 6, 0.06])
    sessions = read_json(run_folder("s/m") / "run_manifest.json")["sessions"]
    assert [(each["endpoint"], each["written"]) for each in sessions] == [(f"{providers.url}/v1", n) for n in (6, 2)]


@pytest.mark.parametrize("order", [1, -1])
def test_the_graph_and_the_stand_alone_gate_share_replies_and_need_no_key_for_them(providers, order):
    birds(providers, 4)
    first, second = [lambda: evaluate("s/m"), lambda: ModelEvaluator().evaluate(YAML, "golden")][::order]
    first()
    del os.environ["TEST_KEY"]
    second()
    assert (len(providers.calls), summary("s/m")["accuracy"]) == (4, 1)


@pytest.mark.parametrize(
    ("of_model", "of_suite", "asked"),
    [
        ({"timeout_s": 9, "price_input_1k_tokens": 1}, {}, 0),
        ({"temperature": 0.5}, {}, 3),
        ({"model": "another"}, {}, 3),
        ({"base_url": "/elsewhere"}, {}, 3),
        ({}, {"prompt": "Which bird?"}, 3),
        ({}, {"system_prompt": "Be brief."}, 3),
        ({}, {"repeats": 3}, 6),
    ],
)
def test_only_the_same_question_to_the_same_model_is_reused(providers, of_model, of_suite, asked):
    birds(providers, 3)
    evaluate("s/m")
    model("m", **providers.config(**{k: providers.url + v if k == "base_url" else v for k, v in of_model.items()}))
    suite("t", dataset=GOLDEN, models=["m"], **of_suite)
    evaluate("t/m")
    assert len(providers.calls) == 3 + asked


def test_other_audio_under_an_old_name_and_failed_calls_are_asked(providers):
    birds(providers, 3)
    providers.answer = lambda call: error(400) if heard(call) == 1 else naming(CROW)
    evaluate("s/m")
    write("golden/audio/00.wav", level(9))
    evaluate("s/m")
    assert sorted(map(heard, providers.calls[3:])) == [1, 9]


def test_the_newest_reply_is_reused_and_a_fresh_run_reuses_none_even_when_resumed(providers):
    birds(providers, 3)
    evaluate("s/m")
    providers.answer = lambda call: naming(JAY)
    with pytest.raises(WildlifeError, match="spending cap"):
        evaluate("s/m", fresh=True, max_cost=0.01)
    evaluate("s/m")
    suite("t", dataset=GOLDEN, models=["m"])
    evaluate("t/m")
    assert (len(providers.calls), summary("s/m")["correct"], summary("t/m")["correct"]) == (6, 1, 1)


def test_the_extractors_decisions_follow_reused_replies_and_a_new_csi_folder_asks_again(providers):
    traces = Traces(3).configure(providers)
    providers.answer = lambda call: f"Photo {call.sha256[:6]}: a fox or a coyote"
    providers.extract = lambda reply: decision("coyote")
    evaluate("csi/m")
    traces = Traces(4)
    evaluate("csi/m", max_cost=0.02)
    assert (len(providers.calls), len(providers.extractions), summary("csi/m")["answered"]) == (4, 4, 4)
    csi_commands.run(traces.path, run_folder("csi/m").parents[3] / "out", "m", None, csi_commands.REGISTRY, {})
    assert len(providers.calls) == 8


def failing_first(providers, times):
    right = providers.answer
    providers.answer = lambda call: error(400) if heard(call) == 0 and call.attempt <= times else right(call)


@pytest.mark.parametrize(
    "command", [lambda: evaluate("s/m", fresh=True), lambda: ModelEvaluator().evaluate(YAML, "golden", fresh=True)]
)
def test_fresh_again_repeats_a_failed_call_alone_until_the_run_is_whole(providers, command):
    birds(providers, 4)
    failing_first(providers, 2)
    assert [command() and len(providers.calls) for _ in range(4)] == [4, 5, 6, 10]


@pytest.mark.parametrize("reason", ["run without --fresh", "too old", "another endpoint"])
def test_a_call_that_always_fails_does_not_keep_fresh_from_asking_anew(providers, reason):
    birds(providers, 4)
    failing_first(providers, 99)
    evaluate("s/m", fresh=True)
    if reason == "too old":
        manifest = run_folder("s/m") / "run_manifest.json"
        write(manifest, re.sub(r'"\d{4}-', '"2020-', manifest.read_text()))
    elif reason == "another endpoint":
        model("m", **providers.config(base_url=f"{providers.url}/new"))
    else:
        evaluate("s/m")
    evaluate("s/m", fresh=True)
    assert len(providers.calls) == 8


def test_a_round_keeps_the_models_that_had_finished_until_all_have(providers):
    birds(providers, 3, models=["m", "n"])
    model("n", **providers.config(model="second"))
    right, fresh_round = providers.answer, Round(partition("s/m").folder.parent, ["m", "n"])

    def command():
        fresh_round.begin()
        try:
            for key in ("s/m", "s/n"):
                evaluate(key, **vars(partition(key).within(fresh_round, RunOptions(fresh=True, max_workers=1))))
        finally:
            fresh_round.end(fresh=True)
        return Counter(call.body["model"] for call in providers.calls)

    providers.answer = lambda call: error(401) if call.body["model"] == "second" and heard(call) else right(call)
    with pytest.raises(WildlifeError, match="turned the request down"):
        command()
    providers.answer = right
    assert [command(), command()] == [{"vision": 3, "second": 4}, {"vision": 6, "second": 7}]


@pytest.mark.parametrize("adapter", ["openai-compatible", "bedrock-converse"])
@pytest.mark.parametrize("answers_at_first", [0, 1])
def test_an_endpoint_that_gave_only_failed_calls_is_none_of_the_runs(providers, adapter, answers_at_first):
    mistyped = {"base_url": f"{providers.url}/typo", "region": "us-west-1"}
    traces = Traces(3).configure(providers, adapter=adapter, **mistyped)
    providers.answer = lambda call: traces.right(call) if traces.number(call) < answers_at_first else error(400)
    evaluate("csi/m")
    providers.answer = traces.configure(providers, adapter=adapter).right
    evaluate("csi/m", retry_failed=True)
    evaluation = partition("csi/m").evaluation
    endpoints = evaluation.latest_run().endpoints()
    assert evaluation.model.settings["endpoint"] in endpoints and len(endpoints) == 1 + answers_at_first
    Traces(4)
    evaluate("csi/m")
    assert summary("csi/m").get("reused_replies") == (None if answers_at_first else 3)


def test_a_fresh_run_that_is_resumed_much_later_says_so(providers):
    birds(providers, 3, gate={"baseline": "m"})
    with pytest.raises(WildlifeError, match="spending cap"):
        evaluate("s/m", fresh=True, max_cost=0.01)
    manifest = run_folder("s/m") / "run_manifest.json"
    write(manifest, re.sub(r'"\d{4}-', '"2020-', manifest.read_text()))
    assert "was begun on 2020-" in evaluate("s/m", fresh=True).reason
    assert "was begun" not in evaluate("s/m", fresh=True).reason and len(providers.calls) == 6
