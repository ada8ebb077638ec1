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


def cut_off_advice(found: Diagnosis) -> str:
    if not (found.curve and found.after):
        return "The model has no class for it, or its species list leaves it out."
    if restoring := found.restoring_cut_off:
        f1 = float(found.curve[restoring].f1)
        said = f"A cut-off of {restoring:g} in place of {found.after.cut_off:g} gives F1 {f1:.3f} here."
    elif best := found.best_cut_off:
        said = f"No cut-off restores it: the best, {best:g}, gives F1 {float(found.curve[best].f1):.3f}."
    else:
        said = "No cut-off restores it."
    if found.cause == "unknown":
        said += (
            f" The results have no score under {found.lowest_score:g}. "
            "Export them with a lower cut-off to learn the cause."
        )
    return said


def cause_columns(found: Diagnosis | None) -> Row:
    """Returns the columns that a diagnosis adds to a row of `species_changes`."""
    if found is None:
        return {}
    columns: Row = {"cause": found.cause, "advice": cut_off_advice(found)}
    if found.before and found.after:
        columns.update(
            restoring_cut_off=found.restoring_cut_off,
            baseline_average_precision=found.before.average_precision,
            average_precision=found.after.average_precision,
            baseline_curve=found.before.line,
            curve=found.after.line,
        )
    return columns


def why_they_fell(results: Results, judgement: Judgement) -> Iterator[Section]:
    def row(name: str, found: Diagnosis) -> list[str]:
        ranks = " → ".join(f"{run.average_precision:.3f}" for run in (found.before, found.after) if run)
        return [escape(full_name(results, name)), found.cause, ranks, cut_off_advice(found)]

    if judgement.diagnoses:
        yield section(
            "causes",
            "Why they fell",
            "Average precision (AP) measures skill at any cut-off. A cut-off that is found on this set flatters the "
            "model; once it has run in a suite, `wildlife thresholds SUITE/MODEL` checks one on recordings left out.",
            table(["Species", "Cause", "AP", "Cut-off"], (row(*each) for each in judgement.diagnoses.items())),
        )
