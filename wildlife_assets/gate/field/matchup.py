"""A candidate and its baseline on a field set, as the field's rules look at them."""

from __future__ import annotations

from wildlife_assets.config.defaults import FIELD_MIN_SAMPLES
from wildlife_assets.gate import acceptance
from wildlife_assets.gate.field.comparison import FieldComparison
from wildlife_assets.gate.field.detections import Detections
from wildlife_assets.gate.field.names import common_names
from wildlife_assets.gate.matchup import Gate, Pairing, Results, in_own_names
from wildlife_assets.gate.set_changes import Carried
from wildlife_assets.grading.protocol import Unlabelled
from wildlife_assets.runs.accepted import Fall
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.stats.survey import Figure


class FieldMatchup(Pairing):
    def __init__(self, results: Results, gate: Gate, baseline: AnswerSheet, carried: Carried) -> None:
        super().__init__(results, gate, baseline, carried)
        assert isinstance(self.grading, Unlabelled)
        runs = [{id: sheet.answers[id] for id in self.judged} for sheet in (carried.sheet, self.candidate)]
        before, after = map(self.grading.segments_reported, runs)
        by_class = common_names(self.tasks, before, after)
        labels = {label.name: label for label in by_class.values()}
        policy = in_own_names(gate.policy, list(labels.values()), self.tasks)
        if "min_samples" not in gate.policy.model_fields_set:
            policy = policy.model_copy(update={"min_samples": FIELD_MIN_SAMPLES})
        self.field = FieldComparison(self.tasks, Detections(self.tasks, before, after, by_class), labels, policy)
        self.field.take(gate.verified.answers)
        self.accepted = acceptance.acceptance_for(gate.acceptances, baseline, self.candidate)

    def is_accepted(self, figure: Figure) -> bool:
        """An acceptance holds for a species whatever the size of its fall, whose estimate moves with each answer."""
        if self.accepted is None:
            return False
        return figure.species in self.accepted.f1 if figure.species else "precision" in self.accepted.overall


def field_falls(field: FieldComparison) -> tuple[dict[str, Fall], dict[str, Fall]]:
    """Returns the falls that block, as they are estimated now: those of species' F1, and that of precision."""
    falls = {}
    for figure in field.survey.having("worse"):
        before, after = figure.evidence.likeliest
        falls[figure.species] = Fall(before=before, after=after)
    overall = {"precision": falls[None]} if None in falls else {}
    return {species: fall for species, fall in falls.items() if species}, overall
