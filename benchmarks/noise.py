"""How often the gate trips in a seeded simulation: python benchmarks/noise.py"""

import measure  # noqa: F401 (puts the checkout on the path)

from assets_tests.stats.test_interval import SETS, UPDATES, coverage
from assets_tests.stats.test_noise import PLAIN, SIGNIFICANT, trips, truths_of

if __name__ == "__main__":
    for species, each in ((5, 10), (10, 5), (10, 100)):
        plain, strict = (trips(truths_of(species, each), {}, policy, 1000)[0] for policy in (PLAIN, SIGNIFICANT))
        print(f"equally good, {species} species x {each}: plain {plain:.1%}, require_significance {strict:.1%}")
    for species in (5, 10, 20):
        caught = trips(truths_of(species, 100), {"s0": 0.6}, SIGNIFICANT, 500, "s0")[0]
        print(f"recall of one species from 0.85 to 0.60, {species} species x 100: caught {caught:.1%}")
    for count, calls in SETS:
        covered = ", ".join(f"{coverage(count, calls, *update, 2000):.1%}" for update in UPDATES)
        print(f"the interval's coverage, {count} recordings x {calls} calls: {covered}")
