"""Simulated pairs of models on a field set, and a listener who answers the gate's questions one at a time."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from wildlife_assets.config.gate import Policy
from wildlife_assets.stats.field import Evidence, Group, Votes
from wildlife_assets.stats.survey import Survey

POLICY = Policy(min_samples=10)


class Update(NamedTuple):
    """The sizes of one species' groups, and how many in each are right: both, lost, gained."""

    sizes: tuple
    rights: tuple

    @classmethod
    def equal(cls, differing, detections=2000, precision=0.6):
        """Of all detections by either model, the share `differing` is by one alone."""
        each = round(detections * differing / 2)
        both = detections - 2 * each
        return cls((both, each, each), (round(both * 0.9), round(each * precision), round(each * precision)))

    @classmethod
    def falling(cls, fall, lost, gained, lost_precision, detections=2000):
        """Has as few right ones among the gained, or if need be as many among the lost, as give this fall in F1."""
        sizes = (detections - lost - gained, lost, gained)
        both, right = round(sizes[0] * 0.9), round(lost * lost_precision)
        steps = [(both, right, each) for each in range(gained, -1, -1)] + [
            (both, each, 0) for each in range(right, lost + 1)
        ]
        return next(update for update in (cls(sizes, rights) for rights in steps) if update.fall >= fall)

    @property
    def fall(self):
        """The fall in F1 if the two models together miss no call."""
        (both, lost, gained), calls = self.rights, sum(self.rights)
        old, new = self.sizes[0] + self.sizes[1], self.sizes[0] + self.sizes[2]
        return 2 * (both + lost) / (old + calls) - 2 * (both + gained) / (new + calls)

    def exact(self, policy=POLICY):
        """The evidence once every detection has been heard."""
        groups = (Group(size, Votes(right, size - right)) for size, right in zip(self.sizes, self.rights))
        return Evidence(tuple(groups), policy, "a")


def surveyed(updates, random):
    """Returns a survey of one species for each update, and each key's species and truth."""
    detections, truth = {}, {}
    for number, update in enumerate(updates):
        detections[f"s{number}"] = groups = [random.randint(0, 2**63, size, np.uint64) for size in update.sizes]
        for keys, right in zip(groups, update.rights):
            truth.update((key, (f"s{number}", at < right)) for at, key in enumerate(keys.tolist()))
    return Survey(detections, POLICY), truth


def listen(updates, random, wrong=0.0):
    """Answers until there is a verdict, and returns it with the number of answers for each species."""
    (survey, truth), answers = surveyed(updates, random), Counter()
    while not survey.having("worse"):
        figures = survey.to_ask()
        if not figures:
            return "passed", answers
        key = figures[0].questions()[0]
        species, is_there = truth[key]
        survey.record(species, key, "yes" if is_there != (random.rand() < wrong) else "no")
        answers[species] += 1
    return "regressed", answers
