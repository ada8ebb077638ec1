"""Derives confusion_matrix.json, in Wildlife CSI's format, from a score folder alone."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_json, write_json
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.grading.one_answer.levels import EXACT, NAMED_LEVELS
from wildlife_assets.runs.journal import read_rows

_FROM_SUMMARY = (
    "model_id",
    "suite",
    "tasks_hash",
    "predictions_sha256",
    "score_complete",
    "provisional_due_to_extractor",
    "review_required",
)


def write_confusion(folder: Path) -> Path:
    scores_path, summary_path = folder / "scores.jsonl", folder / "summary.json"
    rows, summary = read_rows(scores_path), read_json(summary_path)
    try:
        by_clue = defaultdict(list)
        for row in rows:
            by_clue[row["clue_type"]].append(row)
        counted = _levels(rows), {clue: _levels(group) for clue, group in by_clue.items()}
        if counted != (summary["overall"], summary["per_type"]):
            raise WildlifeError(f"{scores_path} and {summary_path.name} count different grades. Score the run again.")
        labels = _labels(rows)
        ids = {_actual(row): row["truth_species_id"] or 0 for row in rows}
        actual = sorted(ids, key=lambda key: (ids[key], key))
        matrix = {
            **{key: summary[key] for key in _FROM_SUMMARY},
            "format_version": 1,
            "orientation": "rows=actual, columns=predicted",
            "normalization": "raw_counts",
            "scores_sha256": sha256_file(scores_path),
            "summary_sha256": sha256_file(summary_path),
            "labels": labels,
            "actual_labels": actual,
            "predicted_labels": actual + sorted(labels.keys() - ids.keys()),
            "overall": _block(rows),
            "per_clue_type": {clue: _block(group) for clue, group in by_clue.items()},
        }
    except (KeyError, TypeError) as error:
        raise WildlifeError(
            f"{folder} is not a score folder in the published format ({error!r}). Score the run again."
        ) from None
    write_json(folder / "confusion_matrix.json", matrix)
    return folder / "confusion_matrix.json"


def _levels(rows: list[Row]) -> dict[str, int]:
    return dict(Counter(row["level"] for row in rows))


def _actual(row: Row) -> str:
    return f"species:{row['truth_species_id'] or row['truth']}"


def _predicted(row: Row) -> str:
    taxon = row["resolution"]
    if row["level"] == EXACT:
        return _actual(row)
    if row["level"] in NAMED_LEVELS and taxon:
        column = f"species:{taxon['species_id']}" if taxon["species_id"] else f"taxon:{taxon['taxon_id']}"
        if column != _actual(row):  # it is equal only where a reviewer took the credit away
            return column
    return f"status:{row['level']}"


def _block(rows: list[Row]) -> Row:
    counts: dict[str, Row] = defaultdict(dict)
    for (actual, predicted), count in Counter((_actual(row), _predicted(row)) for row in rows).items():
        counts[actual][str(predicted)] = count
    totals = {actual: sum(cells.values()) for actual, cells in counts.items()}
    return {"total": len(rows), "exact": _levels(rows).get(EXACT, 0), "row_totals": totals, "counts": counts}


def _species(taxon_id: object, name: str | None) -> Row:
    return {"kind": "species", "taxon_id": taxon_id, "rank": "species", "name": name, "observed_names": []}


def _labels(rows: list[Row]) -> dict[str, Row]:
    labels = {_actual(row): _species(row["truth_species_id"], row["truth"]) for row in rows}
    for row in rows:
        key, taxon = _predicted(row), row["resolution"]
        if key.startswith("status:"):
            labels[key] = {"kind": "status", "name": row["level"]}
        elif key.startswith("taxon:"):
            labels[key] = {
                "kind": "higher_taxon",
                "taxon_id": taxon["taxon_id"],
                "rank": taxon["rank"],
                "name": taxon["taxon"],
            }
        elif taxon:
            label = labels.setdefault(key, _species(taxon["species_id"], None))
            label["observed_names"] = sorted({*label["observed_names"], taxon["taxon"]})
            if label["name"] is None and taxon["rank"] == "species":
                label["name"] = taxon["taxon"]
    return labels
