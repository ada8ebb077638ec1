"""The interval of a species' change in F1, whose coverage is checked by seeded simulation."""

from collections import Counter

import numpy as np
import pytest

from assets_tests.support.counts import tally
from wildlife_assets.config.gate import Policy
from wildlife_assets.stats.comparison import compare
from wildlife_assets.stats.interval import change_interval
from wildlife_assets.stats.metrics import Counts


def units(random, count, calls, shift, spread):
    """Draws recordings. Each has its own difficulty and its own effect of the update, so that errors cluster."""
    size = 1 + random.poisson(random.gamma(2, (calls - 1) / 2 + 1e-9, count))
    ease, effect = random.normal(1.2, 1, count), random.normal(shift, spread, count)
    old, new = (1 / (1 + np.exp(-each)) for each in (ease, ease + effect))
    old_hits = random.binomial(size, old)
    lost = random.binomial(old_hits, np.clip(1 - new / old, 0, 1))
    new_hits = old_hits - lost + random.binomial(size - old_hits, np.clip((new - old) / (1 - old), 0, 1))
    wrong = random.poisson(0.08 * size)
    return np.array(
        [old_hits, wrong, size - old_hits, new_hits, wrong + random.poisson(0.02 * size), size - new_hits]
    ).T


def coverage(count, calls, shift, spread, runs):
    random = np.random.RandomState(count)
    total = units(random, 200_000, calls, shift, spread).sum(axis=0).tolist()
    true, covered = float(Counts(*total[3:]).f1 - Counts(*total[:3]).f1), 0
    for _ in range(runs):
        rows = units(random, count, calls, shift, spread).tolist()
        low, high = change_interval(Counter((Counts(*row[:3]), Counts(*row[3:])) for row in rows))
        covered += low <= true <= high
    return covered / runs


SETS = [(5, 1), (20, 1), (200, 1), (3, 40), (12, 40), (80, 40)]
UPDATES = [(0, 0.3), (-0.5, 1), (-2, 2)]


@pytest.mark.parametrize(("count", "calls"), SETS)
def test_it_covers_the_true_change_for_clips_and_for_soundscapes(count, calls):
    assert all(coverage(count, calls, *update, 300) >= 0.93 for update in UPDATES)


def finding(hits, lost=0, gained=0):
    truths = ["a"] * (hits + lost + gained)
    old, new = ["a"] * (hits + lost) + [None] * gained, ["a"] * hits + [None] * lost + ["a"] * gained
    return compare(tally(truths, old), tally(truths, new), Policy()).changes[0]


def test_agreement_on_a_few_recordings_shows_nothing_and_on_many_it_does():
    assert [finding(hits).finding for hits in (5, 20, 40)] == ["cannot tell", "cannot tell", "no worse"]


def test_each_finding_agrees_with_its_interval():
    worse, better, doubtful = finding(6, lost=6), finding(20, gained=20), finding(17, lost=3)
    assert (worse.finding, better.finding, doubtful.finding) == ("worse", "better", "cannot tell")
    assert worse.interval.high <= 0 < better.interval.low and doubtful.interval.low < -0.05 < 0 < doubtful.interval.high
    assert doubtful.status == "regressed" and (doubtful.fell_in, doubtful.units) == (3, 20)
