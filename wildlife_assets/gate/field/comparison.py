"""Two runs on a field set, a person's answers about their detections, and what follows from those."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.annotations import Segments
from wildlife_assets.core.files import Row
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.formats.verifications import Verification
from wildlife_assets.gate.field.detections import Detection, Detections, segments_of
from wildlife_assets.gate.slices import NO_VALUE
from wildlife_assets.stats.field import GROUPS
from wildlife_assets.stats.survey import Figure, Survey
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex

_SLACK_S = 0.06
"""Times that are rounded to a tenth of a second still mean their segment."""


class FieldComparison:
    """The evidence on each species and on overall precision. The page that asks the questions updates it."""

    def __init__(self, tasks: TaskSet, detections: Detections, labels: Mapping[str, Label], policy: Policy) -> None:
        self.tasks, self.detections, self.labels, self.policy = tasks, detections, labels, policy
        self.survey = Survey(detections.keys, policy)
        self.answers: dict[tuple[str, int], str] = {}
        """By species and key."""
        self.unused = self.disputed = 0
        """How many answers are about no detection of either run, and how many detections got both a yes and a no."""

    def take(self, verifications: Iterable[Verification]) -> None:
        """Replaces the answers. A detection that got both a yes and a no counts as `unsure`."""
        said = self._by_detection(verifications)
        self.disputed = sum(votes >= {"yes", "no"} for votes in said.values())
        settled = {asked: _agreed(votes) for asked, votes in said.items()}
        for asked in self.answers.keys() | settled.keys():
            if self.answers.get(asked) != settled.get(asked):
                self.record(*asked, settled.get(asked))

    def record(self, species: str, key: int, present: str | None) -> None:
        self.survey.record(species, key, present)
        self.answers.pop((species, key), None)
        if present:
            self.answers[species, key] = present

    def _by_detection(self, verifications: Iterable[Verification]) -> dict[tuple[str, int], set[str]]:
        said: dict[tuple[str, int], set[str]] = defaultdict(set)
        self.unused = 0
        index = LabelIndex(self.labels.values(), self.tasks.synonyms)

        @cache
        def species_of(given: str) -> str:
            label = parse_label(given)
            (found,) = index.match_all([self.tasks.complete(label) or label])
            return found.name if found else ""

        for answer in verifications:
            species = species_of(answer.label)
            keys = self._keys_settled(answer, species) if species else []
            self.unused += not keys
            for key in keys:
                said[species, key].add(answer.present)
        return said

    def _keys_settled(self, answer: Verification, species: str) -> list[int]:
        indices = _settled(answer, segments_of(self.tasks.by_id[answer.path]))
        keys = (self.detections.key_of(species, answer.path, index) for index in indices)
        return [key for key in keys if self.survey.species[species].has(key)]

    def questions(self, skipped: Collection[str] = ()) -> list[Detection]:
        """Returns the next few detections to verify, species by species."""
        found = (self.detections.find(key, species) for species, key in self.survey.questions(skipped))
        asked = [each for each in found if each and each.species not in skipped]
        order = list(dict.fromkeys(each.species for each in asked))
        return sorted(asked, key=lambda each: order.index(each.species))

    def short(self, species: str) -> str:
        return self.labels[species].common or species

    @property
    def vanished(self) -> list[Figure]:
        """The species that only the baseline reports, the most frequent first."""
        figures = self.survey.species.values()
        return sorted((each for each in figures if not each.both + each.gained), key=lambda each: -each.lost)

    @property
    def appeared(self) -> list[Figure]:
        figures = self.survey.species.values()
        return sorted((each for each in figures if not each.both + each.lost), key=lambda each: -each.gained)

    def slices(self) -> list[Row]:
        """Counts each species' shared, lost and gained detections in each slice."""
        rows = []
        for column, by_file in self.tasks.slices.items():
            values = [by_file.get(task.media[0].name) or NO_VALUE for task in self.tasks.tasks]
            for value, species, counts in sorted(self.detections.counts_by(values)):
                rows.append({"dimension": column, "slice": value, "species": species, **dict(zip(GROUPS, counts))})
        return rows


def _agreed(votes: set[str]) -> str:
    definite = votes - {"unsure"}
    return definite.pop() if len(definite) == 1 else "unsure"


def _settled(answer: Verification, segments: Segments) -> range:
    """Returns the segments that an answer settles: a yes the one that holds its stretch, a no each that it covers."""
    start, step = answer.start_s or 0, segments.step_s
    end = segments.duration_s if answer.end_s is None else min(answer.end_s, segments.duration_s)
    if answer.present == "no":
        reaches_the_end = end + _SLACK_S >= segments.duration_s
        stop = segments.count if reaches_the_end else math.floor((end + _SLACK_S) / step)
        return range(math.ceil((start - _SLACK_S) / step), min(stop, segments.count))
    index = math.floor((start + _SLACK_S) / step)
    return range(index, index + (index < segments.count and end <= (index + 1) * step + _SLACK_S))
