"""The evidence on a field set, and a quick form of the simulation in benchmarks/field_errors.py."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import betabinom

from assets_tests.support.surveys import POLICY, Update, listen
from wildlife_assets.config.gate import Policy
from wildlife_assets.stats import field
from wildlife_assets.stats.field import Evidence, Group, Votes

SIZES = st.tuples(*[st.integers(0, 40)] * 3)


def falls(sizes, rights, missed):
    """The fall in F1 by its definition, and the baseline's F1, for each number of calls that both models missed."""
    calls = sum(rights) + missed
    old, new = (2 * (rights[0] + rights[own]) / np.maximum(sizes[0] + sizes[own] + calls, 1) for own in (1, 2))
    return old - new, old


def is_new(both, lost, gained):
    return both + lost < 10 and gained >= lost + 10


@settings(max_examples=200)
@given(SIZES, st.data(), st.booleans())
def test_with_every_answer_the_fall_is_the_largest_that_any_number_of_missed_calls_allows(sizes, data, relative):
    rights = tuple(data.draw(st.integers(0, size)) for size in sizes)
    fall, old = falls(sizes, rights, np.array([*np.arange(0, 3000, 0.25), 1e9]))
    is_past = (fall > (0.05 * old if relative else 0.05) + 1e-12).any()
    is_invented = is_new(*sizes) and not any(rights)
    assert (Update(sizes, rights).exact(Policy(relative=relative)).finding == "worse") == (is_past or is_invented)


@settings(max_examples=200)
@given(st.integers(0, 300), st.integers(0, 12), st.integers(0, 12))
def test_with_no_answers_only_the_worst_case_passes(both, lost, gained):
    sizes = (both, lost, gained)
    worst = max(falls(sizes, (right, lost, 0), np.arange(2000))[0].max() for right in range(both + 1))
    finding = Evidence(tuple(map(Group, sizes)), POLICY, "a").finding
    is_safe = worst < 0.05 and not is_new(*sizes)
    assert finding != "worse" and (abs(worst - 0.05) < 2e-4 or (finding != "cannot tell") == is_safe)


def test_the_posterior_is_scipys():
    assert field._quantiles(200, 7, 2).tolist() == betabinom(200, 7.5, 2.5).ppf(field._LEVELS).tolist()


def test_unsure_answers_count_against_both_findings():
    def finding(lost):
        return Evidence((Group(100, Votes(10)), Group(100, lost), Group(0)), POLICY, "a").finding

    assert (finding(Votes(yes=12)), finding(Votes(no=12))) == ("worse", "no worse")
    assert finding(Votes(yes=12, unsure=40)) == finding(Votes(no=12, unsure=40)) == "cannot tell"


def ends(updates, runs):
    random = np.random.RandomState(0)
    found = [listen(updates, random) for _ in range(runs)]
    return np.mean([verdict == "passed" for verdict, _ in found]), np.median([sum(each.values()) for _, each in found])


@pytest.mark.parametrize(("differing", "runs", "most"), [(0.02, 3, 0), (0.1, 30, 15), (1 / 3, 15, 110)])
def test_equally_good_models_pass_within_the_effort(differing, runs, most):
    passed, answers = ends([Update.equal(differing)], runs)
    assert passed >= 0.93 and answers <= most


def test_a_large_fall_is_confirmed_within_fifty_answers():
    passed, answers = ends([Update.falling(0.11, 333, 333, 0.85)], 15)
    assert passed == 0 and answers <= 50


def test_a_fall_just_past_the_threshold_is_seldom_passed():
    assert ends([Update.falling(0.065, 150, 150, 0.9)], 80)[0] <= 0.025


def test_a_trade_of_recall_for_precision_that_keeps_f1_is_seldom_blocked():
    trade = Update((1500, 500, 0), (1350, 220, 0))
    assert abs(trade.fall) < 0.001 and ends([trade], 6)[0] == 1
