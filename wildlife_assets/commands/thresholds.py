"""Fits a cut-off for each species, and writes the table that `min_confidence` takes."""

from __future__ import annotations

from pathlib import Path

from wildlife_assets.config.defaults import DEFAULT_MIN_CONFIDENCE
from wildlife_assets.config.gate import share
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_text, write_atomic
from wildlife_assets.core.text import columns
from wildlife_assets.grading.detection.cut_offs import COLUMNS, fit_cut_offs
from wildlife_assets.grading.detection.deployment import FITTED_ON
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.stages.partition import Partition
from wildlife_assets.tables.spreadsheet import csv_text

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
    if path.exists() and FITTED_ON not in read_text(path).partition("\n")[0]:
        raise WildlifeError(f"{path} was not written by this command, and is not replaced. Give another --out.")
    with Partition(workspace, key).resolved() as grading:
        if not isinstance(grading, Detection):
            raise WildlifeError(f"Cut-offs are fitted on detections. Give the suite of {key} `task: detection`.")
        rows = fit_cut_offs(grading, goal)
    write_atomic(path, csv_text(rows, COLUMNS))
    named = [{**row, "species": row["common_name"] or row["species"]} for row in rows]
    cells = [
        list(_SHOWN.values()),
        *(["" if row.get(name) is None else str(row[name]) for name in _SHOWN] for row in named),
    ]
    return columns(cells) + (
        f"\n\nPrecision and recall are of recordings left out of the fit. A species with no cut-off keeps "
        f"{DEFAULT_MIN_CONFIDENCE}.\nWrote {path}. Give that path as the model's `min_confidence`."
    )
