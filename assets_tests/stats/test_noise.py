import itertools

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score, multilabel_confusion_matrix, roc_auc_score

from assets_tests.support.counts import compare
from wildlife_assets.config.gate import Policy, share
from wildlife_assets.stats.ranking import auroc, average_precision

PLAIN, SIGNIFICANT = Policy(), Policy(require_significance=True)


def truths_of(species, each):
    return {f"t{number:04}": f"s{number // each}" for number in range(species * each)}


def simulated(truths, recall, rng):
    """A miss names any other species of the set."""
    species = sorted(set(truths.values()))
    return {
        task: truth
        if rng.rand() < recall.get(truth, 0.85)
        else species[(species.index(truth) + rng.randint(1, len(species))) % len(species)]
        for task, truth in truths.items()
    }


def trips(truths, recall, policy, rounds, blamed=""):
    rng = np.random.RandomState(0)
    comparisons = [
        compare(truths, simulated(truths, {}, rng), simulated(truths, recall, rng), policy) for _ in range(rounds)
    ]
    tripped = [
        any(change.species.startswith(blamed) for change in each.having("regressed"))
        or (each.fell_as_a_whole and not blamed)
        for each in comparisons
    ]
    return np.mean(tripped), np.mean([each.false_alarm_rate for each in comparisons])


@pytest.mark.parametrize(("species", "each"), [(5, 10), (5, 100)])
@pytest.mark.slow
def test_requiring_significance_raises_at_most_five_false_alarms_in_a_hundred(species, each):
    rate, stated = trips(truths_of(species, each), {}, SIGNIFICANT, 400)
    assert rate <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400) and stated <= 0.05


@pytest.mark.slow
def test_it_catches_a_fall_from_085_to_060_at_a_hundred_recordings_a_species():
    assert trips(truths_of(10, 100), {"s0": 0.60}, SIGNIFICANT, 100, blamed="s0")[0] >= 0.8


@pytest.mark.slow
def test_the_stated_false_alarm_rate_of_the_plain_rule_is_the_simulated_one():
    rate, stated = trips(truths_of(5, 10), {}, PLAIN, 400)
    assert rate > 0.35 and stated == pytest.approx(rate, abs=0.05)


def test_p_values_are_those_of_every_swap_scored_by_scikit_learn():
    truths, rng = truths_of(3, 4), np.random.RandomState(3)
    before, after = simulated(truths, {}, rng), simulated(truths, {"s0": 0.2, "s1": 0.6}, rng)
    differing = [task for task in truths if before[task] != after[task]]
    falls, raw = [], []
    for swapped in itertools.product([False, True], repeat=len(differing)):
        moved = set(itertools.compress(differing, swapped))
        runs = [[(b if task in moved else a)[task] for task in truths] for a, b in ((before, after), (after, before))]
        first, second = (multilabel_confusion_matrix(list(truths.values()), run) for run in runs)
        hits, sizes = (
            [m[:, 1, 1] for m in (first, second)],
            [m[:, 1].sum(1) + m[:, :, 1].sum(1) for m in (first, second)],
        )
        fall = np.subtract(*(f1_score(list(truths.values()), run, average=None) for run in runs))
        falls.append(fall)
        raw.append([*(hits[0] - hits[1]), *(fall * sizes[0] * sizes[1]), sum(hits[0] - hits[1])])
    statistic = raw / np.maximum(np.std(raw, axis=0), 1e-6)
    observed = np.maximum(statistic[0, :3], statistic[0, 3:6])
    expected = [np.mean(statistic.max(axis=1) >= each - 1e-6) for each in observed]
    comparison = compare(truths, before, after, PLAIN)
    assert len(differing) >= 4
    assert [c.p_value for c in sorted(comparison.changes, key=lambda c: c.species)] == pytest.approx(expected)
    assert comparison.false_alarm_rate == pytest.approx(np.mean(np.max(falls, axis=1) > 0.05))


def test_rows_of_one_group_move_together_and_row_order_changes_nothing():
    truths = truths_of(2, 30)
    after = {task: None if task < "t0014" else truth for task, truth in truths.items()}
    alone = compare(truths, truths, after, SIGNIFICANT).changes[0]
    grouped = compare(truths, truths, after, SIGNIFICANT, {task: task[:4] for task in truths}).changes[0]
    assert (alone.status, alone.confirmed) == ("regressed", True) and alone.p_value < 0.001
    assert (grouped.status, grouped.confirmed, grouped.p_value) == ("unconfirmed", False, 0.25)
    assert compare(dict(reversed(truths.items())), truths, after, SIGNIFICANT).changes[0] == alone


def test_the_same_evidence_gives_the_same_p_value():
    truths = truths_of(10, 5)
    (p_value,) = {change.p_value for change in compare(truths, truths, dict.fromkeys(truths), PLAIN).changes}
    assert p_value == pytest.approx(1 - (31 / 32) ** 10, abs=0.03)


def test_a_species_is_too_small_while_one_miss_trips_the_gate():
    truths = {f"{name}{n}": name for name, size in (("ten", 10), ("eleven", 11)) for n in range(size)}
    assert [change.species for change in compare(truths, truths, truths, PLAIN).too_few] == ["ten"]


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_and_auroc_are_scikit_learns(seed):
    rng = np.random.RandomState(seed)
    truth = rng.rand(60) < 0.3
    scores = np.round(rng.randn(60) + truth, seed).astype(np.float32) * (seed != 4)
    expected = average_precision_score(truth, scores), roc_auc_score(truth, scores)
    present, absent = np.sort(scores[truth]), np.sort(scores[~truth])
    assert (average_precision(present, absent), auroc(present, absent)) == pytest.approx(expected)


@pytest.mark.parametrize(("given", "meant"), [("5%", 0.05), (" 7 %", 0.07), ("0.05", 0.05), (0, 0), ("1.0", 1)])
def test_a_share_is_a_fraction_or_a_percentage(given, meant):
    assert share(given) == meant


@pytest.mark.parametrize("given", ["5", 5, "1", 2.5])
def test_a_bare_number_of_points_is_ambiguous(given):
    with pytest.raises(ValueError, match=f"ambiguous. For {given} points write {given}%"):
        share(given)
