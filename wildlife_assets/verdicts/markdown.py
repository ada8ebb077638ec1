"""Puts the sections of a verdict's report in order, and words those on the species and on chance."""

from __future__ import annotations

from collections.abc import Iterator

from wildlife_assets.core.errors import plural, some
from wildlife_assets.core.files import Row
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.stats.comparison import PAST_THRESHOLD, Change, Comparison
from wildlife_assets.stats.metrics import Counts
from wildlife_assets.stats.noise import FEWEST_UNITS
from wildlife_assets.tables.markdown import escape, table
from wildlife_assets.verdicts import animals, context, flips
from wildlife_assets.verdicts.about import about_the_run, how_inputs_were_read
from wildlife_assets.verdicts.causes import why_they_fell
from wildlife_assets.verdicts.names import full_name, short_names
from wildlife_assets.verdicts.sections import Section, section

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
_MOST_LISTED = 30


def sections_of(judgement: Judgement, results: Results) -> list[Section]:
    broke, more_that_broke = flips.broke(results, judgement)
    return [
        *context.warnings(results, judgement),
        context.models(results, judgement),
        *animals.sections(results, judgement),
        *_falls(results, judgement),
        *broke,
        *_trust(results, judgement),
        *context.set_changes(judgement),
        *why_they_fell(results, judgement),
        *context.slices(results, judgement),
        about_the_run(results, judgement),
        *how_inputs_were_read(results, judgement),
        *_unknown(results),
        *([] if results.is_unlabelled else [_per_species(results, judgement.comparison)]),
        *_findings(results, judgement.comparison),
        *more_that_broke,
        *flips.fixed(results, judgement),
        *_outside(results),
    ]


def _name(results: Results, name: str | None) -> str:
    return escape(full_name(results, name))


def _listed(results: Results, changes: list[Change]) -> str:
    return escape(short_names(results, (change.species for change in changes), _MOST_LISTED))


def _falls(results: Results, judgement: Judgement) -> Iterator[Section]:
    behind, grading = judgement.behind(), results.grading

    def row(change: Change) -> list[str]:
        cases = [
            f"{escape(flip.place)} ({'missed' if flip.truth == change.species else 'false alarm'})"
            for flip in behind[change.species]
        ]
        return [
            _name(results, change.species),
            f"{float(change.baseline.f1):.3f} → {float(change.candidate.f1):.3f}",
            _MARKS[change.status],
            "< 0.001" if change.p_value < 0.001 else f"{change.p_value:.3f}",
            _evidence(results, change),
            some(cases, 3 if results.detects else 10),
        ]

    if judgement.comparison and (changes := judgement.comparison.having(*PAST_THRESHOLD)):
        header = [grading.heading, "F1", "Status", "p-value", "Evidence", f"{grading.case.title()}s behind it"]
        yield section(
            "falls",
            f"Falls past the threshold ({len(changes):,})",
            "A p-value of 0.05 or less confirms a fall (paired permutation test, corrected across species).",
            table(header, map(row, changes)),
        )


def _evidence(results: Results, change: Change) -> str:
    if not change.lost:
        return "confirmed" if change.confirmed else "could be noise"
    has_no_class = change.species in results.sheet.unknown
    return "confirmed: " + ("the model has no class for it" if has_no_class else "its species list leaves it out")


def _trust(results: Results, judgement: Judgement) -> Iterator[Section]:
    if comparison := judgement.comparison:
        yield section(
            "trust",
            "How far to trust this verdict",
            *_chance(results, judgement, comparison),
            *_too_few(results, comparison),
            *_grouping(results, comparison, judgement.judged or 0),
            *_what_would_settle(results, comparison),
        )


def _chance(results: Results, judgement: Judgement, comparison: Comparison) -> Iterator[str]:
    case, unit, rate = results.grading.case, results.grading.noun, comparison.false_alarm_rate
    if not judgement.flips:
        yield f"The two runs agree on every {case}, so they show nothing of how often chance alone trips this gate."
        return
    if comparison.units < FEWEST_UNITS and results.detects:
        few = plural(comparison.units, f"independent {unit}")
        yield f"The counts are exact for this set. With {few}, it cannot show how often chance alone trips this gate."
        return
    often = "under 1%" if 0 < rate < 0.005 else f"{rate:.0%}"
    yield (
        f"An equally good model would trip this gate **{often}** of the time on this set, if it differed from the "
        f"baseline on the same {plural(len({flip.place for flip in judgement.flips}), case)}."
    )
    yield from _beside_confirmed(results, comparison)


def _beside_confirmed(results: Results, comparison: Comparison) -> Iterator[str]:
    """Says how a gate that chance often trips can still have a fall that is confirmed."""
    fallen = comparison.having(*PAST_THRESHOLD)
    names = _listed(results, [change for change in fallen if change.confirmed])
    if names and comparison.policy.require_significance:
        yield f"That rate counts only confirmed falls, as this gate does. Confirmed: {names}."
    elif names:
        yield (
            "That rate is of any one species crossing the threshold, however narrowly. A *confirmed* fall meets a "
            "stricter test: chance gives some species a fall so large at most 5% of the time, or the model cannot "
            f"report it. So both can hold: a block alone may be chance, but the fall of {names} is more than noise."
        )
    elif fallen:
        yield "No single species' fall is confirmed. This set cannot tell whether they are real or noise."


def _too_few(results: Results, comparison: Comparison) -> Iterator[str]:
    few, total = comparison.too_few, len(comparison.changes)
    if not few:
        return
    named = [f"{escape(results.tasks.short(change.species))} ({change.baseline.sample_count})" for change in few]
    how_many = f"All {total:,} have" if len(few) == total > 1 else f"{len(few):,} of {total:,} have"
    why = "a single miss is past the threshold"
    if comparison.policy.min_samples > 1:
        why += ", or the rule leaves them out"
    yield f"{how_many} too few {results.grading.case}s, since {why}: {some(named, _MOST_LISTED)}."


def _grouping(results: Results, comparison: Comparison, judged: int) -> Iterator[str]:
    noun = results.grading.noun
    if comparison.units < judged:
        counted = "asking" if results.tasks.repeats > 1 else noun
        yield f"The {judged:,} {counted}s count as {comparison.units:,} independent groups."
    if unprovable := _listed(results, comparison.unprovable):
        yield f"With under five independent {noun}s, no fall of these can be confirmed: {unprovable}."


def _what_would_settle(results: Results, comparison: Comparison) -> Iterator[str]:
    """Says of each fall that could be noise how many more files would confirm it."""
    noun = results.grading.noun
    doubtful = [each for each in comparison.having(*PAST_THRESHOLD) if not each.confirmed]
    more = [f"{c.more_needed:,} more of {escape(results.tasks.short(c.species))}" for c in doubtful if c.more_needed]
    if more:
        yield (
            f"What would settle it, in independent {noun}s: about {some(more, _MOST_LISTED)}. If a fall is real and "
            "this large, these would confirm it four times in five."
        )
    if others := _listed(results, [change for change in doubtful if not change.more_needed]):
        yield (
            f"What would settle it for {others}: more {noun}s of what is taken for them, since they fell "
            "through false alarms and lost no hits."
        )


def _unknown(results: Results) -> Iterator[Section]:
    if unknown := results.grading.run.unknown_species():
        rows = ([_name(results, name), escape(", ".join(likely))] for name, likely in unknown.items())
        yield section(
            "unknown",
            f"Species that the model does not know ({len(unknown):,})",
            "Likely matches are suggestions, and get no credit until a synonym file lists them.",
            table(["Species", "Likely matches"], rows),
        )


def _outside(results: Results) -> Iterator[Section]:
    if outside := results.grading.outside(results.scores.rows):
        title = "Reported but never annotated" if results.detects else "Answers outside the set"
        header = ["Answer", "Count", "In" if results.detects else "Given for"]
        rows = (
            [escape(answer), str(len(truths)), some([_name(results, truth) for truth in sorted(set(truths))], 5)]
            for answer, truths in outside.items()
        )
        yield section("outside", f"{title} ({len(outside):,})", table(header, rows))


def _per_species(results: Results, comparison: Comparison | None) -> Section:
    title = f"Per {results.grading.heading.lower()}"
    if not comparison:
        return section("species", title, _metrics(results), is_urgent=True)
    legend = "An arrow leads from the baseline's value to this run's. A single value is the same in both."
    return section("species", title, legend, _changes(results, comparison))


def _findings(results: Results, comparison: Comparison | None) -> Iterator[Section]:
    def row(change: Change) -> list[str]:
        interval = f"{change.interval.low:+.2f} to {change.interval.high:+.2f}"
        return [_name(results, change.species), change.finding, interval, f"{change.fell_in:,} of {change.units:,}"]

    if comparison:
        header = [results.grading.heading, "Finding", "Change in F1", "Fell in"]
        legend = (
            "The change in F1 has its 95% interval. The last column counts the independent "
            f"{results.grading.noun}s or groups in which this run makes more mistakes."
        )
        yield section("findings", "What would hold elsewhere", legend, table(header, map(row, comparison.changes)))


def _ratios(counts: Counts) -> list[str]:
    return [f"{float(ratio):.3f}" for ratio in (counts.precision, counts.recall, counts.f1)]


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

    return table(_header(results, "F1 change", "Status"), map(row, comparison.changes))
