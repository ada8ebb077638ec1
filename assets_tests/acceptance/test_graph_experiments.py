"""`wildlife run` on a suite with repeats: its resumption and its leaderboard."""

from pathlib import Path

import pytest

from assets_tests.support.files import model, query
from assets_tests.support.listeners import birds, heard, naming, wildlife_run
from assets_tests.support.providers import HANG_UP


def test_a_capped_fresh_suite_is_resumed_and_shows_its_spread_and_its_estimate(providers, with_marts):
    truths = birds(providers, 4, models=["m", "dear"], repeats=2)
    model("dear", **providers.config(model="dear", price_per_1k_requests=10))

    def answer(call):
        if call.body["model"] == "dear":
            return HANG_UP if (heard(call), call.attempt) == (3, 1) else naming(truths[heard(call)])
        return naming(truths[heard(call)] if heard(call) < 1 + call.attempt else "Pica pica")

    providers.answer = answer
    capped = wildlife_run("s", "--fresh", "--max-cost", 0.1, "--max-workers", 1, exits=2)
    assert "The whole run will cost about $0.1800" in capped
    resumed = wildlife_run("s", "--fresh", "--max-cost", 1)
    assert len(providers.calls) == 8 + 9 and "range from 50.0% to 75.0%" in resumed
    assert "$0.0200 of the cost is an estimate, for 1 call" in resumed
    columns = "accuracy, repeats, accuracy_min, accuracy_max, cost_usd, unmetered_calls"
    assert query(f"select {columns} from leaderboard where suite = 's' order by place") == [
        (1, 2, 1, 1, pytest.approx(0.18), 1),
        (0.625, 2, 0.5, 0.75, pytest.approx(0.08), None),
    ]
    pair = "select tasks, only_model_right, accuracy_gap from model_pairs where model = 'dear'"
    assert query(pair) == [(4, 2, 0.375)]
    page = Path("data/reports/s/index.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("4 naming tasks, each asked 2 times", "± 17.7%", "of it estimated"))
