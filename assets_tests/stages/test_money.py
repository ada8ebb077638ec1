"""The cap, resuming, retrying and stopping."""

import os
import threading
import time
from collections import Counter

import pytest

from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, read_json, read_jsonl
from assets_tests.support.providers import Reply, chat, decision, error, usage
from assets_tests.support.steps import evaluate, partition, run_folder, summary, table
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.models.budget import Budget
from wildlife_assets.runs.bill import Bill
from wildlife_assets.runs.run import Run

KEY = "csi/m"


def statuses():
    return Counter(row["status"] for row in table(KEY, "predictions"))


@pytest.mark.parametrize("workers", [1, 32])
def test_the_cap_holds_across_resumes_and_is_used_up(providers, workers):
    traces = Traces(120).configure(providers)

    def slow_and_uneven(call):
        time.sleep(0.01)
        return chat(traces.right(call), usage=usage([20, 100, 180][traces.number(call) % 3]))

    providers.answer = slow_and_uneven
    for cap in (0.3, 0.3, 0.75):
        with pytest.raises(WildlifeError, match="spending cap stopped"):
            evaluate(KEY, max_cost=cap, max_workers=workers)
        assert cap <= sum(row["cost_usd"] for row in table(KEY, "predictions")) + 1e-9 <= cap + 0.014 + 1e-6
        assert partition(KEY).verdict()["verdict"] == "incomplete" and not table(KEY, "run_summaries")
    assert evaluate(KEY, max_workers=workers).outcome == "ungated"
    assert len(providers.calls) == 120 and summary(KEY)["cost_usd"] == pytest.approx(1.2)


def test_a_cap_that_cannot_be_kept_stops_the_run(providers):
    Traces(30).configure(providers)
    providers.answer = lambda call: chat("ANIMAL: Canis latrans", usage=None)
    with pytest.raises(WildlifeError, match="reports no token usage"):
        evaluate(KEY, max_cost=1)
    assert len(providers.calls) <= 5


def test_only_what_changes_answers_starts_a_new_run(providers):
    Traces(4).configure(providers)
    evaluate(KEY)
    first = run_folder(KEY)
    model("m", **providers.config(timeout_s=5, price_input_1k_tokens=9, retries=1))
    del os.environ["TEST_KEY"]
    evaluate(KEY, max_workers=7)
    assert (run_folder(KEY), len(providers.calls)) == (first, 4)
    os.environ["TEST_KEY"] = providers.KEY
    model("m", **providers.config(temperature=0.2))
    evaluate(KEY)
    assert run_folder(KEY) != first and len(providers.calls) == 8
    assert len(read_jsonl(first / "predictions.jsonl")) == 4


def test_a_fresh_run_that_was_cut_short_is_resumed(providers):
    Traces(6).configure(providers)
    evaluate(KEY)
    with pytest.raises(WildlifeError, match="spending cap"):
        evaluate(KEY, fresh=True, max_cost=0.02)
    evaluate(KEY, fresh=True)
    assert len(providers.calls) == 12 and run_folder(KEY).name.endswith("-0002")


@pytest.mark.parametrize(
    "fault", [error(401), error(403), error(404), error(429, code="insufficient_quota"), error(429)]
)
def test_a_key_that_stops_working_records_no_failures(providers, fault):
    traces = Traces(60).configure(providers, retries=0)
    providers.answer = lambda call: traces.right(call) if len(providers.calls) <= 10 else fault
    with pytest.raises(WildlifeError, match="Nothing was counted against the model"):
        evaluate(KEY)
    assert list(statuses()) == ["answered"] and len(providers.calls) <= 18
    providers.answer = traces.right
    evaluate(KEY)
    assert summary(KEY)["accuracy"] == 1


def test_a_bad_key_costs_a_few_calls_however_many_workers(providers):
    Traces(60).configure(providers)
    providers.answer = lambda call: time.sleep(0.1) or error(401)
    with pytest.raises(WildlifeError, match="TEST_KEY"):
        evaluate(KEY, max_workers=50)
    assert len(providers.calls) <= 4 and not statuses()


def test_denials_of_single_tasks_are_failed_calls_and_never_wedge_the_run(providers):
    traces = Traces(20).configure(providers)
    providers.answer = lambda call: error(403) if traces.number(call) in {0, 1, 2, 3, 4, 9} else traces.right(call)
    with pytest.raises(WildlifeError, match="turned the request down"):
        evaluate(KEY, max_workers=1)
    evaluate(KEY, max_workers=1)
    assert statuses() == {"answered": 14, "transport_error": 6}


def test_a_long_outage_stops_the_run(providers):
    Traces(70).configure(providers, retries=0)
    providers.answer = lambda call: error(500)
    with pytest.raises(WildlifeError, match="failed in a row"):
        evaluate(KEY, max_workers=1)
    assert len(providers.calls) == 50


def test_the_extractors_key_is_checked_before_the_first_call(providers):
    Traces(3).configure(providers, api_key_env=None)
    del os.environ["TEST_KEY"]
    with pytest.raises(WildlifeError, match="answer needs TEST_KEY"):
        evaluate(KEY)
    assert not providers.calls


def test_retry_failed_replaces_rows_and_repeats_no_other_work(providers, home):
    traces = Traces(8).configure(providers, retries=0)
    replies = {0: error(500), 1: error(500), 2: "ANIMAL: Coyote", 3: "ANIMAL: Vulpes (fox), surely"}
    providers.answer = lambda call: replies.get(traces.number(call)) or traces.right(call)
    providers.extract = lambda reply: decision("Vulpes")
    evaluate(KEY)
    evaluate(KEY)
    assert (summary(KEY)["accuracy"], summary(KEY)["failed_calls"], len(providers.calls)) == (0.5, 2, 8)
    (home / "data/cache/taxon-cache.sqlite3").unlink()
    work = (len(providers.look_ups), len(providers.extractions))
    del replies[0]
    evaluate(KEY, retry_failed=True)
    folder = run_folder(KEY)
    assert (summary(KEY)["accuracy"], summary(KEY)["failed_calls"], len(providers.calls)) == (0.625, 1, 10)
    assert (len(providers.look_ups), len(providers.extractions)) == work
    assert len({row["task_id"] for row in read_jsonl(folder / "predictions.jsonl")}) == 8 == sum(statuses().values())
    assert [row["status"] for row in read_jsonl(folder / "predictions.replaced.jsonl")] == ["transport_error"] * 2
    bound = {
        row["predictions_sha256"]
        for name in ("resolutions", "extractions")
        for row in read_jsonl(folder / f"score/{name}.jsonl")
    }
    assert bound == {read_json(folder / "score/summary.json")["predictions_sha256"]}


def test_a_retried_reply_survives_a_kill_before_it_is_merged(providers, monkeypatch):
    traces = Traces(2).configure(providers, retries=0)
    providers.answer = lambda call: error(500) if call.attempt == 1 else traces.right(call)
    evaluate(KEY)
    with monkeypatch.context() as killed:
        killed.setattr(Run, "settle", lambda self: None)
        evaluate(KEY, retry_failed=True)
    evaluate(KEY, retry_failed=True)
    assert (summary(KEY)["accuracy"], len(providers.calls)) == (1, 4)


def test_a_fresh_run_whose_scoring_failed_is_not_paid_for_again(providers):
    Traces(4).configure(providers)
    providers.inaturalist_faults = [error(403)]
    with pytest.raises(WildlifeError, match="iNaturalist"):
        evaluate(KEY, fresh=True)
    evaluate(KEY, fresh=True)
    assert len(providers.calls) == 4


def test_denials_of_the_last_tasks_do_not_wedge_the_run(providers):
    traces = Traces(8).configure(providers)
    providers.answer = lambda call: error(403) if traces.number(call) >= 3 else traces.right(call)
    with pytest.raises(WildlifeError, match="turned the request down"):
        evaluate(KEY, max_workers=1)
    for retry in (False, True):
        evaluate(KEY, retry_failed=retry)
        assert statuses() == {"answered": 3, "transport_error": 5}


@pytest.mark.parametrize(
    "block", [Reply("<p>Blocked by your content filter</p>", 403), error(403, "Your account has been flagged")]
)
def test_a_block_on_the_whole_account_is_no_refusal_of_the_model(providers, block):
    Traces(20).configure(providers)
    providers.answer = lambda call: block
    with pytest.raises(WildlifeError, match="turned the request down"):
        evaluate(KEY)
    assert not statuses()


def test_more_is_reserved_for_a_call_that_outlasts_all_before_it(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("wildlife_assets.models.budget.time.monotonic", lambda: clock[0])
    budget, stop = Budget(2.0, Bill([{"estimated_cost_usd": 0.1}] * 9)), threading.Event()
    budget.admit(stop)
    clock[0] = 1
    budget.charge({"estimated_cost_usd": 0.1})
    budget.release()
    budget.admit(stop)
    assert budget._has_room()
    clock[0] = 2.5
    assert not budget._has_room()


@pytest.mark.parametrize("finish_reason", ["stop", "length"])
def test_a_provider_that_stops_reporting_usage_stops_a_capped_run(providers, finish_reason):
    Traces(40).configure(providers)
    providers.answer = lambda call: chat("x", finish_reason, **({"usage": {}} if providers.calls[1:] else {}))
    with pytest.raises(WildlifeError, match="no cap can be kept"):
        evaluate("csi/m", max_cost=1)
    assert len(providers.calls) == 5


def test_a_cap_of_zero_holds_for_a_model_with_no_prices(providers):
    Traces(4).configure(providers, price_input_1k_tokens=0, price_output_1k_tokens=0)
    with pytest.raises(WildlifeError, match="spending cap"):
        evaluate("csi/m", max_cost=0)
    assert not providers.calls
