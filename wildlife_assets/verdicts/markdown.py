"""This module words a verdict as Markdown. What matters most comes first, since a comment may have to cut the rest."""

from __future__ import annotations

from collections.abc import Iterable

from wildlife_assets.core.errors import plural, some
from wildlife_assets.core.files import Row
from wildlife_assets.gate.judge import Results, Verdict
from wildlife_assets.grading.one_answer.repeats import spread_in_words
from wildlife_assets.runs.bill import in_words
from wildlife_assets.stats.comparison import PAST_THRESHOLD, Change, Comparison
from wildlife_assets.stats.metrics import Counts
from wildlife_assets.tables.markdown import escape, prose, table
from wildlife_assets.verdicts import context, flips

_MARKS = {
    "regressed": "▼ **REGRESSED**",
    "accepted": "▼ accepted",
    "unconfirmed": "lower, not confirmed",
    "too_few": "lower, too few to judge",
    "fell": "lower, within the threshold",
    "improved": "▲ improved",
    "unchanged": "",
}
_RANKED = {"average_precision": "AP", "auroc": "AUROC", "false_alarms_per_hour": "False alarms an hour"}
_CLASSES_SPELLED_OUT = 6


def render(subject: str, verdict: Verdict, results: Results | None) -> str:
    parts = [f"# {verdict.outcome.upper()}: {escape(subject)}", prose(verdict.reason)]
    if results:
        comparison = verdict.comparison
        if results.scores.summary["notes"]:
            parts.append(f"> {prose(results.scores.summary['notes'])}")
        parts += [*context.warnings(results, verdict), *context.models(results, verdict)]
        broke, more = flips.broke(results, verdict)
        if comparison:
            parts += [
                *_falls(results, verdict, comparison),
                *broke,
                *_trust(results, verdict, comparison),
                *_grouping(results, comparison, verdict.judged or 0),
                *context.what_would_settle(results, comparison),
            ]
        parts += [*context.set_changes(verdict), *_explanations(results, verdict), *context.slices(results, verdict)]
        parts += ["## About this run", _facts(results, verdict), *_unknown(results)]
        parts += [f"## Per {results.grading.heading.lower()}"]
        parts += [_changes(results, comparison) if comparison else _metrics(results)]
        parts += [*more, *flips.fixed(results, verdict), *_outside(results)]
    return "\n\n".join(parts) + "\n"


def _facts(results: Results, verdict: Verdict) -> str:
    tasks, summary = results.tasks, results.scores.summary

    def given(key: str, text: str) -> str | None:
        return text.format(**summary) if summary.get(key) is not None else None

    balance, counted = summary["class_balance"], results.grading.case if "hours" in summary else "task"
    spelled_out = ", ".join(f"{escape(name)} {count}" for name, count in balance.items())
    cached = (
        f"; {summary.get('latency_cached', 0):,} of {len(tasks.tasks):,} from the cache, as timed in an earlier run"
    )
    timed = cached if summary.get("latency_cached") else f"; timed on {str(summary['created_at'])[:10]}"
    facts = {
        "Task": tasks.kind,
        "Baseline": verdict.baseline and escape(verdict.baseline),
        "Rule": verdict.comparison and _rule(verdict.comparison),
        "Cut-off": given("min_confidence", "{min_confidence}"),
        "Audio": given("hours", "{tasks:,} segments of {recordings:,} recordings, {hours:.3g} hours"),
        "Overall precision": given("overall_precision", _was(verdict) + "**{overall_precision:.3f}**"),
        "Overall recall": given("overall_recall", "{overall_recall:.3f}"),
        "False alarms an hour": given("false_alarms_per_hour", "{false_alarms_per_hour:.1f}"),
        # Segments are not independent, so their share gets no interval.
        f"{counted.title()}s exactly right": given(
            "overall_precision", "{accuracy:.1%} ({correct:,} of {tasks:,}), counting only the set's species"
        ),
        "Accuracy": counted == "task"
        and given(
            "accuracy",
            "**{accuracy:.1%}** ({correct} of {tasks}), 95% interval {accuracy_low:.1%} to {accuracy_high:.1%}",
        ),
        "Repeats": spread_in_words(summary),
        "Top-3 accuracy": given("top3_accuracy", "{top3_accuracy:.1%}"),
        "Chance": given("chance", "{chance:.1%}"),
        "Genus, family or better": given("genus_accuracy", "{genus_accuracy:.1%}, {family_accuracy:.1%}"),
        "Finding worrying coughs": given("f1", "precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}"),
        "Macro F1": given("macro_f1", "{macro_f1:.3f}"),
        "Mean average precision (AP)": given("mean_average_precision", "{mean_average_precision:.3f}"),
        "Mean AUROC": given("mean_auroc", "{mean_auroc:.3f}"),
        "Coverage": given("species", "{species} of the dataset's {species_available} species or classes"),
        "Class balance": spelled_out
        if len(balance) <= _CLASSES_SPELLED_OUT
        else f"{min(balance.values())} to {max(balance.values())} {counted}s a class",
        "Invalid replies, failed calls": given("invalid", "{invalid}, {failed_calls}")
        if summary["invalid"] or summary["failed_calls"]
        else None,
        "Awaiting review": summary["review_required"] and str(summary["review_required"]),
        "Failed extractor calls": summary["extractor_errors"]
        and f"{summary['extractor_errors']}; run again to repeat them",
        "Cost": given("cost_usd", "{cost_usd:.4f} USD, and {extractor_cost_usd:.4f} USD for the extractor")
        if summary["cost_usd"] or summary["extractor_cost_usd"]
        else None,
        "About the cost": in_words(summary),
        "Latency": given(
            "latency_p50_s", "median {latency_p50_s:.3f} s, 95th percentile {latency_p95_s:.3f} s" + timed
        ),
        "Labels from": escape(tasks.label_source),
        "Left out": "; ".join(f"{reason}: {count:,}" for reason, count in tasks.left_out.items()),
        "Tasks hash": f"`{tasks.tasks_hash[:16]}`",
    }
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact)


def _was(verdict: Verdict) -> str:
    precision = verdict.comparison and verdict.comparison.precision
    return f"{float(precision.baseline):.3f} → " if precision else ""


def _explanations(results: Results, verdict: Verdict) -> Iterable[str]:
    def row(name: str, found: Row) -> list[str]:
        ranks = "{baseline_average_precision:.3f} → {average_precision:.3f}".format(**found) if "curve" in found else ""
        return [_name(results, name), found["cause"], ranks, found["advice"]]

    if verdict.explanations:
        yield "## Why they fell"
        yield (
            "Average precision (AP) measures skill at any cut-off. A cut-off that is found on this set flatters the "
            "model; once it has run in a suite, `wildlife thresholds SUITE/MODEL` checks one on recordings left out."
        )
        yield table(["Species", "Cause", "AP", "Cut-off"], (row(*each) for each in verdict.explanations.items()))


def _rule(comparison: Comparison) -> str:
    policy = comparison.policy
    own = [f"{escape(name)} {policy.worded(threshold)}" for name, threshold in policy.thresholds.items()]
    rules = [
        f"F1 may fall by {policy.worded(policy.threshold)}" + (f" ({some(own, 10)})" if own else ""),
        "overall precision may fall as far" if comparison.precision else "",
        policy.require_significance and "only a confirmed fall blocks",
        policy.min_samples > 1 and f"a species needs {policy.min_samples} tasks to block",
        policy.min_accuracy is not None and f"accuracy must reach {policy.min_accuracy:.1%}",
    ]
    return "; ".join(rule for rule in rules if rule)


def _trust(results: Results, verdict: Verdict, comparison: Comparison) -> Iterable[str]:
    noun = results.grading.case
    yield "## How far to trust this verdict"
    rate = comparison.false_alarm_rate
    often = "under 1%" if 0 < rate < 0.005 else f"{rate:.0%}"
    if verdict.flips:
        yield (
            f"An equally good model would trip this gate **{often}** of the time on this set, if it differed from the "
            f"baseline on the same {plural(len({flip.place for flip in verdict.flips}), noun)}."
        )
        yield from _beside_confirmed(results, comparison)
    else:
        yield f"The two runs agree on every {noun}, so they show nothing of how often chance alone trips this gate."
    if few := comparison.too_few:
        named = [f"{escape(results.tasks.short(change.species))} ({change.baseline.sample_count})" for change in few]
        why = "a single miss is past the threshold" + (
            ", or the rule leaves them out" * (comparison.policy.min_samples > 1)
        )
        yield f"{len(few):,} of {len(comparison.changes):,} have too few {noun}s, since {why}: {some(named, 30)}."


def _beside_confirmed(results: Results, comparison: Comparison) -> Iterable[str]:
    """Says how a gate that chance often trips can still have a fall that is confirmed."""
    fallen = comparison.having(*PAST_THRESHOLD)
    names = some([escape(results.tasks.short(change.species)) for change in fallen if change.confirmed], 30)
    if names and comparison.policy.require_significance:
        yield f"That rate counts only confirmed falls, as this gate does. Confirmed: {names}."
    elif names:
        yield (
            "That rate is of any one species crossing the threshold, however narrowly. A *confirmed* fall meets a "
            "stricter test: chance gives some species a fall so large at most 5% of the time, or the model has no "
            f"class for it. So both can hold: a block alone may be chance, but the fall of {names} is more than noise."
        )
    elif fallen:
        yield "No single species' fall is confirmed. This set cannot tell whether they are real or noise."


def _grouping(results: Results, comparison: Comparison, judged: int) -> Iterable[str]:
    noun = results.grading.noun
    if comparison.units < judged:
        counted = "asking" if results.tasks.repeats > 1 else noun
        yield f"The {judged:,} {counted}s count as {comparison.units:,} independent groups."
    if unprovable := [escape(results.tasks.short(change.species)) for change in comparison.unprovable]:
        yield f"With under five independent {noun}s, no fall of these can be confirmed: {some(unprovable, 30)}."


def _falls(results: Results, verdict: Verdict, comparison: Comparison) -> Iterable[str]:
    behind = verdict.behind()

    def row(change: Change) -> list[str]:
        causes = [
            f"{escape(flip.place)} ({'missed' if flip.truth == change.species else 'false alarm'})"
            for flip in behind[change.species]
        ]
        return [
            _name(results, change.species),
            f"{float(change.baseline.f1):.3f} → {float(change.candidate.f1):.3f}",
            _MARKS[change.status],
            "< 0.001" if change.p_value < 0.001 else f"{change.p_value:.3f}",
            change.evidence + (": the model has no class for it" if change.lost else ""),
            some(causes, 3 if comparison.precision else 10),
        ]

    if changes := comparison.having(*PAST_THRESHOLD):
        yield f"## Falls past the threshold ({len(changes):,})"
        yield "A p-value of 0.05 or less confirms a fall (paired permutation test, corrected across species)."
        header = [
            results.grading.heading,
            "F1",
            "Status",
            "p-value",
            "Evidence",
            f"{results.grading.case.title()}s behind it",
        ]
        yield table(header, map(row, changes))


def _unknown(results: Results) -> Iterable[str]:
    if unknown := results.grading.run.unknown_species():
        yield f"## Species that the model does not know ({len(unknown):,})"
        yield "Likely matches are suggestions, and get no credit until a synonym file lists them."
        rows = ([_name(results, name), escape(", ".join(likely))] for name, likely in unknown.items())
        yield table(["Species", "Likely matches"], rows)


def _outside(results: Results) -> Iterable[str]:
    if outside := results.grading.outside(results.scores.rows):
        title, given = (
            ("Reported but never annotated", "In")
            if results.grading.gates_precision
            else ("Answers outside the set", "Given for")
        )
        yield f"## {title} ({len(outside):,})"
        rows = (
            [escape(answer), str(len(truths)), some([_name(results, truth) for truth in sorted(set(truths))], 5)]
            for answer, truths in outside.items()
        )
        yield table(["Answer", "Count", given], rows)


def _ratios(counts: Counts) -> list[str]:
    return [f"{float(ratio):.3f}" for ratio in (counts.precision, counts.recall, counts.f1)]


def _name(results: Results, name: str | None) -> str:
    return escape(results.grading.display(name))


def _ranked_columns(results: Results) -> list[str]:
    first = results.scores.species[0]
    return [column for column in _RANKED if column in first and not (column.endswith("hour") and first[column] is None)]


def _ranked(results: Results, row: Row) -> list[str]:
    return [
        "" if row.get(column) is None else f"{row[column]:.{1 if column.endswith('hour') else 3}f}"
        for column in _ranked_columns(results)
    ]


def _header(results: Results, *more: str) -> list[str]:
    ranked = [_RANKED[column] for column in _ranked_columns(results)]
    recall = "Recall" if results.grading.heading == "Species" else "Recall (accuracy)"
    return [results.grading.heading, "Count", "Precision", recall, "F1", *more, *ranked]


def _metrics(results: Results) -> str:
    def cells(row: Row) -> list[str]:
        ratios = [f"{row[ratio]:.3f}" for ratio in ("precision", "recall", "f1")]
        return [_name(results, row["species"]), str(row["sample_count"]), *ratios, *_ranked(results, row)]

    return table(_header(results), map(cells, results.scores.species))


def _changes(results: Results, comparison: Comparison) -> str:
    by_species = {each["species"]: each for each in results.scores.species}

    def row(change: Change) -> list[str]:
        ratios = [
            new if new == old else f"{old} → {new}"
            for old, new in zip(_ratios(change.baseline), _ratios(change.candidate))
        ]
        name = _name(results, change.species)
        return [
            f"**{name}**" if change.status == "regressed" else name,
            str(change.candidate.sample_count),
            *ratios,
            f"{float(change.delta):+.3f}" if change.delta else "",
            _MARKS[change.status],
            *_ranked(results, by_species.get(change.species, {})),
        ]

    legend = "An arrow leads from the baseline's value to this run's. A single value is the same in both."
    return f"{legend}\n\n{table(_header(results, 'F1 change', 'Status'), map(row, comparison.changes))}"
