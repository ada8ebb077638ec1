"""What we report and what the cap allows, held to the bill that the server itself keeps."""

import json
import os
import random
import signal
import tempfile
import threading
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import read_jsonl, start, wait_until, write
from assets_tests.support.providers import HANG_UP, Reply, chat, decision, error, usage
from assets_tests.support.steps import evaluate, partition, run_folder, summary, table, tasks_of
from wildlife_assets.core import progress
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.runs.bill import Charge
from wildlife_assets.runs.run import Run

KEY = "csi/m"
BROKEN_OFF = Reply('{"choices": [', headers={"Content-Length": 900})
FREE = {"rate limit": error(429), "outage": error(503), "bad request": error(400)}
LOST = {"hang-up": HANG_UP, "broken off": BROKEN_OFF, "html": Reply("<html>"), "gateway timeout": error(504)}
METERED = ("abort", "thinking", "own key", "cache write", "no usage", "unreadable")


class Till:
    """Answers with a seeded mix of faults, and keeps the true bill. A call costs 0.009 to 0.011 USD."""

    def __init__(self, seed, faults, share):
        self.seed, self.faults, self.share = seed, sorted(faults), share
        self.usd, self.calls, self._asked, self._lock = 0.0, 0, {}, threading.Lock()
        self.interruption, self.at_call = None, 0

    def __call__(self, question, text):
        with self._lock:
            self.calls += 1
            if self.interruption == "key revoked" and self.calls >= self.at_call:
                return error(401)
            self._asked[question] = self._asked.get(question, 0) + 1
            rng = random.Random(f"{self.seed} {question} {self._asked[question]}")
            fault, tokens = rng.choice(self.faults) if rng.random() < self.share else None, rng.randint(80, 120)
            cost = 0.005 + tokens * 0.00005 + 0.0005 * (fault == "cache write")
            self.usd += 0 if fault in FREE else cost
        time.sleep(rng.random() / 200)
        reported = {
            "thinking": {"completion_tokens": 5},
            "own key": {"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": cost}},
            "cache write": {"prompt_tokens_details": {"cache_write_tokens": 400}},
        }
        used = None if fault == "no usage" else {**usage(tokens), **reported.get(fault, {})}
        text = f"A fox or a coyote, in {question}" if fault == "unreadable" else text
        return {**FREE, **LOST}.get(fault) or chat(text, "abort" if fault == "abort" else "stop", used)

    def advance(self):
        """Stands in for the progress bar, and interrupts from there. A real signal could land anywhere in pytest."""
        if self.interruption == "Ctrl-C" and self.calls >= self.at_call:
            raise KeyboardInterrupt


def reported():
    evaluation = partition(KEY).evaluation
    run = evaluation.latest_run()
    return run.cost_usd(run.replies(evaluation.tasks)) + evaluation.grading(run).spent_usd()


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 999),
    faults=st.sets(st.sampled_from([*FREE, *LOST, *METERED]), min_size=3),
    share=st.sampled_from([0.3, 0.6]),
    workers=st.sampled_from([16, 3, 1]),
    starts=st.lists(
        st.tuples(st.integers(5, 50), st.sampled_from(["Ctrl-C", "key revoked", None]), st.integers(1, 12)),
        min_size=2,
        max_size=3,
    ),
)
@pytest.mark.slow
def test_the_servers_bill_is_within_three_calls_of_the_cap_and_of_what_is_reported(
    providers, home, seed, faults, share, workers, starts
):
    os.chdir(tempfile.mkdtemp(dir=home))
    traces, till = Traces(30).configure(providers, cost_source="provider"), Till(seed, faults, share)
    providers.answer = lambda call: till(traces.number(call), traces.right(call))
    providers.extract = lambda reply: till(reply, decision("", "none").body["choices"][0]["message"]["content"])
    evaluate_until(max_cost=0.001, max_workers=1)
    while not any(row["cost_usd"] for row in table(KEY, "predictions")):  # until then, estimates are only guesses
        evaluate_until(max_cost=reported() + 0.03, max_workers=1)
    few, cap = 3 * 0.0115, till.usd
    for cents, till.interruption, calls in starts:
        cap, till.at_call = max(cap, cents / 100), till.calls + calls
        usual = progress.tracker.set(lambda label, total: nullcontext(till.advance))
        stop = evaluate_until(max_cost=cap, max_workers=workers, retry_failed=True)
        progress.tracker.reset(usual)
        assert till.usd <= cap + few and abs(till.usd - reported()) <= few
        assert "spending cap" not in stop or till.usd >= cap - few
    till.interruption = None
    assert not evaluate_until(max_workers=workers)
    assert summary(KEY)["cost_usd"] + summary(KEY)["extractor_cost_usd"] == pytest.approx(till.usd, abs=few)


def evaluate_until(**options):
    """Returns what stopped the run, if anything did."""
    try:
        evaluate(KEY, **options)
    except (WildlifeError, KeyboardInterrupt) as stop:
        return repr(stop)
    return ""


@pytest.mark.parametrize("cap", [0.02, 100])
def test_replies_that_all_break_off_stop_a_capped_run_within_a_few_calls(providers, cap):
    Traces(20).configure(providers)
    providers.answer = lambda call: BROKEN_OFF
    stop = evaluate_until(max_cost=cap, max_workers=8)
    assert ("of the cost is an estimate" if cap < 1 else "no cap can be kept") in stop
    assert 0 < len(providers.calls) <= (2 if cap < 1 else 6)


def test_calls_that_a_kill_cut_off_are_counted_once(providers):
    traces, released = Traces(12).configure(providers), threading.Event()
    providers.answer = lambda call: (traces.number(call) < 4 or released.wait(60)) and traces.right(call)
    command = ["csi", "run", traces.path, "out", "--model", "m", "--max-workers", 6]
    with start(*command) as process:
        wait_until(lambda: len(providers.calls) == 10)
        process.send_signal(signal.SIGKILL)
    released.set()
    with start(*command) as process:
        printed, said = process.communicate()
    assert json.loads(printed)["estimated_cost_usd"] == pytest.approx(0.01 * len(providers.calls)) == 0.18
    assert "$0.0600 of the cost is an estimate, for 6 calls" in said


def test_a_ledger_that_was_killed_while_it_settled_counts_nothing_twice(monkeypatch):
    run = Run(write("run/predictions.jsonl", ""))
    run.ledger.note("lost", Charge(0.5))
    with monkeypatch.context() as killed, suppress(ZeroDivisionError):
        killed.setattr(Path, "unlink", lambda path: 1 / 0)
        run.ledger.settle()
    run.ledger.settle()
    assert [row["failed_attempts_cost_usd"] for row in read_jsonl(run.archive.path)] == [0.5]


@pytest.fixture
def unreadable(providers):
    Traces(10).configure(providers)
    providers.answer = lambda call: f"A fox or a coyote, in {call.sha256[:8]}"


def test_the_extractor_shares_the_cap_of_the_command_or_of_the_suite(providers, unreadable):
    assert "stopped the extractor answer at $0.1300" in evaluate_until(max_cost=0.13)
    assert len(providers.extractions) == 3 and not table(KEY, "run_summaries")
    Traces(10).configure(providers, {"max_cost": 0.15})
    assert "5 answers unread, which will cost about $0.0500" in evaluate_until()
    evaluate(KEY, max_cost=1)
    assert (len(providers.calls), len(providers.extractions)) == (10, 10)


def test_the_extractor_honours_retry_after(providers, unreadable):
    providers.extract = lambda reply: (
        decision("coyote") if len(providers.extractions) > 1 else error(429, headers={"Retry-After": "1"})
    )
    evaluate(KEY, max_workers=1)
    first = providers.extractions[0]
    (again,) = [call for call in providers.extractions[1:] if call.content == first.content]
    assert again.time - first.time >= 1 and summary(KEY)["extractor_errors"] == 0


@pytest.mark.parametrize("fault", [error(404), error(401), error(429, code="insufficient_quota")])
def test_an_extractor_that_is_turned_down_stops_the_run_with_no_score(providers, unreadable, fault):
    providers.extract = lambda reply: fault
    assert "the extractor stopped" in evaluate_until()
    assert len(providers.extractions) <= 6 and partition(KEY).verdict()["verdict"] == "incomplete"
    assert not (run_folder(KEY) / "score/summary.json").exists()


def test_replies_that_the_extractor_is_denied_never_wedge_the_run(providers, unreadable):
    denied = [task.media[0].sha256[:8] for task in tasks_of("csi").tasks[:7]]
    providers.extract = lambda reply: error(403) if reply[-8:] in denied else decision("coyote")
    assert "the extractor stopped" in evaluate_until()
    evaluate(KEY)
    assert summary(KEY)["extractor_errors"] == 7


def test_each_command_that_a_capped_run_advises_keeps_the_cap(providers):
    traces = Traces(4).configure(providers, {"gate": {"baseline": "b.json"}})
    providers.answer = lambda call: traces.right(call) if traces.number(call) else error(400)
    evaluate_until(max_cost=0.02)
    assert "Then: `wildlife run csi/m --max-cost 0.02`" in partition(KEY).verdict()["reason"]
    partition(KEY).withdraw_verdict()
    assert "resume it: `wildlife run csi/m --max-cost 0.02`" in partition(KEY).verdict()["reason"]
    assert "`wildlife run csi/m --retry-failed --max-cost 2`" in evaluate(KEY, max_cost=2).reason
    assert "`wildlife run csi/m --retry-failed`" in evaluate(KEY).reason
