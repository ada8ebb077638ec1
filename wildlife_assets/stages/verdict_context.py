"""This module words what a verdict rests on: the two models, the changes to the set, and its slices."""

from __future__ import annotations

from collections.abc import Iterator

from wildlife_assets.core.errors import some
from wildlife_assets.core.files import Row
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.stages.compare import Results, Verdict
from wildlife_assets.stats.gate import PAST_THRESHOLD, Comparison
from wildlife_assets.tables.markdown import escape, prose, table

_MOST_ROWS = 200


def warnings(results: Results, verdict: Verdict) -> Iterator[str]:
    """Yields a quotation for each doubt about what a model was fed."""
    sheets = filter(None, (results.sheet, verdict.against))
    for warning in dict.fromkeys(text for sheet in sheets for text in sheet.facts.get("warnings", ())):
        yield f"> Warning: {prose(str(warning))}"


def models(results: Results, verdict: Verdict) -> Iterator[str]:
    """Yields a table of each model's file, what it was fed, and its cut-off."""
    sheets = [(role, sheet) for role, sheet in (("This run", results.sheet), ("Baseline", verdict.against)) if sheet]

    def row(role: str, sheet: AnswerSheet) -> list[str]:
        known = {**sheet.settings, **sheet.facts}

        def given(key: str, unit: str = "") -> str:
            value = known.get(key)
            return "" if value is None else escape(f"{value:g}{unit}" if isinstance(value, (int, float)) else value)

        kind, size = ", ".join(filter(None, map(given, ("kind", "input")))), known.get("bytes")
        return [
            f"{role}: {escape(sheet.model)}" + (f" ({kind})" if kind else ""),
            given("file") or "not recorded",
            f"`{given('sha256')[:12]}`" if given("sha256") else "",
            "" if not isinstance(size, int) else f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB",
            given("sample_rate", " Hz"),
            given("window_s", " s"),
            given("min_confidence") or "none",
        ]

    if any("file" in sheet.facts for _, sheet in sheets):
        yield "## The models"
        yield table(["Model", "File", "SHA-256", "Size", "Rate", "Window", "Cut-off"], (row(*each) for each in sheets))


def set_changes(verdict: Verdict) -> Iterator[str]:
    """Yields every change to the set, and first those that can hide a regression."""
    if changes := verdict.set_changes:
        yield f"## Changes to the set since the baseline ({len(changes):,})"
        if any(change.was_right for change in changes):
            yield "The baseline got those in bold right. Check them: removing or relabelling one can hide a regression."
        rows = (
            [f"**{escape(each.task_id)}**" if each.was_right else escape(each.task_id), each.kind, escape(each.detail)]
            for each in changes
        )
        yield table(["File", "Change", "Detail"], rows)


def slices(results: Results, verdict: Verdict) -> Iterator[str]:
    def row(each: Row) -> list[str]:
        before = "" if each["baseline_score"] is None else f"{each['baseline_score']:.3f} → "
        mark = "▼ **fell while the whole did not**" if each["fell_alone"] else "▼ fell" if each["fell"] else ""
        return [
            escape(each["dimension"]),
            escape(each["slice"]),
            str(each["tasks"]),
            f"{before}{each['score']:.3f}",
            mark,
        ]

    if rows := sorted(verdict.slices, key=lambda each: not each["fell"]):
        yield "## By slice"
        header = [
            "Column",
            "Value",
            f"{results.grading.noun.title()}s",
            rows[0]["metric"].replace("acc", "Acc"),
            "Status",
        ]
        yield table(header, map(row, rows[:_MOST_ROWS]))
        yield "A slice never blocks." + f" These are the first {_MOST_ROWS} of {len(rows):,}." * (
            len(rows) > _MOST_ROWS
        )


def what_would_settle(results: Results, comparison: Comparison) -> Iterator[str]:
    """Says of each fall that could be noise how many more files would confirm it."""
    noun, doubtful = results.grading.noun, [each for each in comparison.having(*PAST_THRESHOLD) if not each.confirmed]
    more = [f"about {c.more_needed:,} of {escape(results.tasks.short(c.species))}" for c in doubtful if c.more_needed]
    others = [escape(results.tasks.short(change.species)) for change in doubtful if not change.more_needed]
    if more:
        yield (
            f"What would settle it: if a fall is real and this large, so many more independent {noun}s would "
            f"confirm it four times in five: {some(more, 30)}."
        )
    if others:
        yield (
            f"What would settle it for {some(others, 30)}: more {noun}s of what is taken for them, since they fell "
            "through false alarms and lost no hits."
        )
