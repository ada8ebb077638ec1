import pytest

from assets_tests.support.counts import compare, graded
from wildlife_assets.config.gate import Policy

TRUTHS = {f"t{number}": "crow" if number < 20 else "jay" for number in range(1020)}


def crow_f1_in_twentieths(hits):
    """As many false alarms as misses, so that F1 is hits / 20."""
    answers = ["crow"] * hits + [None] * (20 - hits) + ["crow"] * (20 - hits)
    return dict(zip(TRUTHS, answers + ["jay"] * (1020 - len(answers))))


@pytest.mark.parametrize("hits", range(2, 21))
def test_a_drop_of_exactly_the_threshold_passes_and_more_fails(hits):
    before = crow_f1_in_twentieths(hits)
    assert not compare(TRUTHS, before, crow_f1_in_twentieths(hits - 1), Policy(threshold=0.05)).having("regressed")
    assert compare(TRUTHS, before, crow_f1_in_twentieths(hits - 1), Policy(threshold=0.049999999)).having("regressed")
    assert [
        c.species
        for c in compare(TRUTHS, before, crow_f1_in_twentieths(hits - 2), Policy(threshold=0.05)).having("regressed")
    ] == ["crow"]


def test_false_alarms_alone_can_fail_a_species_and_flips_are_listed():
    truths = {"a": "crow", "b": "jay", "c": "jay", "d": "wren"}
    runs = {**truths, "c": None, "d": None}, {**truths, "b": "crow", "d": None}
    comparison, flips = compare(truths, *runs, Policy(threshold=0.05)), graded(truths).flips(*runs)
    assert [change.species for change in comparison.having("regressed")] == ["crow"]
    assert ([f.task_id for f in flips if f.broke], [f.task_id for f in flips if f.fixed]) == (["b"], ["c"])
