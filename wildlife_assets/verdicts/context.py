"""Words what a verdict rests on: the two models, the changes to the set, and its slices."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from wildlife_assets.core.device import Device
from wildlife_assets.core.errors import plural
from wildlife_assets.core.files import Row
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.gate.set_changes import SetChange
from wildlife_assets.grading.detection.field import UNLABELLED
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.stats.comparison import Comparison
from wildlife_assets.tables.markdown import escape, prose, table
from wildlife_assets.verdicts.sections import Section, section

_MOST_ROWS = 200
_DETAILS = {
    ("added", ""): "labelled {after}",
    ("added", "copy"): "a copy of {before}",
    ("removed", ""): "labelled {before}",
    ("removed", "replaced"): "labelled {before}; its path now holds another file",
    ("relabelled", ""): "from {before} to {after}",
    ("relabelled", "marks"): "its annotations cover other segments",
    ("renamed", ""): "from {before}",
    ("changed", "other_prompt"): "not judged, since it is asked in other words",
    ("changed", "other_segments"): "not judged, since its segments are not those that the baseline was saved with",
    ("changed", "misread"): "not judged, since the baseline's release misread it",
    ("changed", "class_removed"): (
        "not judged, since the baseline chose among the set's species, and {before} is no longer one"
    ),
    ("changed", "classes_parted"): (
        "not judged, since the baseline's classes for {before} were saved as one, and are no longer one species"
    ),
}


def doubts(results: Results, judgement: Judgement) -> list[str]:
    """Lists each doubt about what a model was fed. Those about recordings are of today's set, not a saved one's."""
    sheets = filter(None, (results.sheet, judgement.against))
    of_models = [str(text) for sheet in sheets for text in sheet.facts.get("warnings", ())]
    return list(dict.fromkeys([*of_models, *results.sheet.facts.get("media_warnings", ())]))


def warnings(results: Results, judgement: Judgement) -> Iterator[Section]:
    """Yields the run's notes and each doubt as quotations, in a section with no title."""
    notes = results.scores.summary["notes"]
    quoted = [*([notes] if notes else []), *(f"Warning: {doubt}" for doubt in doubts(results, judgement))]
    if quoted:
        yield section("warnings", "", *(f"> {prose(text)}" for text in quoted))


def models(results: Results, judgement: Judgement) -> Section:
    """Returns a table with a column for each model: its overall figures, its file, what it was fed and its cut-off."""
    sheets = {role: sheet for role, sheet in (("Baseline", judgement.against), ("This run", results.sheet)) if sheet}
    described = [_described(sheet) for sheet in sheets.values()]
    facts = {name: [each[name] for each in described] for name in described[0]}
    rows = {"Model": facts.pop("Model"), **_overall(results, judgement.comparison), **facts}
    rows.update(_timed(judgement.device))
    blocks = [table(["", *sheets], ([name, *cells] for name, cells in rows.items() if any(cells)))]
    judged = judgement.judged or 0
    if 0 < judged < len(results.tasks.tasks):
        blocks.append(f"Both models' figures are of the {plural(judged, results.grading.noun)} that both answered.")
    return section("models", "The models", *blocks)


def _timed(device: Device | None) -> dict[str, list[str]]:
    if not (device and device.model.window_ms):
        return {}
    both = device.baseline, device.model
    old, new = (f"{each.window_ms:.3g} ms" for each in both)
    memory = [f"{each.peak_mb:,.0f} MB" if each.peak_mb else "" for each in both]
    return {"Time for a window": [old, f"{new} ({device.slowdown:g} times)"], "Peak memory": memory}


def _overall(results: Results, comparison: Comparison | None) -> dict[str, list[str]]:
    """Returns the overall figures of both runs on the tasks that were compared, or else those of this run alone."""
    summary = results.scores.summary
    if comparison:
        f1, precision, recall = _of_both_runs(comparison)
    else:
        f1, precision = [summary["macro_f1"]], [summary.get("overall_precision")]
        recall = [summary["overall_recall" if results.detects else "accuracy"]]
    if results.detects:
        return {"Macro F1": _bold(f1), "Overall precision": _bold(precision), "Overall recall": _bold(recall)}
    return {"Accuracy": _bold(recall, ".1%"), "Macro F1": _bold(f1)}


def _of_both_runs(comparison: Comparison) -> tuple[list[float], list[Any], list[float]]:
    runs = [c.baseline for c in comparison.changes], [c.candidate for c in comparison.changes]
    overall = comparison.precision
    return (
        [fmean(float(counts.f1) for counts in run) for run in runs],
        [float(overall.baseline), float(overall.candidate)] if overall else [],
        list(map(float, comparison.recall)),
    )


def _bold(figures: list[Any], form: str = ".3f") -> list[str]:
    return [f"**{each:{form}}**" for each in figures if each is not None]


def _described(sheet: AnswerSheet) -> dict[str, str]:
    known = {**sheet.settings, **sheet.facts, "min_confidence": sheet.setting("min_confidence")}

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


def detail_of(change: SetChange) -> str:
    if change.kind == "regrouped":
        return f"from {change.before or 'no group'} to {change.after or 'no group'}"
    if not change.cause and UNLABELLED in (change.before, change.after):
        return ""
    template = _DETAILS[change.kind, change.cause]
    return template.format(before=change.before, after=change.after)


def set_changes(judgement: Judgement) -> Iterator[Section]:
    """Yields every change to the set, and first those that can hide a regression."""

    def cells(change: SetChange) -> list[str]:
        name = escape(change.task_id)
        return [f"**{name}**" if change.was_right else name, change.kind, escape(detail_of(change))]

    if changes := judgement.set_changes:
        is_risky = any(change.was_right for change in changes)
        risk = "The baseline got those in bold right. Check them: removing or relabelling one can hide a regression."
        yield section(
            "set_changes",
            f"Changes to the set since the baseline ({len(changes):,})",
            risk if is_risky else "",
            table(["File", "Change", "Detail"], map(cells, changes)),
            is_urgent=is_risky,
        )


def slices(results: Results, judgement: Judgement) -> Iterator[Section]:
    def cells(row: Row) -> list[str]:
        before = "" if row["baseline_score"] is None else f"{row['baseline_score']:.3f} → "
        mark = "▼ **fell while the whole did not**" if row["fell_alone"] else "▼ fell" if row["fell"] else ""
        return [escape(row["dimension"]), escape(row["slice"]), str(row["tasks"]), f"{before}{row['score']:.3f}", mark]

    if rows := sorted(judgement.slices, key=lambda row: not row["fell"]):
        header = ["Column", "Value", f"{results.grading.noun.title()}s", rows[0]["metric"].capitalize(), "Status"]
        cut = f" These are the first {_MOST_ROWS} of {len(rows):,}." if len(rows) > _MOST_ROWS else ""
        yield section("slices", "By slice", table(header, map(cells, rows[:_MOST_ROWS])), f"A slice never blocks.{cut}")
