"""The rules that never decide the outcome, but find what a reader of the verdict should know."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from statistics import median

from wildlife_assets.core.files import Row
from wildlife_assets.gate.findings import Finding
from wildlife_assets.gate.matchup import Matchup, Pairing, Results, rules_kept
from wildlife_assets.gate.set_changes import Carried, misread_files
from wildlife_assets.runs.baseline import Answers, AnswerSheet
from wildlife_assets.stats.comparison import PAST_THRESHOLD, Change, exact, is_past
from wildlife_assets.stats.noise import FEWEST_UNITS
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex

_FEWEST_SCORES = 5
_CLEAR_SHIFT, _CLEAR_SHARE = 1.0, 0.75
"""A shift is clear if the median logit moves this far, and this share of the scores moves the same way."""


def species_of(changes: Iterable[Change]) -> tuple[str, ...]:
    return tuple(change.species for change in changes)


def improvements(matchup: Matchup) -> Iterator[Finding]:
    if matchup.is_itself:
        yield Finding("is_the_baseline")
    elif improved := matchup.comparison.having("improved"):
        yield Finding("species_improved", species=species_of(improved))


def excused_falls(matchup: Matchup) -> Iterator[Finding]:
    comparison, accepted = matchup.comparison, matchup.accepted
    if accepted:
        details = {"overall": sorted(comparison.accepted), "on": accepted.accepted_at, "reason": accepted.reason}
        yield Finding("fall_accepted", species=species_of(comparison.having("accepted")), details=details)
    if unconfirmed := comparison.having("unconfirmed"):
        yield Finding("fall_unconfirmed", species=species_of(unconfirmed))
    if too_few := comparison.having("too_few"):
        yield Finding("fall_of_too_few", species=species_of(too_few), numbers={"least": matchup.policy.min_samples})


def slide_over_renewals(matchup: Matchup) -> Iterator[Finding]:
    """Small falls, each within the threshold of the baseline before, can add up to one that is past it."""
    named_already = species_of(matchup.comparison.having(*PAST_THRESHOLD))
    slid = {
        name: each
        for name, each in matchup.behind_best.items()
        if name in matchup.baseline.behind_best and name not in named_already
        if is_past(matchup.policy, exact(each["best_f1"]), exact(each["f1"]), name)
    }
    if slid:
        yield Finding("slid_over_renewals", species=tuple(slid), details=slid)


def changed_set(matchup: Pairing) -> Iterator[Finding]:
    changes, judged, total = matchup.carried.changes, len(matchup.judged), len(matchup.tasks.tasks)
    risky = {change.task_id for change in changes if change.was_right}
    if judged < total:
        yield Finding("set_has_grown", numbers={"judged": judged, "total": total})
    if risky:
        yield Finding("set_lost_hits", numbers={"tasks": len(risky)})
    if changes and judged == total and not risky:
        yield Finding("set_changed")


def unprotected_species(matchup: Matchup) -> Iterator[Finding]:
    """Finds the species that no fall could block."""
    changes, tasks = matchup.comparison.changes, matchup.tasks
    if low := species_of(change for change in changes if not change.can_fall):
        yield Finding("species_too_low", species=low)
    judged = set(species_of(changes))
    new = tuple(name for name in tasks.labels if name not in judged)
    if new and tasks.is_open:
        yield Finding("species_new", species=new)


def fallen_slices(matchup: Matchup) -> Iterator[Finding]:
    if fallen := [row for row in matchup.slices if row["fell_alone"]]:
        yield Finding("slices_fell", details={"slices": fallen})


def causes(matchup: Matchup) -> Iterator[Finding]:
    for cause, kind in (("scores shifted", "scores_shifted"), ("lost skill", "lost_skill")):
        if species := tuple(name for name, found in matchup.diagnoses.items() if found.cause == cause):
            yield Finding(kind, species=species)


def shifted_scores(matchup: Matchup) -> Iterator[Finding]:
    """Where only top answers are judged, finds whether the scores of those that both runs gave have clearly moved."""
    pairs = [] if matchup.results.detects else _scores_of_shared_answers(matchup.carried.sheet, matchup.candidate)
    if len(pairs) < _FEWEST_SCORES or not all(0 <= score <= 1 for pair in pairs for score in pair):
        return
    moves = [_logit(new) - _logit(old) for old, new in pairs]
    shift = median(moves)
    if abs(shift) >= _CLEAR_SHIFT and sum(move * shift > 0 for move in moves) >= _CLEAR_SHARE * len(moves):
        old, new = map(median, zip(*pairs))
        yield Finding("top_scores_moved", numbers={"shift": shift, "before": old, "after": new})


def _scores_of_shared_answers(baseline: AnswerSheet, candidate: AnswerSheet) -> list[tuple[float, float]]:
    shared = baseline.evidence.keys() & candidate.evidence.keys()
    agreed = [id for id in shared if baseline.answers.get(id) == candidate.answers.get(id)]
    return [(float(baseline.evidence[id]), float(candidate.evidence[id])) for id in agreed]


def _logit(score: float) -> float:
    return math.log(max(score, 1e-6) / max(1 - score, 1e-6))


def weak_evidence(matchup: Matchup) -> Iterator[Finding]:
    if matchup.results.detects and matchup.comparison.units < FEWEST_UNITS:
        yield Finding("few_units", numbers={"units": matchup.comparison.units})
    if matchup.candidate.facts.get("fitted_here"):
        yield Finding("cut_offs_fitted_here")


def caveats(matchup: Pairing) -> Iterator[Finding]:
    """Passes on what each run says of itself."""
    said = (text for sheet in (matchup.candidate, matchup.baseline) for text in sheet.facts.get("caveats", ()))
    yield from (Finding("caveat", details={"text": text}) for text in dict.fromkeys(said))


def credited_synonyms(matchup: Matchup) -> Iterator[Finding]:
    """Finds the answers that only the synonym file credits. A wrong row can excuse a fall, or lower the baseline."""
    if not matchup.tasks.synonyms:
        return
    runs = [("candidate", matchup.candidate, matchup.after), ("baseline", matchup.carried.sheet, matchup.before)]
    for whose, sheet, answers in runs[:1] if matchup.is_itself else runs:
        if credited := _credited(matchup, sheet, answers):
            yield Finding("synonyms_credited", details={"whose": whose, "credited": credited})


def _credited(matchup: Matchup, sheet: AnswerSheet, answers: Answers) -> list[Row]:
    labels = matchup.tasks.labels
    counted = matchup.grading.saved.named_as(sheet, answers).most_common()
    given = [(parse_label(own), name, count) for (own, name), count in counted if name in labels]
    plain = LabelIndex(labels.values()).match_all([own for own, _, _ in given])
    return [
        {"own": own.name, "species": name, "count": count}
        for (own, name, count), found in zip(given, plain)
        if not found
    ]


def inherited_settings(matchup: Pairing) -> Iterator[Finding]:
    if matchup.candidate.inherited:
        yield Finding(
            "settings_inherited", details={key: matchup.candidate.setting(key) for key in matchup.candidate.inherited}
        )


def shared_cut_offs(matchup: Pairing) -> Iterator[Finding]:
    """A table that was fitted for the update lowers a baseline that is run with it, which can hide a fall."""
    if matchup.gate.lent_cut_offs and not matchup.is_itself:
        yield Finding("cut_offs_lent", details={"table": matchup.baseline.setting("min_confidence")})


def changed_settings(matchup: Pairing) -> Iterator[Finding]:
    """Finds what else has changed since the baseline, which a pull request could do in order to pass."""
    baseline, sheets = matchup.baseline, (matchup.baseline, matchup.candidate)
    # A chat model's sheet names its default prompt only if that was fitted to the set.
    unstated = {"default_prompt": None} if "max_output_tokens" in baseline.settings else {}
    settings = _differences({**unstated, **baseline.settings}, matchup.candidate.settings)
    named = {key: [baseline.setting(key), matchup.candidate.setting(key)] for key in settings}
    named.update(_differences(*({"sensitivity": each.settings.get("sensitivity", 1)} for each in sheets)))
    named.update(_differences(baseline.facts.get("stated", {}), matchup.candidate.facts.get("stated", {})))
    if named:
        yield Finding("settings_differ", details=named)
    if not baseline.rules:
        return
    today = rules_kept(matchup.gate.policy, matchup.gate.acceptances)
    if policy := _differences(baseline.rules.get("policy") or {}, today["policy"]):
        yield Finding("policy_changed", details=policy)
    if baseline.rules.get("accepted") != today["accepted"]:
        yield Finding("acceptances_changed")


def _differences(before: Row, after: Row) -> Row:
    return {key: [before[key], value] for key, value in after.items() if before.get(key, value) != value}


def misread_in(carried: Carried, results: Results) -> Iterator[Finding]:
    tasks = (results.tasks.by_id[change.task_id] for change in carried.changes if change.cause == "misread")
    if files := sorted({media.name for task in tasks for media in misread_files(task, results.sheet)}):
        yield Finding("baseline_misread", details={"files": files})
