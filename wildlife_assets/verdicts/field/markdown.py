"""The sections of the report on a field set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from wildlife_assets.core.errors import plural, some
from wildlife_assets.core.files import Row
from wildlife_assets.gate.field.comparison import FieldComparison
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.stats.field import GROUPS, Group
from wildlife_assets.stats.survey import Figure
from wildlife_assets.tables.markdown import escape, table
from wildlife_assets.verdicts import context
from wildlife_assets.verdicts.about import about_the_run, how_inputs_were_read
from wildlife_assets.verdicts.field.rows import by_change
from wildlife_assets.verdicts.sections import Section, section

_MARKS = {"worse": "▼ **worse**", "cannot tell": "cannot tell yet", "no worse": "no worse", "better": "▲ better"}
_HEADER = ["Species", "Finding", "Both report", "Lost", "Gained", "Change in F1"]
_MOST_ON_TOP = 20
_MOST_SLICES = 200


def sections_of(judgement: Judgement, field: FieldComparison, results: Results) -> list[Section]:
    return [
        *context.warnings(results, judgement),
        *_species(field),
        context.models(results, judgement),
        *_questions(field),
        *_slices(field),
        *context.set_changes(judgement),
        _method(field),
        about_the_run(results, judgement),
        *how_inputs_were_read(results, judgement),
    ]


def _species(field: FieldComparison) -> Iterator[Section]:
    judged = [figure for figure in by_change(field) if figure.is_judged]
    shown = max(_MOST_ON_TOP, sum(figure.evidence.finding == "worse" for figure in judged))
    rows = [_cells(escape(field.labels[figure.species or ""].display), figure) for figure in judged]
    legend = (
        "Lost detections are the baseline's alone, and gained ones the update's. In brackets is how many of the "
        "checked ones were real. The change in F1 is a range that narrows with each answer."
    )
    overall = _cells("*Precision of all detections*", field.survey.precision)
    yield section("field", "Each species' change", legend, table(_HEADER, [*rows[:shown], overall]))
    if rows[shown:]:
        yield section("more_species", f"The other judged species ({len(rows) - shown:,})", table(_HEADER, rows[shown:]))
    rare = [figure for figure in by_change(field) if not figure.is_judged]
    if rare:
        yield section(
            "rare",
            f"Species with under {field.policy.min_samples} detections ({len(rare):,})",
            "These count together in overall precision, and none of them can block by itself.",
            table(["Species", *_HEADER[2:5], "Note"], (_rare_cells(field, figure) for figure in rare)),
        )


def _cells(name: str, figure: Figure) -> list[str]:
    evidence = figure.evidence
    low, high = (round(each, 2) + 0 for each in evidence.interval)
    change = f"{low:+.2f}" if low == high else f"{low:+.2f} to {high:+.2f}"
    return [
        name,
        _MARKS[evidence.finding],
        *map(_count, evidence.groups),
        change if figure.lost + figure.gained else "",
    ]


def _count(group: Group) -> str:
    yes, unsure = group.drawn.yes + group.others.yes, group.drawn.unsure + group.others.unsure
    doubts = f", {unsure:,} unsure" if unsure else ""
    return f"{group.size:,}" + (f" ({yes:,} of {group.answers:,}{doubts})" if group.answers else "")


def _rare_cells(field: FieldComparison, figure: Figure) -> list[str]:
    note = "" if figure.both else "vanished" if not figure.gained else "" if figure.lost else "appeared"
    return [escape(field.labels[figure.species or ""].display), *map(_count, figure.evidence.groups), note]


def _questions(field: FieldComparison) -> Iterator[Section]:
    asked = field.questions()
    rows = (
        [
            escape(each.task.task_id),
            f"{each.span[0]:g} to {each.span[1]:g} s" if each.span else "",
            escape(field.short(each.species)),
        ]
        for each in asked
    )
    if asked:
        left = f"About {plural(field.survey.answers_left(), 'answer')} would settle every species. These come first."
        yield section("questions", f"The next questions ({len(asked)})", left, table(["File", "Time", "Species"], rows))


def _slices(field: FieldComparison) -> Iterator[Section]:
    by_slice = defaultdict(list)
    for row in field.slices():
        by_slice[row["dimension"], row["slice"]].append(row)
    rows = [[*map(escape, key), *_slice_cells(field, own)] for key, own in by_slice.items()]
    if rows:
        cut = f" These are the first {_MOST_SLICES} of {len(rows):,}." if rows[_MOST_SLICES:] else ""
        header = ["Column", "Value", *_HEADER[2:5], "Most lost", "Vanished", "Appeared"]
        yield section("slices", "By slice", table(header, rows[:_MOST_SLICES]), f"A slice never blocks.{cut}")


def _slice_cells(field: FieldComparison, rows: list[Row]) -> list[str]:
    losers = sorted((row for row in rows if row["lost"]), key=lambda row: -row["lost"])
    most_lost = [f"{field.short(row['species'])} ({row['lost']:,} of {row['both'] + row['lost']:,})" for row in losers]
    vanished, appeared = (
        [field.short(row["species"]) for row in rows if not row["both"] + row[other]] for other in ("gained", "lost")
    )
    totals = [f"{sum(row[group] for row in rows):,}" for group in GROUPS]
    return [*totals, *(escape(some(names, 3)) for names in (most_lost, vanished, appeared))]


def _method(field: FieldComparison) -> Section:
    unused = f"{plural(field.unused, 'answer')} of the table concern no detection of these two models."
    return section(
        "trust",
        "How far to trust this verdict",
        "The counts are exact. The questions are drawn at random from each group, so the only chance in a finding is "
        "that of the draw. It holds for this set, and says nothing of other places or seasons.",
        "Calls that both models missed are not searched for, so each fall is the largest that any number of them "
        "allows. An `unsure` counts against whichever finding is being tested. Wrong answers are not allowed for.",
        unused if field.unused else "",
    )
