"""Fits a cut-off for each species, writes them for deployment, and says what they cost in false alarms."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path

from wildlife_assets.commands.birdnet_go import write_station_config
from wildlife_assets.commands.cut_off_table import Written, write_cut_offs
from wildlife_assets.commands.status import is_out_of_date
from wildlife_assets.config.defaults import DEFAULT_MIN_CONFIDENCE
from wildlife_assets.config.gate import share
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.files import Row
from wildlife_assets.core.text import columns
from wildlife_assets.grading.detection.cut_offs import fit_cut_offs, fittable
from wildlife_assets.grading.detection.deployment import Deployment
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.grading.protocol import Grading
from wildlife_assets.runs.tables import stored_rows
from wildlife_assets.stages.inputs import SuiteInputs
from wildlife_assets.stages.partition import Partition
from wildlife_assets.stats.comparison import exact

_ENDINGS = {"csv": "csv", "birdnet-go": "yaml"}
_SHOWN = {
    "species": "Species",
    "min_confidence": "Cut-off",
    "segments": "Segments",
    "held_out_precision": "Precision",
    "held_out_recall": "Recall",
}
_MOST_NAMED = 8


def write_thresholds(
    workspace: Workspace, key: str, precision: str | None, out: Path | None, format: str = "csv"
) -> str:
    """Fits the cut-offs of a suite's model, writes them, and returns what to tell the user."""
    if format not in _ENDINGS:
        raise WildlifeError(f"--format is {format}. Give {' or '.join(_ENDINGS)}.")
    partition = Partition(workspace, key)
    path = out or workspace.root / "thresholds" / f"{key}.{_ENDINGS[format]}"
    with partition.resolved() as grading:
        return fit_and_write(grading, path, _goals(precision, partition, fittable(grading)), format)


def _goals(precision: str | None, partition: Partition, grading: Grading) -> dict[str, Fraction]:
    if precision is None:
        return {}
    if precision.strip().lower() == "baseline":
        return _precisions_of_baseline(partition)
    try:
        return dict.fromkeys(grading.tasks.labels, exact(share(precision)))
    except ValueError as error:
        raise WildlifeError(f"--precision: {error}. It also takes `baseline`.") from None


def _precisions_of_baseline(partition: Partition) -> dict[str, Fraction]:
    """Returns the baseline's precision by species. A species that it never finds gets that of all species together."""
    changes = stored_rows(partition.folder, "species_changes")
    inputs = SuiteInputs(partition.workspace, partition.suite_id)
    if not changes or is_out_of_date(partition.verdict(), inputs, partition.model_id):
        raise WildlifeError(
            f"`--precision baseline` needs an up-to-date comparison of {partition.key} with a baseline. "
            f"Give its suite a `gate`, and use {partition.command}."
        )
    hits, wrong = (sum(row[column] for row in changes) for column in ("baseline_hits", "baseline_false_alarms"))
    if not hits:
        raise WildlifeError(f"The baseline of {partition.key} finds nothing, so it has no precision. Give a number.")
    return {
        row["species"]: Fraction(row["baseline_hits"], row["baseline_hits"] + row["baseline_false_alarms"])
        if row["baseline_hits"]
        else Fraction(hits, hits + wrong)
        for row in changes
    }


def fit_and_write(run: Grading, path: Path, goals: Mapping[str, Fraction], format: str = "csv") -> str:
    """Fits a run's cut-offs, writes them, and returns what to tell the user."""
    grading = fittable(run)
    rows, before = fit_cut_offs(grading, goals), grading.false_alarms_at(grading.cut_offs)
    fitted = {row["species"]: row["min_confidence"] for row in rows if row.get("min_confidence")}
    if format == "birdnet-go":
        cut_offs = {**grading.cut_offs, **fitted}
        closing = write_station_config(path, grading, cut_offs, fitted.keys())
    else:
        cut_offs, closing = _write_table(path, grading, rows, fitted, before)
    after = grading.false_alarms_at(cut_offs)
    heading = "False alarms an hour" if grading.hours else "False alarms"
    table = [[*_SHOWN.values(), heading, ""], *(_shown(row, grading, before, after) for row in rows)]
    lines = ["Precision and recall are of recordings left out of the fit.", *_price(grading, before, after), *closing]
    return columns(table) + "\n\n" + "\n".join(lines)


def _write_table(
    path: Path, grading: Detection, rows: list[Row], fitted: Mapping[str, float], before: Counter[str]
) -> tuple[dict[str, float], list[str]]:
    """Writes the table, and returns each class's cut-off once it is deployed, with what to say of it."""
    after = grading.false_alarms_at({**dict.fromkeys(grading.cut_offs, DEFAULT_MIN_CONFIDENCE), **fitted})
    for row in rows if grading.hours else ():
        row["false_alarms_per_hour_before"] = round(_rate(before[row["species"]], grading), 1)
        row["false_alarms_per_hour"] = round(_rate(after[row["species"]], grading), 1)
    written = write_cut_offs(path, rows, grading.tasks)
    # Read back, since the rows that a person edited count too.
    deployed = dict(zip(grading.matrix.names, Deployment(path).cut_offs(grading.matrix.keys, None)))
    return deployed, [
        f"With this table, a class that has no cut-off in it is reported at {DEFAULT_MIN_CONFIDENCE}.",
        *_about_the_earlier_table(written),
        f"Wrote {path}. Give that path as the model's `min_confidence`.",
    ]


def _rate(count: int, grading: Detection) -> float:
    return count / grading.hours if grading.hours else count


def _change(before: int, after: int, grading: Detection) -> str:
    rates = (_rate(count, grading) for count in (before, after))
    return " to ".join(f"{rate:,.0f}" if rate >= 10 else f"{rate:.2g}" for rate in rates)


def _shown(row: Row, grading: Detection, before: Counter[str], after: Counter[str]) -> list[str]:
    name = row["species"]
    named = {**row, "species": row["common_name"] or name}
    cells = ["" if named.get(column) is None else str(named[column]) for column in _SHOWN]
    return [*cells, _change(before[name], after[name], grading), row.get("note") or ""]


def _price(grading: Detection, before: Counter[str], after: Counter[str]) -> Iterator[str]:
    """Says how false alarms change, with a warning where they double."""
    old, new, unit = sum(before.values()), sum(after.values()), " an hour" if grading.hours else ""
    change = f"from {_change(old, new, grading)}{unit}"
    if new and new >= 2 * old:
        yield f"Warning: these cut-offs take false alarms {change}. `wildlife thresholds --precision` gives fewer."
    else:
        yield f"False alarms of all classes go {change}."
    doubled = [
        f"{grading.tasks.short(name)} ({_change(before[name], count, grading)})"
        for name, count in after.most_common()
        if count and count >= 2 * before[name]
    ]
    if doubled:
        yield f"Warning: false alarms{unit} at least double for {some(doubled, _MOST_NAMED)}."


def _about_the_earlier_table(written: Written) -> Iterator[str]:
    if written.kept:
        kept = ", ".join(f"{row['species']} ({row.get('min_confidence') or 'no cut-off'})" for row in written.kept)
        yield f"The rows that you edited stay as they are: {kept}. Delete a row to have it fitted again."
    if written.replaced:
        yield f"Replaced the earlier cut-offs of {', '.join(f'{n} ({was})' for n, was in written.replaced.items())}."
    if written.copy:
        yield f"An earlier release wrote the old table, so not every edit can be told. It is kept as {written.copy}."
