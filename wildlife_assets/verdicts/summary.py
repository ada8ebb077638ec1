"""The summary of a verdict: may I ship it, what changed, how sure that is, and what to do next.

It is written for a reader who knows no statistics. The counts say what happened on this set, and are never called
noise. Only `how_sure` speaks of whether that would hold elsewhere.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from wildlife_assets.core.device import Device
from wildlife_assets.core.errors import plural, some
from wildlife_assets.core.files import now
from wildlife_assets.gate.findings import Finding
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.stats.comparison import PAST_THRESHOLD, Change, Comparison
from wildlife_assets.stats.metrics import Counts, pooled
from wildlife_assets.tables.markdown import prose
from wildlife_assets.verdicts import animals, sentences
from wildlife_assets.verdicts.context import doubts
from wildlife_assets.verdicts.names import short_names
from wildlife_assets.verdicts.occasion import Occasion
from wildlife_assets.verdicts.sections import SUMMARY, Section
from wildlife_assets.verdicts.steps import next_steps

F1 = "F1 (a score from 0 to 1 that falls with every miss and false alarm)"
MOST_SPECIES = 3
_MOST_NOTES = 3
_CLEAR_SAVING = 0.8
_TITLES = ("May I ship it?", "What changed", "How sure is this?", "What to do next")
_SAID_ALREADY = {
    *("species_fell", "species_improved", "is_the_baseline", "no_gate", "fall_unconfirmed", "fall_of_too_few"),
    *("scores_shifted", "lost_skill", "few_units"),
}


def summary_of(judgement: Judgement, results: Results, occasion: Occasion) -> list[Section]:
    comparison = judgement.comparison
    is_decided = comparison and judgement.outcome != "incomplete"
    changed = _what_changed(results, comparison) if comparison else _what_it_finds(results)
    ship, *others = parts(
        [may_i_ship(judgement, results), about(judgement, results, occasion)],
        [*changed, *map(item, animals.in_brief(results, judgement)), savings(judgement)],
        [how_sure(results, comparison) if comparison and is_decided else "", *notes(judgement, results)],
        next_steps(judgement, results, occasion),
    )
    return [replace(ship, is_urgent=_shows_little(judgement)), *others]


def parts(ship: Sequence[str], changed: Sequence[str], sure: Sequence[str], steps: Sequence[str]) -> list[Section]:
    """Makes the four sections from lines of plain text. A part with nothing to say is left out."""
    lines = [list(filter(None, part)) for part in (ship, changed, sure, map(item, steps[:3]))]
    return [
        Section(id, title, prose("\n".join(own)), lines=own) for id, title, own in zip(SUMMARY, _TITLES, lines) if own
    ]


def item(text: str) -> str:
    return f"  - {text}"


def may_i_ship(judgement: Judgement, results: Results) -> str:
    if judgement.outcome == "ungated":
        return "This is no verdict. The model was scored, but compared with no baseline."
    if judgement.outcome == "passed":
        yes = "Yes, but this set is too small to show much." if _shows_little(judgement) else "Yes."
        return f"{yes} {_why_it_passed(judgement)}"
    is_blocked = judgement.outcome == "regressed"
    causes = [each for each in judgement.findings if each.effect == ("blocks" if is_blocked else "undecided")]
    return " ".join(["No." if is_blocked else "Not yet.", *(_cause(each, judgement, results) for each in causes)])


def _sure(comparison: Comparison) -> int:
    return sum(each.finding in ("no worse", "better") for each in comparison.changes)


def _shows_little(judgement: Judgement) -> bool:
    """Tells whether a pass is sure of fewer than half of the species."""
    comparison = judgement.comparison
    is_a_pass = judgement.outcome == "passed" and not judgement.found("is_the_baseline")
    return bool(is_a_pass and comparison and 2 * _sure(comparison) < len(comparison.changes))


def _cause(finding: Finding, judgement: Judgement, results: Results) -> str:
    if finding.kind != "species_fell" or not judgement.comparison:
        return sentences.sentence(finding, results, judgement).strip()
    fallen = _by_loss(judgement.comparison.having("regressed"))
    names = short_names(results, (each.species for each in fallen), 2)
    return f"{F1} fell by more than {sentences.allowed(judgement.comparison.policy)} for {names}."


def _why_it_passed(judgement: Judgement) -> str:
    if judgement.found("is_the_baseline") or not judgement.comparison:
        return "This run is the baseline itself."
    allowed = sentences.allowed(judgement.comparison.policy)
    if excused := judgement.comparison.having(*PAST_THRESHOLD):
        why = "the falls were accepted" if judgement.found("fall_accepted") else "the policy lets that through"
        return f"{F1} fell by more than {allowed} for {len(excused):,} species, but {why}."
    return f"No species lost more than {allowed} of {F1}."


def about(judgement: Judgement, results: Results, occasion: Occasion) -> str:
    """Names the models, the dataset and the date."""
    sheet, tasks = results.sheet, results.tasks
    against = f" against {judgement.against.model}" if judgement.against else ""
    size = plural(len(tasks.media), "photo" if tasks.per_sequence else results.grading.noun)
    if tasks.per_sequence:
        size += f" in {plural(len(tasks.tasks), 'sequence')}"
    dataset = f"{occasion.dataset} ({size})" if occasion.dataset else size
    cut_off = f", cut-off {sheet.setting('min_confidence')}" if results.detects else ""
    return f"{sheet.model}{against} on {dataset}{cut_off}, {now()[:10]}."


def _by_loss(changes: Sequence[Change]) -> list[Change]:
    """Puts the falls past the threshold first, and then orders by the number of new mistakes."""
    return sorted(
        changes,
        key=lambda each: (each.status not in PAST_THRESHOLD, each.baseline.mistakes - each.candidate.mistakes),
    )


def _what_changed(results: Results, comparison: Comparison) -> list[str]:
    old, new = (pooled(getattr(each, run) for each in comparison.changes) for run in ("baseline", "candidate"))
    if comparison.precision:  # with the false alarms of species that are not in the set
        old, new = comparison.precision.counts
    changed = _by_loss([each for each in comparison.changes if each.baseline != each.candidate])
    lines = [
        item("It " + _counts(results, f"{results.tasks.short(each.species)} ", each.baseline, each.candidate))
        for each in changed[:MOST_SPECIES]
    ]
    rest = changed[MOST_SPECIES:]
    if rest:
        lower = sum(each.delta < 0 for each in rest)
        how_many = "all" if lower == len(rest) > 1 else f"{lower:,}"
        lines.append(item(f"{len(rest):,} more species changed, {how_many} for the worse."))
    if not results.detects:  # there a false alarm is only another species' miss
        old, new = old._replace(false_positives=0), new._replace(false_positives=0)
    return [*lines, item("In all it " + _counts(results, "", old, new))]


def _counts(results: Results, name: str, old: Counts, new: Counts) -> str:
    verb = "finds" if results.detects else "is right on"
    case = "call" if results.grading.case == "segment" and not name else results.grading.case
    was = "as before" if old.true_positives == new.true_positives else f"was {old.true_positives:,}"
    said = f"{verb} {new.true_positives:,} of {plural(new.sample_count, name + case)}, {was}"
    if old.false_positives != new.false_positives:
        said += f"; {plural(new.false_positives, 'false alarm')}, was {old.false_positives:,}"
    return said + "."


def savings(judgement: Judgement) -> str:
    """Gives the device's figures for an update that is clearly smaller or faster, which is what it was made for."""
    device = judgement.device or Device()
    old, new = device.baseline, device.model
    if not (old.size_mb and new.size_mb) or min(new.size_mb / old.size_mb, device.slowdown or 1) > _CLEAR_SAVING:
        return ""
    speed = f", and {new.window_ms:.3g} ms a window, was {old.window_ms:.3g}" if new.window_ms else ""
    return item(f"It takes {new.size_mb:.3g} MB, was {old.size_mb:.3g}{speed}.")


def _what_it_finds(results: Results) -> list[str]:
    """Gives the counts of a run that was compared with nothing, with its weakest species."""
    rows = sorted(results.scores.species, key=lambda row: row["f1"])
    if results.is_unlabelled:
        return ["It makes {detections:,} detections of {species:,} species.".format(**results.scores.summary)]
    hits, cases = (sum(row[column] for row in rows) for column in ("true_positives", "sample_count"))
    weakest = [
        f"{results.tasks.short(row['species'])} ({row['true_positives']:,} of {row['sample_count']:,})"
        for row in rows[:MOST_SPECIES]
        if row["f1"] < 1
    ]
    said = f"There is nothing to compare with. It gets {hits:,} of {cases:,} right."
    return [f"{said} It is weakest on {some(weakest)}." if weakest else said]


def how_sure(results: Results, comparison: Comparison) -> str:
    fallen = _by_loss(comparison.having(*PAST_THRESHOLD))
    if confirmed := [each.species for each in fallen if each.confirmed]:
        others = len(fallen) - len(confirmed)
        rest = f"; for {others:,} more the set is too small to say" if others else ""
        names = short_names(results, confirmed, 3)
        return f"The fall of {names} is too large to be chance, and would hold elsewhere{rest}."
    if fallen:
        return _open_fall(results, fallen[0])
    if comparison.kept and comparison.kept.is_past:
        verdict = "too large to be chance" if comparison.kept.confirmed else "too small to tell from chance"
        return f"The counts are exact for this set. The rise in animals that are lost as blank is {verdict}."
    sure, total = _sure(comparison), len(comparison.changes)
    fell = "No species fell past the threshold." if comparison.having("fell") else "No species fell."
    how_many = f"all {total:,}" if sure == total > 1 else f"{sure:,} of {total:,}"
    return f"{fell} For {how_many} the set is large enough to be sure."


def _open_fall(results: Results, change: Change) -> str:
    name, unit = results.tasks.short(change.species), unit_of(results)
    where = f"fell in {change.fell_in:,} of {plural(change.units, unit)}" if change.fell_in else "has more false alarms"
    return f"The counts are exact for this set. {name} {where}, too few to say whether that would hold elsewhere."


def unit_of(results: Results) -> str:
    return "group" if any(task.group for task in results.tasks.tasks) else results.grading.noun


def notes(judgement: Judgement, results: Results, said_already: set[str] = _SAID_ALREADY) -> list[str]:
    """Lists what else a reader must know before trusting the verdict, such as a changed set or a damaged file."""
    findings = [each for each in sentences.worth_saying(judgement) if each.effect == "note"]
    said = [sentences.sentence(each, results, judgement) for each in findings if each.kind not in said_already]
    first, *others = doubts(results, judgement) or [""]
    if first:
        said.append(first + (f" ({plural(len(others), 'more warning')})" if others else ""))
    if results.tasks.left_out:
        said.append(
            "Left out: " + "; ".join(f"{why} ({count:,})" for why, count in results.tasks.left_out.items()) + "."
        )
    more = len(said) - _MOST_NOTES
    return [*map(item, said[:_MOST_NOTES]), item(f"The whole report has {more:,} more of these.") if more > 0 else ""]
