import pytest

from wildlife_assets.config.gate import Policy
from wildlife_assets.gate.causes import diagnose
from wildlife_assets.stats.comparison import Change
from wildlife_assets.stats.metrics import Counts

FALL = Change("Jay", Counts(10, 0, 0), Counts(5, 0, 5), "regressed", 0.01, False, False, 10)


@pytest.mark.parametrize(
    ("after", "lowest", "cause"),
    [
        ("0.5 0.25 0.001:5:0", 0, "lost skill"),
        ("0.5 0.25 0.001:5:0", 0.1, "unknown"),
        # The one true segment without a score could add 0.1 at most.
        ("0.6 0.25 0.001:9:30 0.2:5:0", 0.1, "lost skill"),
        ("1 0.25 0.001:10:0 0.2:5:0", 0.1, "scores shifted"),
    ],
)
def test_scores_that_a_file_leaves_out_prove_no_loss_of_skill(after, lowest, cause):
    assert diagnose(FALL, Policy(), "1 0.25 0.001:10:0", after, lowest).cause == cause


def test_lost_skill_never_comes_with_a_cut_off_that_restores_it():
    fall = Change("Jay", Counts(6, 0, 4), Counts(2, 0, 8), "regressed", 0.01, False, False, 10)
    update = "0.8 0.25 0.001:10:4 0.2:2:0"
    worse = diagnose(fall, Policy(), "1 0.25 0.001:10:0 0.2:6:0", update, 0)
    as_good = diagnose(fall, Policy(), "0.9 0.25 0.001:10:5 0.2:6:0", update, 0)
    assert (worse.cause, worse.restoring_cut_off, worse.baseline_best_f1) == ("lost skill", None, 1)
    assert (as_good.cause, as_good.restoring_cut_off) == ("scores shifted", 0.19)
