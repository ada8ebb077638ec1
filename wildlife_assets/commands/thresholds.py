"""Fits a cut-off for each species, and writes the table that `min_confidence` takes."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from wildlife_assets.commands.cut_off_table import Written, write_cut_offs
from wildlife_assets.config.defaults import DEFAULT_MIN_CONFIDENCE
from wildlife_assets.config.gate import share
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.text import columns
from wildlife_assets.grading.detection.cut_offs import fit_cut_offs
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.stages.partition import Partition

_SHOWN = {
    "species": "Species",
    "min_confidence": "Cut-off",
    "segments": "Segments",
    "held_out_precision": "Precision",
    "held_out_recall": "Recall",
    "note": "",
}


def write_thresholds(workspace: Workspace, key: str, precision: str | None, out: Path | None) -> str:
    """Writes the table of cut-offs, and returns what to tell the user."""
    try:
        goal = None if precision is None else share(precision)
    except ValueError as error:
        raise WildlifeError(f"--precision: {error}.") from None
    path = out or workspace.root / "thresholds" / f"{key}.csv"
    with Partition(workspace, key).resolved() as grading:
        if not isinstance(grading, Detection):
            raise WildlifeError(f"Cut-offs are fitted on detections. Give the suite of {key} `task: detection`.")
        rows = fit_cut_offs(grading, goal)
    written = write_cut_offs(path, rows, grading.tasks)
    lines = [
        f"Precision and recall are of recordings left out of the fit. A species with no cut-off keeps "
        f"{DEFAULT_MIN_CONFIDENCE}.",
        *_about_the_earlier_table(written),
        f"Wrote {path}. Give that path as the model's `min_confidence`.",
    ]
    return columns([list(_SHOWN.values()), *map(_shown, rows)]) + "\n\n" + "\n".join(lines)


def _shown(row: Row) -> list[str]:
    named = {**row, "species": row["common_name"] or row["species"]}
    return ["" if named.get(name) is None else str(named[name]) for name in _SHOWN]


def _about_the_earlier_table(written: Written) -> Iterator[str]:
    if written.kept:
        kept = ", ".join(f"{row['species']} ({row['min_confidence'] or 'no cut-off'})" for row in written.kept)
        yield f"The rows that you edited stay as they are: {kept}. Delete a row to have it fitted again."
    if written.replaced:
        yield f"Replaced the earlier cut-offs of {', '.join(f'{n} ({was})' for n, was in written.replaced.items())}."
    if written.copy:
        yield f"An earlier release wrote the old table, so not every edit can be told. It is kept as {written.copy}."
