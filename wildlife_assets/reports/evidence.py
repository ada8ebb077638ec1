"""This module draws the evidence for a verdict on detection: precision-recall curves and the segments that broke."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Callable

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, write_atomic
from wildlife_assets.core.pool import cores, each
from wildlife_assets.core.records import Media
from wildlife_assets.media import preview
from wildlife_assets.media.store import MediaStore
from wildlife_assets.stats import curves

Previews = dict[tuple[str, float, float], list[Path]]
"""A spectrogram and an excerpt, by a recording's hash and a segment's start and end."""
_TOP_HZ = preview.CLIP_RATE / 2


@cache
def templates() -> Environment:
    loader = PackageLoader("wildlife_assets.reports", ".")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


def segment_previews(segments: Sequence[Row], cache: Path) -> Previews:
    """Makes the previews that the cache lacks. Those of a recording that cannot be read are left out."""
    store = MediaStore(cache / "media")
    wanted: dict[Media, dict[tuple[float, float], list[Path]]] = defaultdict(dict)
    for row in segments:
        name = f"{row['sha256'][:32]}-{row['start_s']:g}-{row['end_s']:g}"
        media = Media(row["task_id"], row["source"], row["sha256"], "")
        wanted[media][row["start_s"], row["end_s"]] = [cache / "previews" / f"{name}.{end}" for end in ("jpg", "mp3")]

    def make(media: Media) -> None:
        if lacking := [span for span, paths in wanted[media].items() if not all(map(Path.exists, paths))]:
            # The RuntimeError is from a libsndfile that cannot write MP3.
            with suppress(WildlifeError, RuntimeError), store.opened(media) as path:
                for span, samples in preview.excerpts(path, lacking):
                    for target, draw in zip(wanted[media][span], (preview.spectrogram, preview.mp3)):
                        write_atomic(target, draw(samples), durable=False)

    each("Drawing what broke", list(wanted), make, cores())
    made = ((media, span, paths) for media, spans in wanted.items() for span, paths in spans.items())
    return {(media.sha256, *span): paths for media, span, paths in made if all(map(Path.exists, paths))}


def evidence_html(
    changes: Sequence[Row],
    segments: Sequence[Row],
    names: Callable[[str], str],
    previews: Previews,
    link: Callable[[Path], str],
) -> Markup:
    """Draws rows of `species_changes` and `broken_segments`. `link` gives the address of a preview."""
    charts = [
        {**row, "name": names(row["species"]), "old": _points(row, "baseline_curve"), "new": _points(row, "curve")}
        for row in sorted(changes, key=lambda row: row["f1_change"])
        if row.get("curve")
    ]
    by_species = defaultdict(list)
    for row in sorted(segments, key=lambda row: (row["position"], row["task_id"], row["start_s"])):
        media = list(map(link, previews.get((row["sha256"], row["start_s"], row["end_s"]), [])))
        by_species[row["name"]].append({**row, "media": media, "boxes": list(_boxes(row))})
    return Markup(templates().get_template("evidence.html.jinja").render(charts=charts, by_species=by_species))


def _points(row: Row, column: str) -> str:
    """Returns a curve as the points of an SVG line, with recall across and precision upward, from 0 to 100."""
    counts = dict.fromkeys(curves.from_line(row[column], row["sample_count"]).values())
    return " ".join(
        f"{100 * float(c.recall):.1f},{100 - 100 * float(c.precision):.1f}" for c in counts if c.true_positives
    )


def _boxes(row: Row) -> Iterator[Row]:
    """Places each annotation on the segment's spectrogram, in percent. Those of its own species come last, on top."""
    start, length = row["start_s"], min(row["end_s"] - row["start_s"], preview.CLIP_S)
    for name, is_own, begins, ends, low, high in sorted(row["boxes"], key=lambda box: box[1]):
        left, right = (100 * min(max((second - start) / length, 0), 1) for second in (begins, ends))
        top, bottom = (100 * max(1 - hertz / _TOP_HZ, 0) for hertz in (high or _TOP_HZ, low or 0))
        yield {"name": name, "own": is_own, "left": left, "width": right - left, "top": top, "height": bottom - top}
