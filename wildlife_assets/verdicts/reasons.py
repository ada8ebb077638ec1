"""This module words the sentences that make up a verdict's reason."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.errors import plural, some
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.gate.acceptance import Acceptance
from wildlife_assets.gate.set_changes import SetChange
from wildlife_assets.grading.protocol import Grading
from wildlife_assets.runs.baseline import Answers, AnswerSheet
from wildlife_assets.stats.comparison import Change, Comparison, Precision, exact
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.taxonomy.names import LabelIndex

MOST_NAMED = 10


def _allowed(policy: Policy) -> str:
    common = policy.worded(policy.threshold)
    return f"its own threshold (by default {common})" if policy.thresholds else common


def failures(tasks: TaskSet, summary: Row, comparison: Comparison) -> list[str]:
    """Returns a sentence for each thing that blocks."""
    policy, found = comparison.policy, []
    if regressed := comparison.having("regressed"):
        found.append(f"F1 fell by more than {_allowed(policy)} for {_named(tasks, regressed)}.")
    if (precision := comparison.precision) and precision.blocks:
        found.append(f"{_precision_fell(precision)}, by more than {policy.worded(policy.threshold)}.")
    if comparison.fell_as_a_whole and not regressed:
        excused = _named(tasks, comparison.having("unconfirmed", "too_few"))
        found.append(
            f"{'Recall' if precision else 'Accuracy'} fell to {float(comparison.recall[1]):.1%}, which is confirmed"
            + (f" though no single species' fall is: {excused}." if excused else ". No threshold excuses a collapse.")
        )
    accuracy = Fraction(summary["correct"], summary["tasks"])
    if policy.min_accuracy is not None and accuracy < exact(policy.min_accuracy):
        found.append(f"Accuracy is {float(accuracy):.2%}, below the floor of {policy.min_accuracy:.2%}.")
    return found


def passes(tasks: TaskSet, comparison: Comparison) -> list[str]:
    excused = comparison.having("accepted", "unconfirmed", "too_few") or comparison.accepted
    sentences = [
        "No fall blocks this run." if excused else f"No species' F1 fell by more than {_allowed(comparison.policy)}."
    ]
    if improved := comparison.having("improved"):
        sentences.append(f"It improved for {_named(tasks, improved)}.")
    return sentences


def let_through(tasks: TaskSet, comparison: Comparison) -> list[str]:
    causes = {"unconfirmed": "it could be noise", "too_few": f"it has under {comparison.policy.min_samples} tasks"}
    precision = comparison.precision
    is_noise = precision and precision.is_past and "precision" not in comparison.accepted
    excused = [f"{_precision_fell(precision)}, which could be noise."] if precision and is_noise else []
    return excused + [
        f"Let through, since {cause}: {_named(tasks, changes)}."
        for status, cause in causes.items()
        if (changes := comparison.having(status))
    ]


def _precision_fell(precision: Precision) -> str:
    return f"Overall precision fell from {float(precision.baseline):.3f} to {float(precision.candidate):.3f}"


def causes(tasks: TaskSet, explanations: Mapping[str, Row]) -> list[str]:
    sentences = {
        "scores shifted": "The scores only shifted for {}, so another cut-off would restore F1.",
        "lost skill": "The model lost skill for {}.",
    }
    return [
        sentence.format(some(names, MOST_NAMED))
        for cause, sentence in sentences.items()
        if (names := [tasks.short(name) for name, row in explanations.items() if row["cause"] == cause])
    ]


def other_settings(baseline: AnswerSheet, candidate: AnswerSheet) -> list[str]:
    differences = _differences(baseline.settings, candidate.settings)
    return [f"The baseline was run with different settings: {differences}."] if differences else []


def _named(tasks: TaskSet, changes: list[Change]) -> str:
    return some(
        [f"{tasks.short(c.species)} ({float(c.baseline.f1):.3f} to {float(c.candidate.f1):.3f})" for c in changes],
        MOST_NAMED,
    )


def accepted(tasks: TaskSet, comparison: Comparison, acceptance: Acceptance) -> str:
    falls = [_named(tasks, comparison.having("accepted")), *(f"overall {name}" for name in sorted(comparison.accepted))]
    named = " and ".join(filter(None, falls))
    return f'The fall of {named} was accepted on {acceptance.accepted_at}: "{acceptance.reason}".'


def unprotected(tasks: TaskSet, comparison: Comparison) -> list[str]:
    """Names the species that no fall could block."""
    judged = {change.species for change in comparison.changes}
    low = [tasks.short(change.species) for change in comparison.changes if not change.can_fall]
    new = [tasks.short(name) for name in tasks.labels if name not in judged] if tasks.is_open else []
    return [
        *([f"The baseline scores too low to protect {some(low, MOST_NAMED)}."] if low else []),
        *(
            [f"Unprotected, since the baseline has no answer to any of their files: {some(new, MOST_NAMED)}."]
            if new
            else []
        ),
    ]


def changed_set(grading: Grading, judged: int, changes: Sequence[SetChange]) -> list[str]:
    total, risky = len(grading.tasks.tasks), {change.task_id for change in changes if change.was_right}
    sentences = {
        f"It was judged on {judged:,} of {plural(total, grading.noun)}; the others are new to the baseline.": judged
        < total,
        f"The set has lost or changed {plural(len(risky), grading.noun)} that the baseline got right, "
        "which can hide a regression.": risky,
        "The set has changed since the baseline was saved.": changes and judged == total and not risky,
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def changed_rules(baseline: AnswerSheet, rules: Row) -> list[str]:
    """Points out what a pull request could change in order to pass: the policy, and the accepted falls."""
    if not baseline.rules:
        return []
    policy = _differences(baseline.rules.get("policy") or {}, rules["policy"])
    return [
        *([f"The policy has changed since the baseline was saved: {policy}."] if policy else []),
        *(
            ["The file of accepted falls has changed since the baseline was saved."]
            if baseline.rules.get("accepted") != rules["accepted"]
            else []
        ),
    ]


def credited_synonyms(grading: Grading, sheet: AnswerSheet, answers: Answers, whose: str = "") -> list[str]:
    """Says which answers the synonym file credited. A wrong row can excuse a fall, or lower the baseline's score."""
    tasks = grading.tasks
    if not tasks.synonyms:
        return []
    given = [
        (parse_label(own), name, count)
        for (own, name), count in grading.named_as(sheet, answers).most_common()
        if name in tasks.labels
    ]
    plain = LabelIndex(tasks.labels.values()).match_all([own for own, _, _ in given])
    credited = [
        f"{own.name} as {tasks.short(name)}" + f" ({count})" * (not grading.gates_precision)
        for (own, name, count), found in zip(given, plain)
        if not found
    ]
    return [f"The synonym file counted {some(credited, MOST_NAMED)}{whose}."] if credited else []


def fallen_slices(rows: Sequence[Row]) -> list[str]:
    named = [
        "{dimension} {slice} ({baseline_score:.3f} to {score:.3f})".format(**row) for row in rows if row["fell_alone"]
    ]
    return [f"The whole set held, but {rows[0]['metric']} fell for {some(named, MOST_NAMED)}."] if named else []


def _differences(before: Row, after: Row) -> str:
    def shown(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} {each}" for key, each in value.items() if each is not None) or "unset"
        return "unset" if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    changed = [key for key in after if before.get(key, after[key]) != after[key]]
    return "; ".join(f"{key} was {shown(before[key])} and is {shown(after[key])}" for key in changed)
