"""Draws the evidence on a verdict's page: each species' change, what broke, and precision-recall curves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from wildlife_assets.core.files import Row
from wildlife_assets.reports.cards import Labels, Players
from wildlife_assets.stats import curves
from wildlife_assets.stats.comparison import PAST_THRESHOLD
from wildlife_assets.verdicts.evidence import in_turn

_MOST_SPECIES = 20
_MOST_FILES = 100
"""A recording's excerpt runs to a minute, so a page holds fewer of those than of segments."""
_MARKED_CUT_OFFS = (0.1, 0.5, 0.01, 0.9)
_LABEL_SIZE = 15.0, 7.0


@cache
def templates() -> Environment:
    loader = PackageLoader("wildlife_assets.reports", ".")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def evidence_html(
    changes: Sequence[Row], broken: Sequence[Row], unannotated: Sequence[Row], players: Players
) -> dict[str, str]:
    """Draws the rows behind a verdict as the parts `chart`, `broke`, `outside` and `curves`."""
    changes = sorted(changes, key=_largest_loss_first)
    parts: Any = templates().get_template("evidence.html.jinja").module
    of_broken, of_unannotated = _by_outcome(broken), _grouped(unannotated, "position")
    players.prepare([*of_broken, *of_unannotated])
    with_curves = [_with_curves(row) for row in changes if row.get("curve")]
    return {
        "chart": _chart(changes, parts) if changes else "",
        "broke": parts.broke(_by_species(of_broken, players), players) if broken else "",
        "outside": parts.outside(list(map(players.cards, of_unannotated)), players) if unannotated else "",
        "curves": parts.curves(with_curves) if with_curves else "",
    }


def field_evidence_html(examples: Sequence[Row], players: Players) -> dict[str, str]:
    """Draws a field set's lost and gained detections as the part `broke`."""
    ordered = sorted(examples, key=lambda r: (r["position"], r["change"] != "lost", r["task_id"], r["start_s"] or 0))
    groups = _grouped(({**row, "boxes": []} for row in ordered), "position", "change")
    players.prepare(groups)
    parts: Any = templates().get_template("evidence.html.jinja").module
    return {"broke": parts.lost_and_gained(_by_species(groups, players), players)} if groups else {}


def _largest_loss_first(row: Row) -> tuple[bool, int, float, str]:
    """Orders as the summary does. A verdict of an earlier release has no counts."""
    counts = [row[column] or 0 for column in ("hits", "baseline_hits", "baseline_false_alarms", "false_alarms")]
    return row["status"] != "regressed", counts[0] - counts[1] + counts[2] - counts[3], row["f1_change"], row["species"]


def _chart(changes: Sequence[Row], parts: Any) -> Any:
    moved = [row for row in changes if row["f1_change"]]
    largest = {row["species"] for row in sorted(moved, key=lambda row: -abs(row["f1_change"]))[:_MOST_SPECIES]}
    charted = [row for row in moved if row["species"] in largest or row["status"] in PAST_THRESHOLD]
    return parts.chart(charted, len(moved), len(changes))


def _grouped(rows: Iterable[Row], *columns: str) -> list[list[Row]]:
    return [list(group) for _, group in groupby(rows, key=itemgetter(*columns))]


def _by_outcome(broken: Sequence[Row]) -> list[list[Row]]:
    """Returns each species' misses and then its false alarms. If there are too many, each group gets its turn."""
    ordered = sorted(broken, key=lambda r: (r["position"], r["outcome"] != "miss", r["task_id"], r["start_s"] or 0))
    groups = _grouped(ordered, "position", "outcome")
    # An earlier release did not store the count.
    counted = [[{**row, "of_outcome": row["of_outcome"] or len(group)} for row in group] for group in groups]
    are_files = bool(broken) and broken[0]["start_s"] is None
    return _grouped(in_turn(counted, _MOST_FILES if are_files else None), "position", "outcome")


def _by_species(groups: list[list[Row]], players: Players) -> list[list[list[Row]]]:
    return [list(map(players.cards, own)) for _, own in groupby(groups, key=lambda group: group[0]["position"])]


def _with_curves(row: Row) -> Row:
    old, new = (curves.from_line(row[column], row["sample_count"]) for column in ("baseline_curve", "curve"))
    return {**row, "old": _line(old), "new": _line(new), "marks": _marks(row, new)}


def _point(recall: float | Fraction, precision: float | Fraction) -> tuple[float, float]:
    """Places a point on a chart from 0 to 100, with recall across and precision upward."""
    return round(100 * float(recall), 1), round(100 - 100 * float(precision), 1)


def _line(curve: curves.Curve) -> str:
    points = (_point(each.recall, each.precision) for each in dict.fromkeys(curve.values()) if each.true_positives)
    return " ".join(f"{x},{y}" for x, y in points)


def _marks(row: Row, curve: curves.Curve) -> list[Row]:
    """Returns the cut-offs to mark: both deployed ones, the one that restores F1, and round ones that have room."""
    wanted = [
        ("old", row["baseline_cut_off"], _point(row["baseline_recall"], row["baseline_precision"])),
        ("new", row["cut_off"], _point(row["recall"], row["precision"])),
    ]
    others = {**dict.fromkeys(_MARKED_CUT_OFFS, "round"), row["restoring_cut_off"]: "restores"}
    for cut_off, kind in sorted(others.items(), key=lambda entry: entry[1] == "round"):
        if cut_off in curve and curve[cut_off].true_positives:
            wanted.append((kind, cut_off, _point(curve[cut_off].recall, curve[cut_off].precision)))
    return _labelled(wanted)


def _labelled(wanted: list[tuple[str, float, tuple[float, float]]]) -> list[Row]:
    labels, marks = Labels(*_LABEL_SIZE), []
    for kind, cut_off, (x, y) in wanted:
        place = min(max(x, 7), 93), y - 5.5 if kind == "restores" or y > 88 else y + 9
        if kind != "round" or labels.has_room(*place):
            label = labels.place(*place, step=(0, 1 if y < 50 else -1))
            marks.append({"kind": kind, "cut_off": cut_off, "x": x, "y": y, "label": label})
    return marks
