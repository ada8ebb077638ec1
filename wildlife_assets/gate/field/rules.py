"""The rules for a field set. `gate/rules.py` lists them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from wildlife_assets.gate.field.matchup import FieldMatchup
from wildlife_assets.gate.findings import Finding
from wildlife_assets.stats.survey import Figure


def species_of(figures: Iterable[Figure]) -> tuple[str, ...]:
    return tuple(figure.species for figure in figures if figure.species)


def nothing_is_worse(matchup: FieldMatchup) -> Iterator[Finding]:
    survey = matchup.field.survey
    worse = [figure for figure in survey.having("worse") if not matchup.is_accepted(figure)]
    if fallen := species_of(figure for figure in worse if not figure.evidence.is_invented):
        yield Finding("species_worse", "blocks", fallen)
    if invented := species_of(figure for figure in worse if figure.evidence.is_invented):
        yield Finding("species_invented", "blocks", invented)
    if survey.precision in worse:
        before, after = survey.precision.evidence.likeliest
        yield Finding("precision_worse", "blocks", numbers={"before": before, "after": after})


def all_is_settled(matchup: FieldMatchup) -> Iterator[Finding]:
    survey = matchup.field.survey
    if to_ask := survey.to_ask():
        numbers = {"answers_left": survey.answers_left(), "answers": len(matchup.field.answers)}
        yield Finding("needs_answers", "undecided", species_of(to_ask), numbers, way_out=matchup.gate.ask)
    if stuck := [figure for figure in survey.having("cannot tell") if figure not in to_ask]:
        yield Finding("too_unsure", "undecided", species_of(stuck))


def could_have_failed(matchup: FieldMatchup) -> Iterator[Finding]:
    """A gate that no model could fail on this set gives no pass."""
    field = matchup.field
    if not any(figure.is_judged and figure.both + figure.lost for figure in field.survey.species.values()):
        yield Finding("baseline_detects_too_little", "undecided", numbers={"min_samples": field.policy.min_samples})
    if field.policy.min_accuracy is not None:
        yield Finding("floor_needs_labels", "undecided")


def accepted_falls(matchup: FieldMatchup) -> Iterator[Finding]:
    excused = [figure for figure in matchup.field.survey.having("worse") if matchup.is_accepted(figure)]
    if excused and matchup.accepted:
        overall = ["precision"] if matchup.field.survey.precision in excused else []
        details = {"overall": overall, "on": matchup.accepted.accepted_at, "reason": matchup.accepted.reason}
        yield Finding("fall_accepted", species=species_of(excused), details=details)


def changed_species(matchup: FieldMatchup) -> Iterator[Finding]:
    field = matchup.field
    if matchup.is_itself:
        yield Finding("is_the_baseline")
    if field.vanished:
        yield Finding("species_vanished", species=species_of(field.vanished))
    if field.appeared:
        yield Finding("species_appeared", species=species_of(field.appeared))
    if field.vanished and len(field.vanished) + len(field.appeared) == len(field.labels) and field.appeared:
        yield Finding("no_names_in_common")


def unused_answers(matchup: FieldMatchup) -> Iterator[Finding]:
    if elsewhere := matchup.gate.verified.elsewhere:
        yield Finding("answers_of_other_files", numbers={"answers": elsewhere})
    if matchup.field.disputed:
        yield Finding("answers_disputed", numbers={"detections": matchup.field.disputed})
