"""The rows that each stage leaves under data/runs, from which the warehouse is loaded.

<suite>/_tables/<table>.jsonl                  task_manifest, cached_media
<suite>/<model>/current.json                   which run is the current one
<suite>/<model>/_tables/<table>.jsonl          the latest attempt's verdict, and the log of all verdicts
<suite>/<model>/<run>/_tables/<table>.jsonl    everything else, and the last verdict on that run

A `<stage>.stamp` beside the tables says what they were made from.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, jsonl_text, read_bytes, read_json, write_atomic, write_json
from wildlife_assets.runs.journal import Journal, read_rows

STAGES = {
    "predictions": ("predictions",),
    "resolutions": ("resolutions",),
    "scores": ("scores", "detections", "species_metrics", "run_summaries"),
    "confusion_matrices": ("confusion_matrices",),
}
"""The tables of each stage of a run, in the order in which they derive from one another."""
RUN_TABLES = tuple(table for tables in STAGES.values() for table in tables)
VERDICT_TABLES = (
    *("regression_verdicts", "species_changes", "broken_segments", "unannotated_segments", "slice_changes"),
    *("field_changes", "verifications", "field_examples"),
)


def table_path(folder: Path, table: str) -> Path:
    return folder / "_tables" / f"{table}.jsonl"


def write_table(folder: Path, table: str, rows: Iterable[Row]) -> bool:
    return write_atomic(table_path(folder, table), jsonl_text(rows))


def append_row(folder: Path, table: str, row: Row) -> None:
    Journal(table_path(folder, table)).append(row)


def stored_rows(folder: Path, table: str) -> list[Row]:
    path = table_path(folder, table)
    if not path.exists():
        return []
    return (table in RUN_TABLES and _rows_at_once(path)) or read_rows(path)


def _rows_at_once(path: Path) -> list[Row] | None:
    """Parses a stage's table as one list, in half the time. It returns None for one that is not as it was written."""
    lines = read_bytes(path).splitlines()
    try:
        rows: list[Row] = json.loads(b"[" + b",".join(lines) + b"]")
    except (ValueError, RecursionError):
        return None
    return rows if len(rows) == len(lines) and set(map(type, rows)) == {dict} else None


def read_stamp(folder: Path, stage: str) -> str | None:
    with suppress(FileNotFoundError):
        return table_path(folder, stage).with_suffix(".stamp").read_text("ascii", "replace")
    return None


def write_stamp(folder: Path, stage: str, stamp: str) -> None:
    """Notes what a stage's rows were made from. A stamp that is lost only costs making them again."""
    write_atomic(table_path(folder, stage).with_suffix(".stamp"), stamp, durable=False)


def current_run(partition: Path) -> str | None:
    """Returns the current run's id. It is None if there is none, or if the pointer is damaged."""
    try:
        return str(read_json(partition / "current.json")["run_id"])
    except (WildlifeError, KeyError):
        return None


def set_current_run(partition: Path, run_id: str) -> None:
    write_json(partition / "current.json", {"run_id": run_id})


@dataclass(frozen=True)
class TableFile:
    path: Path
    table: str
    suite: str
    model: str | None = None
    run_id: str | None = None


def table_files(runs: Path) -> Iterator[TableFile]:
    """Yields every stored file, with the warehouse table that it belongs in."""
    for path in sorted(runs.glob("*/_tables/*.jsonl")):
        yield TableFile(path, path.stem, path.parts[-3])
    for partition in sorted(runs.glob("*/[!_.]*")):
        suite, model, current = partition.parent.name, partition.name, current_run(partition)
        for path in sorted(partition.glob("_tables/*.jsonl")):
            yield TableFile(path, path.stem, suite, model)
        for path in sorted(partition.glob("*/_tables/*.jsonl")):
            run_id = path.parts[-3]
            if run_id != current:
                yield TableFile(path, f"{path.stem}_history", suite, model, run_id)
            elif path.stem in RUN_TABLES:
                yield TableFile(path, path.stem, suite, model, run_id)
