"""The sentence for each kind of finding, and the verdict's reason that they make up.

A kind with no entry in `SENTENCES` is worded from its name, its species and its numbers.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Callable, Union

from wildlife_assets.config.gate import Policy
from wildlife_assets.config.loading import suggestion
from wildlife_assets.core.errors import IF_UNLABELLED, plural, some
from wildlife_assets.gate.findings import Finding
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.media.faults import named
from wildlife_assets.runs.baseline import ONE_ANSWER, WITH_FRESH
from wildlife_assets.runs.baseline_file import gaps_in_words
from wildlife_assets.runs.failures import errors_in_words
from wildlife_assets.verdicts.advice import advice
from wildlife_assets.verdicts.names import MOST_NAMED, full_name, threshold_in_words

_MOVED = (
    "came, all or in part, from another endpoint, which may serve another model. "
    f"Restore that endpoint, or ask that model anew {WITH_FRESH}"
)
_OTHER_TASKS = {
    "sampled": "the dataset has changed, and a suite that samples, repeats or makes up its questions needs a new one",
    "format_1": "the dataset has changed, and a baseline of format 1 outlives only additions",
    "scope": "the dataset has changed in how it is sampled, or in which species are judged",
}
_ANIMALS_LOST = "The share of animals that are lost as blank rose from {it[before]:.1%} to {it[after]:.1%}, "
_EXCUSES = ("fall_accepted", "fall_unconfirmed", "fall_of_too_few", "animals_lost_unconfirmed")
_ONLY_OF_A_PASS = ("is_the_baseline", "species_improved", "precision_fell_unconfirmed", *_EXCUSES[1:])
_EVEN_IF_INCOMPLETE = ("baseline_misread", "unknown_species")


@dataclass(frozen=True)
class Subject:
    """A finding with the run and the comparison that it is about. Templates name its attributes, as in `{it.names}`."""

    finding: Finding
    results: Results
    judgement: Judgement

    def __getitem__(self, key: str) -> Any:
        return {**self.finding.numbers, **self.finding.details}[key]

    @property
    def names(self) -> str:
        field = self.judgement.unlabelled
        return some(list(map(field.short if field else self.results.tasks.short, self.finding.species)), MOST_NAMED)

    @property
    def changes(self) -> str:
        """Its species, each with its F1 in both runs where that is known."""
        if self.judgement.comparison is None:
            return self.names
        by_name = {change.species: change for change in self.judgement.comparison.changes}
        figures = [
            f"{self.results.tasks.short(name)} ({float(each.baseline.f1):.3f} to {float(each.candidate.f1):.3f})"
            for name, each in ((name, by_name[name]) for name in self.finding.species)
        ]
        return some(figures, MOST_NAMED)

    @property
    def threshold(self) -> str:
        return threshold_in_words(self.judgement.policy) if self.judgement.policy else "the threshold"

    @property
    def allowed(self) -> str:
        """How far a species may fall."""
        return allowed(self.judgement.policy) if self.judgement.policy else "the threshold"

    @property
    def gaps(self) -> str:
        return gaps_in_words({column: int(count) for column, count in self.finding.numbers.items()})

    @property
    def errors(self) -> str:
        """What the provider said, as a further sentence."""
        return f" {errors_in_words(dict(self.finding.details))}".rstrip()

    @property
    def differences(self) -> str:
        return "; ".join(_difference(key, old, new) for key, (old, new) in self.finding.details.items())

    def tasks(self, key: str) -> str:
        """Counts recordings or photos."""
        return plural(self[key], self.results.grading.noun)


def _difference(key: str, old: object, new: object) -> str:
    if old == new:  # two files with one name
        return f"{key} is {new}, which has changed"
    return f"{key} was {_setting(old)} and is {_setting(new)}"


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {each}" for key, each in value.items() if each is not None) or "unset"
    return "unset" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _fell_as_a_whole(it: Subject) -> str:
    fell = f"{'Recall' if it.results.detects else 'Accuracy'} fell to {it['recall']:.1%}, which is confirmed"
    if it.finding.species:
        return f"{fell} though no single species' fall is: {it.changes}."
    return f"{fell}. No threshold excuses a collapse."


def _accepted(it: Subject) -> str:
    falls = " and ".join(filter(None, [it.changes, *(f"overall {name.replace('_', ' ')}" for name in it["overall"])]))
    return f'The fall of {falls} was accepted on {it["on"]}: "{it["reason"]}".'


def _slid(it: Subject) -> str:
    falls = [
        f"{it.results.tasks.short(name)} ({it[name]['best_f1']:.3f} to {it[name]['f1']:.3f})"
        for name in it.finding.species
    ]
    return (
        f"Over the renewals of the baseline, F1 has fallen from its best by more than {it.allowed} in all, "
        f"for {some(falls, MOST_NAMED)}."
    )


def _slices(it: Subject) -> str:
    fallen = ["{dimension} {slice} ({baseline_score:.3f} to {score:.3f})".format(**row) for row in it["slices"]]
    return f"The whole set held, but {it['slices'][0]['metric']} fell for {some(fallen, MOST_NAMED)}."


def _top_scores(it: Subject) -> str:
    return (
        f"The scores are clearly {'higher' if it['shift'] > 0 else 'lower'} than the baseline's (median "
        f"{it['before']:.3f} to {it['after']:.3f}). Naming does not judge that, but a cut-off would: gate with "
        "`detection`."
    )


def _synonyms(it: Subject) -> str:
    credited = [
        f"{row['own']} as {it.results.tasks.short(row['species'])}"
        + ("" if it.results.detects else f" ({row['count']})")
        for row in it["credited"]
    ]
    whose = " in the baseline's answers" if it["whose"] == "baseline" else ""
    return f"The synonym file counted {some(credited, MOST_NAMED)}{whose}."


def _misread(it: Subject) -> str:
    return (
        f"The baseline was made by a release that misread {plural(len(it['files']), 'recording')}, so its answers "
        f"there are left out: {named(it['files'])}. Save the baseline again to have them judged."
    )


def _in_doubt(it: Subject) -> str:
    species, field = it.finding.species, it.judgement.unlabelled
    assert field, "only a field set has questions"
    if len(species) > 2:
        return f"any of {len(species):,} species"
    return " or ".join(map(field.short, species)) or "overall precision"


def _other_task(it: Subject) -> str:
    was = it["was"] or "single answers"
    return f"The baseline {it['baseline']} was saved for {was}, and this run's task is {it['now']}."


def _graded_otherwise(it: Subject) -> str:
    was, now = (it[key] or "classifiers'" for key in ("was", "now"))
    return f"The baseline {it['baseline']} was graded by the {was} rules, and this run by the {now} ones."


def _threshold_for_no_species(it: Subject) -> str:
    known = [*it.finding.species, *it["common"]]
    return f"A threshold is set for {it['name']}, which the suite lacks. {suggestion(it['name'], known)}"


SENTENCES: dict[str, Union[str, Callable[[Subject], str]]] = {
    # What blocks
    "species_fell": "F1 fell by more than {it.allowed} for {it.changes}.",
    "precision_fell": "Overall precision fell from {it[before]:.3f} to {it[after]:.3f}, by more than {it.threshold}.",
    "animals_lost": _ANIMALS_LOST + "by more than {it.threshold}.",
    "fell_as_a_whole": _fell_as_a_whole,
    "below_the_floor": "Accuracy is {it[accuracy]:.2%}, below the floor of {it[floor]:.2%}.",
    "too_large": "Its weights take {it[size_mb]:.4g} MB, more than the {it[most]:g} MB of `max_size_mb`.",
    "too_slow": "A window takes it {it[slowdown]:g} times as long as the baseline, and `max_slowdown` is {it[most]:g}.",
    "size_unknown": "`max_size_mb` needs the model as a .tflite or .onnx file. Give that, or remove the budget.",
    "speed_unknown": (
        "`max_slowdown` times both models here, so it needs both as .tflite or .onnx files, and no saved baseline. "
        "Give those, or remove the budget."
    ),
    # Why the run or its policy cannot be judged
    "one_answer": "{it[model]} " + ONE_ANSWER,
    "run_has_gaps": "The run has {it.gaps}, so it cannot be judged.{it.errors}",
    "run_moved": "The replies of {it[model]} " + _MOVED + ".",
    "unreadable": "{it[problem]}",
    "threshold_for_no_species": _threshold_for_no_species,
    "two_thresholds": lambda it: (
        f"Two thresholds are set for {full_name(it.results, it.finding.species[0])}. Remove one."
    ),
    # Why the baseline cannot be used
    "baseline_unreadable": "{it[problem]}\n",
    "baseline_of_other_task": _other_task,
    "baseline_per_other": (
        "The baseline {it[baseline]} was saved per {it[was]}, and this run is judged per {it[now]}. "
        "Set `per: {it[was]}` in the suite or give `--per {it[was]}`, or else renew the baseline."
    ),
    "baseline_has_one_answer": "The baseline {it[baseline]} " + ONE_ANSWER,
    "baseline_graded_otherwise": _graded_otherwise,
    "baseline_moved": (
        "The baseline {it[baseline]} has replies that " + _MOVED + ". Two models with one name need different `id`s."
    ),
    "baseline_has_gaps": "The baseline {it[baseline]} has {it.gaps}.{it.errors}",
    "baseline_lacks_answers": lambda it: f"The baseline {it['baseline']} {why_not_carried(it.finding)}.",
    "baseline_of_other_tasks": lambda it: f"The baseline {it['baseline']} {why_not_carried(it.finding)}.",
    "too_few_judged": lambda it: (
        f"It could be judged on only {it['judged']:,} of {it.tasks('total')}, which is under {it['least']:.0%}: "
        "the baseline has no answer to the others."
    ),
    "baseline_misread": _misread,
    "mistakes_where_misread": "This run makes mistakes there, which may be a fall.",
    # Why no model could fail
    "no_species_judged": (
        "No species has the {it[min_samples]} tasks that `min_samples` asks for, so none is judged. Lower it."
    ),
    "too_few_units": (
        "The set has {it[units]} independent tasks or groups, too few to confirm any fall. "
        "Add more, use finer groups, or drop `require_significance`."
    ),
    "knows_no_species": "The model knows none of the species. " + IF_UNLABELLED,
    "baseline_too_low": (
        "No judged species can fall past its threshold. The baseline finds {it[recall]:.1%} of the true cases, and "
        "scores too low to protect {it.names}. Check its sample rate, labels and replies, or lower the threshold."
    ),
    "baseline_is_constant": (
        "The baseline {it[baseline]} gives the same answer in every {it.results.grading.case}, whatever is there, "
        "so it sets no standard. Check its input, labels, `activation` and cut-off."
    ),
    # On a field set
    "species_worse": "The answers confirm that F1 falls for {it.names}, probably by more than {it.allowed}.",
    "species_invented": "The update adds {it.names}, of which no detection that was checked is real.",
    "precision_worse": (
        "Overall precision, the share of all detections that are real, is confirmed to fall, "
        "probably by more than {it.threshold}."
    ),
    "needs_answers": lambda it: (
        f"It takes about {plural(it['answers_left'], 'more answer' if it['answers'] else 'answer')} to tell "
        f"whether {_in_doubt(it)} got worse. A clear fall shows after far fewer."
    ),
    "too_unsure": lambda it: (
        f"Too many answers are `unsure` to tell whether {_in_doubt(it)} got worse. "
        "Delete those rows from the table, and have someone else answer them."
    ),
    "baseline_detects_too_little": (
        "No species that the baseline reports has the {it[min_samples]} detections that `min_samples` asks for, so "
        "none is protected. Add files, check the cut-off, or lower `min_samples`."
    ),
    "floor_needs_labels": "A field set has no accuracy. Remove `min_accuracy`.",
    "species_vanished": "Only the baseline reports {it.names}.",
    "species_appeared": "Only this run reports {it.names}.",
    "no_names_in_common": "The two models share no name. If only their spelling differs, give a taxonomy or synonyms.",
    "answers_of_other_files": lambda it: (
        f"{plural(it['answers'], 'answer')} did not count, since their files are not in the set or have changed."
    ),
    "answers_disputed": lambda it: (
        f"{plural(it['detections'], 'detection')} got both a yes and a no, which counts as `unsure`."
    ),
    # Remarks
    "no_gate": "No gate is set, and every task was asked.",
    "is_the_baseline": "This run is the baseline itself.",
    "species_improved": "It improved for {it.changes}.",
    "fall_accepted": _accepted,
    "precision_fell_unconfirmed": (
        "Overall precision fell from {it[before]:.3f} to {it[after]:.3f}, which could be noise."
    ),
    "animals_lost_unconfirmed": _ANIMALS_LOST + "which could be noise.",
    "fall_unconfirmed": "Let through, since it could be noise: {it.changes}.",
    "fall_of_too_few": "Let through, since it has under {it[least]} tasks: {it.changes}.",
    "slid_over_renewals": _slid,
    "set_has_grown": lambda it: (
        f"It was judged on {it['judged']:,} of {it.tasks('total')}; the others are new to the baseline."
    ),
    "set_lost_hits": lambda it: (
        f"The set has lost or changed {it.tasks('tasks')} that the baseline got right, which can hide a regression."
    ),
    "set_changed": "The set has changed since the baseline was saved.",
    "species_too_low": "The baseline scores too low to protect {it.names}.",
    "species_new": "Unprotected, since the baseline has no answer to any of their files: {it.names}.",
    "slices_fell": _slices,
    "scores_shifted": "The scores only shifted for {it.names}, so another cut-off would restore F1.",
    "lost_skill": "The model lost skill for {it.names}.",
    "top_scores_moved": _top_scores,
    "few_units": lambda it: (
        f"With only {plural(it['units'], f'independent {it.results.grading.noun}')}, "
        "it cannot be told whether a change would hold elsewhere."
    ),
    "cut_offs_fitted_here": "Its cut-offs were fitted on this set, which flatters it.",
    "caveat": "{it[text]}",
    "synonyms_credited": _synonyms,
    "settings_inherited": lambda it: (
        "It was judged with the baseline's "
        + ", ".join(f"{key} {value}" for key, value in it.finding.details.items())
        + ", since it states none."
    ),
    "cut_offs_lent": (
        "The baseline was run at the update's cut-offs, {it[table]}, which can lower it and hide a fall. "
        "Give its own with `--baseline-min-confidence`."
    ),
    "settings_differ": "The baseline was run with different settings: {it.differences}.",
    "policy_changed": "The policy has changed since the baseline was saved: {it.differences}.",
    "acceptances_changed": "The file of accepted falls has changed since the baseline was saved.",
    "unknown_species": lambda it: (
        f"{it['model']} has no class for {some(it.finding.species, MOST_NAMED)}, and scores zero there. "
        "Check the spelling."
    ),
}


def why_not_carried(finding: Finding) -> str:
    """Says why a run's answers do not hold for today's tasks. It follows the name of that run."""
    if finding.kind == "baseline_lacks_answers":
        return "does not have one answer for each task"
    was, now, cause = (finding.details[key] for key in ("was", "now", "cause"))
    return f"is of other tasks (hash {was[:12]}, now {now[:12]}): {_OTHER_TASKS[cause]}"


def sentence(finding: Finding, results: Results, judgement: Judgement | None = None) -> str:
    """Words a finding, without its way out."""
    words, subject = (
        SENTENCES.get(finding.kind, _from_its_fields),
        Subject(finding, results, judgement or Judgement([])),
    )
    return words.format(it=subject) if isinstance(words, str) else words(subject)


def _from_its_fields(it: Subject) -> str:
    numbers = ", ".join(f"{name.replace('_', ' ')} {value:g}" for name, value in it.finding.numbers.items())
    parts = [it.finding.kind.replace("_", " ").capitalize(), it.names and f"for {it.names}", numbers and f"({numbers})"]
    return " ".join(filter(None, parts)) + "."


def reason(judgement: Judgement, results: Results, *, with_advice: bool = True) -> str:
    """Joins the sentences of the findings, first those that decided the outcome."""
    parts = _all_clear(judgement)
    for finding in worth_saying(judgement):
        parts += [sentence(finding, results, judgement), advice(finding.way_out if with_advice else None)]
    return " ".join(filter(None, parts)).replace("\n ", "\n")


def _all_clear(judgement: Judgement) -> list[str]:
    if judgement.outcome != "passed" or not judgement.policy or judgement.found("is_the_baseline"):
        return []
    if any(map(judgement.found, _EXCUSES)):
        return ["No fall blocks this run."]
    return [f"No species' F1 fell by more than {allowed(judgement.policy)}."]


def allowed(policy: Policy) -> str:
    common = threshold_in_words(policy)
    return f"its own threshold (by default {common})" if policy.thresholds else common


def worth_saying(judgement: Judgement) -> Sequence[Finding]:
    """Orders the findings for a reader, and leaves out those that the outcome makes idle."""
    findings = judgement.findings
    if judgement.outcome == "incomplete":
        return [each for each in findings if each.effect == "undecided" or each.kind in _EVEN_IF_INCOMPLETE]
    if judgement.outcome == "regressed":
        findings = [each for each in findings if each.effect != "undecided" and each.kind not in _ONLY_OF_A_PASS]
    return sorted(findings, key=lambda each: not each.blocks)
