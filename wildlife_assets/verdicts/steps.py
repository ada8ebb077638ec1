"""What to do after a verdict, as a few steps with commands that can be pasted."""

from __future__ import annotations

from wildlife_assets.core.errors import plural
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.grading.detection.cut_offs import FLOOR
from wildlife_assets.stats.comparison import Comparison
from wildlife_assets.verdicts import sentences
from wildlife_assets.verdicts.advice import advice
from wildlife_assets.verdicts.causes import price
from wildlife_assets.verdicts.occasion import Occasion

_ACCEPTABLE = ("species_fell", "precision_fell", "animals_lost", "fell_as_a_whole")


def next_steps(judgement: Judgement, results: Results, occasion: Occasion) -> list[str]:
    if judgement.outcome == "regressed":
        mend = _another_cut_off(judgement, results, occasion) or _more_recordings(judgement, results)
        accept = accepting(occasion) if any(map(judgement.found, _ACCEPTABLE)) else ""
        steps = [inspecting(results, occasion, "what broke") if judgement.flips else "", mend, accept]
    elif judgement.outcome == "passed":
        steps = [promoting(judgement, occasion), _to_be_surer(judgement.comparison, results)]
    elif judgement.outcome == "ungated":
        steps = [_gating(occasion)]
    else:
        steps = [advice(each.way_out) for each in sentences.worth_saying(judgement)]
    return list(dict.fromkeys(filter(None, steps)))


def inspecting(results: Results, occasion: Occasion, what: str) -> str:
    verb = "Listen to" if results.tasks.modality == "audio" else "Look at"
    if occasion.page:
        return f"{verb} {what}, in `{occasion.page}`."
    return f"{verb} {what}, in the page that `--output report.html` writes."


def accepting(occasion: Occasion) -> str:
    command = occasion.command(["--accept", "REASON"], ["accept", "REASON"])
    return f"Keep the old model, or accept the loss and say why: {command}"


def promoting(judgement: Judgement, occasion: Occasion) -> str:
    if judgement.found("is_the_baseline"):
        return "Gate the next update against it."
    if occasion.baseline_file:
        command = occasion.command(["--save-baseline", occasion.baseline_file], ["promote"])
        return f"Once it is deployed, make it the baseline: {command}"
    setting = "`gate.baseline` in the suite" if occasion.key else "`--baseline`"
    return f"Once it is deployed, give it as {setting} for the next update."


def _gating(occasion: Occasion) -> str:
    if occasion.key:
        return "To block updates that are worse, add a `gate` with a `baseline` to the suite."
    return "To judge an update, give it as `--model`, with this model or its saved baseline as `--baseline`."


def _another_cut_off(judgement: Judgement, results: Results, occasion: Occasion) -> str:
    """Offers a cut-off for the largest of the species that one would restore, of those that a fit may give."""
    restored = {name: found for name, found in judgement.diagnoses.items() if (found.restoring_cut_off or 0) >= FLOOR}
    if not (restored and judgement.comparison):
        return ""
    sizes = {change.species: change.baseline.true_positives for change in judgement.comparison.changes}
    name = max(restored, key=sizes.__getitem__)
    cut_off = restored[name].restoring_cut_off or 0
    fit = f"`wildlife thresholds {occasion.key}`" if occasion.key else "`--fit-cut-offs cut-offs.csv`"
    name_and_price = f"{results.tasks.short(name)}{price(restored[name], cut_off, results)}"
    return f"A cut-off of {cut_off:g} would restore {name_and_price}. {fit} fits one for each species."


def _more_recordings(judgement: Judgement, results: Results) -> str:
    fallen = judgement.comparison.having("regressed") if judgement.comparison else []
    if any(each.confirmed for each in fallen):
        return ""
    open_falls = [each for each in fallen if each.more_needed]
    if not open_falls:
        return ""
    easiest = min(open_falls, key=lambda each: each.more_needed or 0)
    more = plural(easiest.more_needed or 0, f"more {results.grading.noun}")
    return f"To learn whether it would hold elsewhere, label about {more} of {results.tasks.short(easiest.species)}."


def _to_be_surer(comparison: Comparison | None, results: Results) -> str:
    if not comparison or all(each.finding != "cannot tell" for each in comparison.changes):
        return ""
    more = f"To be surer, label more {results.grading.noun}s of each species"
    return (
        f"{more}, or compare on unlabelled ones with `--verifications`."
        if "sha256" in results.sheet.facts
        else f"{more}."
    )
