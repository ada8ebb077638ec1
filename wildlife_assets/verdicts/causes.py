"""Words why a species fell in detection, and what another cut-off would do about it."""

from __future__ import annotations

from collections.abc import Iterator

from wildlife_assets.core.files import Row
from wildlife_assets.gate.causes import Diagnosis
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.tables.markdown import escape, table
from wildlife_assets.verdicts.names import full_name
from wildlife_assets.verdicts.sections import Section, section


def price(found: Diagnosis, cut_off: float, results: Results) -> str:
    """Says what a cut-off does to a species' false alarms. It continues a sentence."""
    before, after = found.false_alarms, (found.curve or {})[cut_off].false_positives
    if after <= before:
        return ", with no more false alarms"
    hours = results.scores.summary.get("hours")
    if not hours:
        return f", but false alarms go from {before:,} to {after:,}"
    digits = 0 if after / hours >= 10 else 1
    return f", but false alarms go from {before / hours:,.{digits}f} to {after / hours:,.{digits}f} an hour"


def cut_off_advice(found: Diagnosis, results: Results) -> str:
    if not (found.curve and found.after):
        return "The model has no class for it, or its species list leaves it out."
    if restoring := found.restoring_cut_off:
        f1, cost = float(found.curve[restoring].f1), price(found, restoring, results)
        said = f"A cut-off of {restoring:g} in place of {found.after.cut_off:g} gives F1 {f1:.3f} here{cost}."
    elif best := found.best_cut_off:
        f1, cost = float(found.curve[best].f1), price(found, best, results)
        said = (
            f"No cut-off matches the baseline's best F1 of {found.baseline_best_f1:.3f}. "
            f"Its own best, {best:g}, gives {f1:.3f}{cost}."
        )
    else:
        said = "No cut-off restores it."
    if found.cause == "unknown":
        said += (
            f" The results have no score under {found.lowest_score:g}. "
            "Export them with a lower cut-off to learn the cause."
        )
    return said


def cause_columns(found: Diagnosis | None, results: Results | None) -> Row:
    """Returns the columns that a diagnosis adds to a row of `species_changes`."""
    if not (found and results):
        return {}
    columns: Row = {"cause": found.cause, "advice": cut_off_advice(found, results)}
    if found.before and found.after:
        columns.update(
            restoring_cut_off=found.restoring_cut_off,
            baseline_average_precision=found.before.average_precision,
            average_precision=found.after.average_precision,
            baseline_cut_off=found.before.cut_off,
            cut_off=found.after.cut_off,
            baseline_curve=found.before.line,
            curve=found.after.line,
        )
    return columns


def why_they_fell(results: Results, judgement: Judgement) -> Iterator[Section]:
    def row(name: str, found: Diagnosis) -> list[str]:
        ranks = " → ".join(f"{run.average_precision:.3f}" for run in (found.before, found.after) if run)
        return [escape(full_name(results, name)), found.cause, ranks, cut_off_advice(found, results)]

    if judgement.diagnoses:
        yield section(
            "causes",
            "Why they fell",
            "Average precision (AP) measures skill at any cut-off. A cut-off that is found on this set flatters the "
            "model; `--fit-cut-offs` and `wildlife thresholds SUITE/MODEL` check one on recordings left out.",
            table(["Species", "Cause", "AP", "Cut-off"], (row(*each) for each in judgement.diagnoses.items())),
        )
