"""The summary of a verdict on a field set."""

from __future__ import annotations

from wildlife_assets.core.errors import plural, some
from wildlife_assets.gate.field.comparison import FieldComparison
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.stats.field import Group
from wildlife_assets.stats.survey import Figure
from wildlife_assets.verdicts import sentences, steps
from wildlife_assets.verdicts.field.rows import by_change
from wildlife_assets.verdicts.occasion import Occasion
from wildlife_assets.verdicts.sections import Section
from wildlife_assets.verdicts.summary import F1, MOST_SPECIES, about, item, notes, parts, savings

_SAID_ALREADY = {"is_the_baseline", "species_vanished", "species_appeared"}


def summary_of(judgement: Judgement, field: FieldComparison, results: Results, occasion: Occasion) -> list[Section]:
    return parts(
        [_may_i_ship(judgement, field, results), about(judgement, results, occasion)],
        [*_what_changed(field), savings(judgement)],
        [_how_sure(judgement, field, results), *notes(judgement, results, _SAID_ALREADY)],
        _next_steps(judgement, field, results, occasion),
    )


def _may_i_ship(judgement: Judgement, field: FieldComparison, results: Results) -> str:
    allowed = sentences.allowed(field.policy)
    if judgement.found("is_the_baseline") and judgement.outcome == "passed":
        return "Yes. This run is the baseline itself."
    if judgement.outcome == "passed":
        others = "other species" if judgement.found("fall_accepted") else "species"
        return f"Yes. No {others} loses more than {allowed} of {F1}."
    said = ["No." if judgement.outcome == "regressed" else "Not yet."]
    for finding in sentences.worth_saying(judgement):
        if finding.kind == "species_worse":
            names = some([field.short(name) for name in finding.species], 3)
            said.append(f"{F1} falls for {names}, probably by more than {allowed}.")
        elif finding.effect != "note":
            said.append(sentences.sentence(finding, results, judgement))
    return " ".join(said)


def _what_changed(field: FieldComparison) -> list[str]:
    everything = field.survey.precision
    if not everything.lost + everything.gained:
        return [f"Nothing: both models make the same {plural(everything.both, 'detection')}."]
    changed = [figure for figure in by_change(field) if figure.lost + figure.gained]
    lines = [f"{field.short(figure.species or '')}: {_counts(figure)}" for figure in changed[:MOST_SPECIES]]
    lines.append(f"All {len(field.labels):,} species: {_counts(everything, with_answers=False)}")
    gone, new = ([field.short(each.species or "") for each in own] for own in (field.vanished, field.appeared))
    lines.append(" ".join(f"{word}: {some(names, 2)}." for word, names in (("Vanished", gone), ("New", new)) if names))
    return [item(line) for line in lines if line]


def _counts(figure: Figure, *, with_answers: bool = True) -> str:
    _, lost, gained = figure.evidence.groups
    checked = [_checked(group) if with_answers else "" for group in (lost, gained)]
    losses = f"loses {figure.lost:,} of {plural(figure.both + figure.lost, 'detection')}{checked[0]}"
    gains = f"gains {figure.gained:,}{checked[1]}"
    if not figure.lost:
        return f"{gains}, and keeps all {figure.both:,}." if figure.both else f"{gains}, where there were none."
    return f"{losses}, {gains}." if figure.gained else f"{losses}."


def _checked(group: Group) -> str:
    yes, no = group.drawn.yes + group.others.yes, group.drawn.no + group.others.no
    return f" ({yes:,} of {yes + no:,} checked were real)" if yes + no else ""


def _how_sure(judgement: Judgement, field: FieldComparison, results: Results) -> str:
    survey, noun = field.survey, results.grading.noun
    is_whole = judgement.judged == len(results.tasks.tasks)
    here = f"these {noun}s" if is_whole else f"the {plural(judgement.judged or 0, noun)} that the baseline has too,"
    judged = [figure for figure in survey.species.values() if figure.is_judged]
    still_open = sum(figure.evidence.finding == "cannot tell" for figure in judged)
    basis = plural(len(field.answers), "answer") if field.answers else "the counts alone"
    rare = len(survey.species) - len(judged)
    rest = f" {rare:,} rarer species count only in overall precision." if rare else ""
    if judgement.outcome == "regressed":
        others = f"; still open: {still_open:,} more species" if still_open else ""
        return f"For {here} it is sure that the update is worse, from {basis}{others}."
    if judgement.outcome == "passed":
        return f"For {here} that is sure of each judged species ({len(judged):,}), from {basis}.{rest}"
    return f"The counts are exact. From {basis}, {len(judged) - still_open:,} of {len(judged):,} species are settled."


def _next_steps(judgement: Judgement, field: FieldComparison, results: Results, occasion: Occasion) -> list[str]:
    verify = occasion.command(["--verify"], ["verify"])
    has_changes = field.survey.precision.lost + field.survey.precision.gained
    inspect = steps.inspecting(results, occasion, "what was lost and gained") if has_changes else ""
    if judgement.outcome == "passed":
        return [steps.promoting(judgement, occasion)]
    if judgement.outcome == "regressed":
        more = "To settle the other species too, answer on with `--verify`." if field.survey.to_ask() else ""
        more = more.replace("`--verify`", verify) if occasion.key else more
        return list(filter(None, [inspect, more, steps.accepting(occasion)]))
    return [f"Answer yes or no to each on a page: {verify}"] if judgement.found("needs_answers") else []
