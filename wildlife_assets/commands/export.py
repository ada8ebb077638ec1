"""Exports a run: in Wildlife CSI's published layout, or as raw JSONL, scored CSV and metrics JSON."""

from __future__ import annotations

import json
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, json_text, jsonl_text, write_atomic
from wildlife_assets.csi.export import Files, Redactor, published_files, published_index
from wildlife_assets.media import s3
from wildlife_assets.runs.run import Run
from wildlife_assets.runs.tables import current_run, stored_rows
from wildlife_assets.tables.spreadsheet import csv_text


def export(partition: Path, destination: str, label: str) -> str:
    """Writes the partition's current run to <destination>/<model>/, and returns that place. Needs no dataset."""
    key = f"{partition.parent.name}/{partition.name}"
    run_id = current_run(partition)
    run = Run(partition / (run_id or "") / "predictions.jsonl")
    if not run_id or not stored_rows(run.folder, "run_summaries"):
        raise WildlifeError(f"{key} has no scored run to export. Finish one with `wildlife run {key}`.")
    with run.locked():
        summary = stored_rows(run.folder, "run_summaries")[0]
        redact = Redactor(run)
        predictions = jsonl_text(map(redact, run.journal.rows())).encode()
        files = {"run_manifest.json": json_text(redact(run.manifest())).encode()}
        if summary["grading"] == "published":
            files = published_files(run, predictions, files, redact)
        else:
            files["predictions.jsonl"] = predictions
        files.update(_tables(run, key, summary))
    target = _Destination(destination)
    earlier = target.read(f"{partition.name}/metrics.json")
    if earlier and f'"suite": {json.dumps(partition.parent.name)}'.encode() not in earlier:
        raise WildlifeError(
            f"{destination} holds {partition.name}'s run of another suite. Give each suite its own folder."
        )
    placed = {f"{partition.name}/{name}": content for name, content in files.items()}
    if "publication.json" in files:
        placed["index.json"] = published_index(target.read("index.json"), files, partition.name, label)
    for name, content in placed.items():
        target.write(name, content)
    return f"{destination.rstrip('/')}/{partition.name}"


def _scored_answers(run: Run) -> list[Row]:
    """Joins each task's grade with its reply. A run that detects has no such rows."""
    predictions, resolutions = (
        {r["task_id"]: r for r in stored_rows(run.folder, t)} for t in ("predictions", "resolutions")
    )
    return [
        {
            **{name: value for name, value in row.items() if name not in ("own_label", "own_score", "answer")},
            **{name: resolutions[row["task_id"]][name] for name in ("answer", "confidence", "confidence_stated")},
            **{name: predictions[row["task_id"]][name] for name in ("reply", "score", "latency_s", "cost_usd")},
        }
        for row in stored_rows(run.folder, "scores")
        if "level" in row
    ]


def _tables(run: Run, key: str, summary: Row) -> Files:
    scored = _scored_answers(run)
    first = ["task_id", "truth", "predicted", "correct", "level"]
    if not scored:  # the rows of detection are segments
        scored, first = stored_rows(run.folder, "detections"), ["task_id", "start_s", "end_s", "species"]
    suite, _, model = key.partition("/")
    metrics = {
        "suite": suite,
        "model": model,
        "run_id": run.id,
        **summary,
        "per_class": stored_rows(run.folder, "species_metrics"),
    }
    return {
        "scores.csv": csv_text(scored, [*first, *(name for name in scored[0] if name not in first)]).encode(
            "utf-8", "replace"
        ),
        "metrics.json": json_text(metrics).encode(),
    }


class _Destination:
    def __init__(self, place: str) -> None:
        self._place = place.rstrip("/")
        self._s3 = s3.client(signed=True) if s3.is_uri(place) else None

    def read(self, name: str) -> bytes | None:
        if self._s3:
            return s3.get_if_present(self._s3, f"{self._place}/{name}")
        path = Path(self._place, name)
        return path.read_bytes() if path.exists() else None

    def write(self, name: str, content: bytes) -> None:
        if self._s3:
            s3.put(self._s3, f"{self._place}/{name}", content)
        else:
            write_atomic(Path(self._place, name), content)
