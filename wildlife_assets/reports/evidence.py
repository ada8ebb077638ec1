"""This module draws the evidence on a verdict's page: each species' change, what broke, and precision-recall curves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Callable
from urllib.parse import unquote

from jinja2 import Environment, PackageLoader, StrictUndefined

from wildlife_assets.core.files import Row
from wildlife_assets.media import preview
from wildlife_assets.reports.previews import Clip, Previews
from wildlife_assets.stats import curves
from wildlife_assets.stats.comparison import PAST_THRESHOLD
from wildlife_assets.verdicts.evidence import in_turn

_TOP_HZ = preview.CLIP_RATE / 2
_MOST_SPECIES = 20
_MOST_FILES = 100
"""A recording's excerpt runs to a minute, so a page holds fewer of those than of segments."""


@cache
def templates() -> Environment:
    loader = PackageLoader("wildlife_assets.reports", ".")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def evidence_html(
    changes: Sequence[Row], broken: Sequence[Row], previews: Previews | None, link: Callable[[Path], str]
) -> dict[str, str]:
    """Draws rows of `species_changes` and `broken_segments` as the parts `chart`, `broke` and `curves`.

    `link` gives the address of a preview. Without `previews`, media are switched off.
    """
    changes = sorted(changes, key=_largest_loss_first)
    moved = [row for row in changes if row["f1_change"]]
    largest = {row["species"] for row in sorted(moved, key=lambda row: -abs(row["f1_change"]))[:_MOST_SPECIES]}
    charted = [row for row in moved if row["species"] in largest or row["status"] in PAST_THRESHOLD]
    with_curves = [
        {**row, "old": _points(row, "baseline_curve"), "new": _points(row, "curve")}
        for row in changes
        if row.get("curve")
    ]
    parts = templates().get_template("evidence.html.jinja").module
    return {
        "chart": parts.chart(charted, len(moved), len(changes)) if changes else "",  # type: ignore[attr-defined]
        "broke": parts.broke(_cards(broken, previews, link), bool(previews)) if broken else "",  # type: ignore[attr-defined]
        "curves": parts.curves(with_curves) if with_curves else "",  # type: ignore[attr-defined]
    }


def _largest_loss_first(row: Row) -> tuple[bool, int, float, str]:
    """Orders as the summary does. A verdict of an earlier release has no counts."""
    counts = [row[column] or 0 for column in ("hits", "baseline_hits", "baseline_false_alarms", "false_alarms")]
    return row["status"] != "regressed", counts[0] - counts[1] + counts[2] - counts[3], row["f1_change"], row["species"]


def _cards(broken: Sequence[Row], previews: Previews | None, link: Callable[[Path], str]) -> list[list[Row]]:
    """Returns the cards of each species, the worst first. If there are too many, each species gets its turn."""
    groups = defaultdict(list)
    for row in sorted(broken, key=lambda r: (r["position"], r["outcome"] != "miss", r["task_id"], r["start_s"] or 0)):
        groups[row["position"]].append(row)
    shown = in_turn(groups.values(), _MOST_FILES if broken[0]["start_s"] is None else None)

    def clip(row: Row, sha256: str) -> Clip:
        return Clip(sha256, row["modality"], None if row["start_s"] is None else (row["start_s"], row["end_s"]))

    if previews:
        sources = ((row, sha256, source) for row in shown for sha256, source, _ in row["media"])
        previews.make((clip(row, sha256), unquote(source, errors="surrogateescape")) for row, sha256, source in sources)
    cards = defaultdict(list)
    for row in shown:
        media = [
            {"links": list(map(link, previews.of(clip(row, sha256)))) if previews else [], "credit": credit}
            for sha256, _, credit in row["media"]
        ]
        cards[row["position"]].append({"baseline_score": None, **row, "media": media, "boxes": list(_boxes(row))})
    return list(cards.values())


def _points(row: Row, column: str) -> str:
    """Returns a curve as the points of an SVG line, with recall across and precision upward, from 0 to 100."""
    counts = dict.fromkeys(curves.from_line(row[column], row["sample_count"]).values())
    return " ".join(
        f"{100 * float(c.recall):.1f},{100 - 100 * float(c.precision):.1f}" for c in counts if c.true_positives
    )


def _boxes(row: Row) -> Iterator[Row]:
    """Places each annotation on the segment's spectrogram, in percent. Those of its own species come last, on top."""
    for name, is_own, begins, ends, low, high in sorted(row["boxes"], key=lambda box: box[1]):
        start, length = row["start_s"], min(row["end_s"] - row["start_s"], preview.CLIP_S)
        left, right = (100 * min(max((second - start) / length, 0), 1) for second in (begins, ends))
        top, bottom = (100 * max(1 - hertz / _TOP_HZ, 0) for hertz in (high or _TOP_HZ, low or 0))
        yield {"name": name, "own": is_own, "left": left, "width": right - left, "top": top, "height": bottom - top}
