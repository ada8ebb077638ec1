"""This module words what a verdict rests on: the two models, the changes to the set, and its slices."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean

from wildlife_assets.core.errors import plural, some
from wildlife_assets.core.files import Row
from wildlife_assets.gate.judge import Results, Verdict
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.stats.comparison import PAST_THRESHOLD, Comparison
from wildlife_assets.tables.markdown import escape, prose, table

_MOST_ROWS = 200


def doubts(results: Results, verdict: Verdict) -> list[str]:
    """Lists each doubt about what a model was fed. Those about recordings are of today's set, not a saved one's."""
    sheets = filter(None, (results.sheet, verdict.against))
    of_models = [str(text) for sheet in sheets for text in sheet.facts.get("warnings", ())]
    return list(dict.fromkeys([*of_models, *results.sheet.facts.get("media_warnings", ())]))


def warnings(results: Results, verdict: Verdict) -> Iterator[str]:
    """Yields a quotation for each doubt."""
    return (f"> Warning: {prose(doubt)}" for doubt in doubts(results, verdict))


def models(results: Results, verdict: Verdict) -> Iterator[str]:
    """Yields a table with a column for each model: its overall figures, its file, what it was fed and its cut-off."""
    sheets = {role: sheet for role, sheet in (("Baseline", verdict.against), ("This run", results.sheet)) if sheet}
    described = [_described(sheet) for sheet in sheets.values()]
    facts = {name: [each[name] for each in described] for name in described[0]}
    rows = {"Model": facts.pop("Model"), **_overall(results, verdict.comparison), **facts}
    yield "## The models"
    yield table(["", *sheets], ([name, *cells] for name, cells in rows.items() if any(cells)))
    if verdict.judged and verdict.judged < len(results.tasks.tasks):
        yield f"Both models' figures are of the {plural(verdict.judged, results.grading.noun)} that both answered."


def _overall(results: Results, comparison: Comparison | None) -> dict[str, list[str]]:
    """Returns the overall figures of both runs on the tasks that were compared, or else those of this run alone."""
    summary, detects = results.scores.summary, results.grading.gates_precision
    if comparison:
        runs = [c.baseline for c in comparison.changes], [c.candidate for c in comparison.changes]
        f1 = [fmean(float(counts.f1) for counts in run) for run in runs]
        recall, overall = list(map(float, comparison.recall)), comparison.precision
        precision = [float(overall.baseline), float(overall.candidate)] if overall else []
    else:
        f1, recall = [summary["macro_f1"]], [summary["overall_recall" if detects else "accuracy"]]
        precision = [summary["overall_precision"]] if detects else []
    return {
        "Accuracy": [] if detects else [f"**{each:.1%}**" for each in recall],
        "Macro F1": [f"**{each:.3f}**" for each in f1 if each is not None],
        "Overall precision": [f"**{each:.3f}**" for each in precision],
        "Overall recall": [f"**{each:.3f}**" for each in recall if detects],
    }


def _described(sheet: AnswerSheet) -> dict[str, str]:
    known = {**sheet.settings, **sheet.facts}

    def given(key: str, unit: str = "") -> str:
        value = known.get(key)
        return "" if value is None else escape(f"{value:g}{unit}" if isinstance(value, (int, float)) else value)

    size = known.get("bytes")
    return {
        "Model": escape(sheet.model),
        "Kind": ", ".join(filter(None, map(given, ("kind", "input")))),
        "File": given("file"),
        "SHA-256": f"`{given('sha256')[:12]}`" if given("sha256") else "",
        "Size": "" if not isinstance(size, int) else f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB",
        "Rate": given("sample_rate", " Hz"),
        "Window": given("window_s", " s"),
        "Cut-off": given("min_confidence"),
    }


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
    more = [f"{c.more_needed:,} more of {escape(results.tasks.short(c.species))}" for c in doubtful if c.more_needed]
    others = [escape(results.tasks.short(change.species)) for change in doubtful if not change.more_needed]
    if more:
        yield (
            f"What would settle it, in independent {noun}s: about {some(more, 30)}. If a fall is real and this large, "
            "these would confirm it four times in five."
        )
    if others:
        yield (
            f"What would settle it for {some(others, 30)}: more {noun}s of what is taken for them, since they fell "
            "through false alarms and lost no hits."
        )
