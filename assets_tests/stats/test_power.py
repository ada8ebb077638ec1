import random

import pytest

from assets_tests.support.counts import tally
from wildlife_assets.config.gate import Policy
from wildlife_assets.stats.comparison import compare


def crow(pairs, others):
    """Compares two runs, given whether each was right on each crow, beside other species that differ by chance."""
    rows = [("crow", *pair) for pair in pairs] + others
    truths = [name for name, _, _ in rows]
    runs = ([row[0] if row[at] else None for row in rows] for at in (1, 2))
    return next(
        c for c in compare(*(tally(truths, answers) for answers in runs), Policy()).changes if c.species == "crow"
    )


@pytest.mark.parametrize(
    ("size", "lost", "gained", "other_species"), [(9, 1, 0, 0), (9, 2, 0, 9), (12, 4, 1, 9), (30, 5, 2, 3)]
)
@pytest.mark.slow
def test_so_many_more_recordings_do_confirm_the_fall_and_a_quarter_of_them_do_not(size, lost, gained, other_species):
    rng = random.Random(size)
    pairs = [(True, False)] * lost + [(False, True)] * gained + [(True, True)] * (size - lost - gained)
    others = [
        (f"s{n}", *pair) for n in range(other_species) for pair in [(True, False), (False, True), (True, True)] * 2
    ]
    more = crow(pairs, others).more_needed

    def power(added):
        return sum(crow(pairs + rng.choices(pairs, k=added), others).confirmed for _ in range(40)) / 40

    assert 0.65 <= power(more) <= 0.95 and power(more // 4) < 0.5


def test_nothing_is_asked_for_a_fall_that_is_confirmed():
    assert crow([(True, False)] * 8, []).more_needed is None
