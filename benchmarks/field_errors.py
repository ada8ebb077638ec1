"""Error rates and effort of the gate on a field set, by seeded simulation: python benchmarks/field_errors.py [RUNS]

Each species has 2,000 detections by either model, and the gate looks after every answer.
"""

import sys
from functools import cache
from statistics import NormalDist

import measure  # noqa: F401 (puts the checkout on the path)
import numpy as np

from assets_tests.support.surveys import POLICY, Update, listen
from wildlife_assets.stats import survey
from wildlife_assets.stats.field import Evidence

SEGMENTS = 40_000
"""The set's size for the comparison with full annotation, so that the species is reported in one segment of twenty."""
EQUAL = {"2% differ": Update.equal(0.02), "a tenth differs": Update.equal(0.1), "a third differs": Update.equal(1 / 3)}
TRADE = Update((1500, 500, 0), (1350, 220, 0))
"""It drops detections of which so few are real that F1 stays as it is."""
FALLS = {
    "0.065, a third differs": Update.falling(0.065, 333, 333, 0.75),
    "0.065, 15% differ": Update.falling(0.065, 150, 150, 0.9),
    "0.065, only losses": Update.falling(0.065, 400, 0, 0.5),
    "0.11, a third differs": Update.falling(0.11, 333, 333, 0.85),
}


def remember_evidence():
    """Many runs pass through the same counts, so each finding is worked out once."""

    @cache
    def known(groups, species, rivals):
        evidence = Evidence(groups, POLICY, species, rivals)
        assert not evidence.can_be_settled or evidence.finding == "cannot tell"
        for grid in ("_at_worst", "_at_best"):  # large, and not needed again
            vars(evidence).pop(grid, None)
        return evidence

    survey.Evidence = lambda groups, policy, species, rivals: known(groups, species and "any", rivals)


def annotated_segments(update):
    """How many random segments, annotated for the species, would settle it as surely. A normal estimate."""
    (both, lost, gained), (right_both, right_lost, right_gained) = update.sizes, update.rights
    # For each kind of segment: how many there are, whether the call is real, and whether each model reports it.
    kinds = np.array(
        [
            [right_both, 1, 1, 1],
            [right_lost, 1, 1, 0],
            [right_gained, 1, 0, 1],
            [both - right_both, 0, 1, 1],
            [lost - right_lost, 0, 1, 0],
            [gained - right_gained, 0, 0, 1],
        ]
    )
    counts, real = kinds[:, 0], kinds[:, 1]
    influence = 0
    for sign, reported in ((1, kinds[:, 2]), (-1, kinds[:, 3])):
        size = counts @ (real + reported)
        influence += sign * (2 * real * reported - 2 * (counts @ (real * reported)) / size * (real + reported)) / size
    gap, doubt = (update.fall - 0.0125, 0.001) if update.fall > 0.05 else (0.065 - update.fall, 0.0005)
    needed = SEGMENTS * (counts @ influence**2) * (NormalDist().inv_cdf(doubt) / gap) ** 2
    return needed / (1 + needed / SEGMENTS)


def row(name, updates, runs, wrong):
    random = np.random.RandomState(2026)
    ends = [listen(updates, random, wrong) for _ in range(runs)]
    passed = np.mean([verdict == "passed" for verdict, _ in ends])
    answers = np.median([sum(each.values()) for _, each in ends]) / len(updates)
    segments = f"{annotated_segments(updates[0]):8,.0f}" if len(updates) == 1 and not wrong else ""
    print(f"{name:44}{runs:6} {passed:8.1%} {1 - passed:8.1%} {answers:8.0f} {segments}", flush=True)


def main(runs="400"):
    remember_evidence()
    for wrong in (0, 0.05):
        print(f"{f'A listener who is wrong {wrong:.0%} of the time':44}  runs   passed  blocked  answers segments")
        for name, update in EQUAL.items():
            row(f"equally good, {name}", [update], int(runs), wrong)
        row("equally good, a third differs, 20 species", [EQUAL["a third differs"]] * 20, int(runs) // 2, wrong)
        row("equally good, only losses, 20 species", [TRADE] * 20, int(runs) // 2, wrong)
        for name, update in FALLS.items():
            row(f"F1 falls by {name}", [update], int(runs), wrong)


if __name__ == "__main__":
    main(*sys.argv[1:])
