import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from assets_tests.support.counts import tally
from wildlife_assets.stats import metrics


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from([*"abcde", None])), min_size=1, max_size=40))
def test_per_class_agrees_with_scikit_learn(pairs):
    ours = metrics.totals(tally(*zip(*pairs)))
    truths, answers = [truth for truth, _ in pairs], [str(answer) for _, answer in pairs]
    theirs = precision_recall_fscore_support(truths, answers, labels=sorted(set(truths)), zero_division=0)
    assert list(ours) == sorted(set(truths))
    rows = [[float(c.precision), float(c.recall), float(c.f1), c.sample_count] for c in ours.values()]
    np.testing.assert_allclose(rows, np.transpose(theirs))


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (1, 1), (0, 50), (17, 20), (743, 2000), (90, 90)])
def test_wilson_agrees_with_statsmodels(successes, trials):
    proportion = pytest.importorskip("statsmodels.stats.proportion")
    assert metrics.wilson(successes, trials) == pytest.approx(
        proportion.proportion_confint(successes, trials, method="wilson")
    )


@given(st.lists(st.floats(0, 100), min_size=1), st.floats(0, 1))
def test_quantile_agrees_with_numpy(values, share):
    assert metrics.quantile(values, share) == pytest.approx(np.quantile(values, share), abs=1e-9)
