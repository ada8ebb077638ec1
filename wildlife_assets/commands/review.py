"""Applies the reviews of answers that the report's page saves."""

from __future__ import annotations

from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.predictions import ANSWERED
from wildlife_assets.grading.one_answer.reviews import add_reviews
from wildlife_assets.runs.run import Run
from wildlife_assets.runs.tables import current_run, stored_rows
from wildlife_assets.stages.verdicts import VerdictStore
from wildlife_assets.tables.reader import read_table


def review(store: VerdictStore, given: Path) -> str:
    """Adds reviews to those of a model's current run, and says what comes next."""
    if not (run_id := current_run(store.folder)):
        raise WildlifeError(f"{store.key} has no run to review. Make one with {store.command}.")
    meant = {row["run"] for row in read_table(given, ["task_id", "decision"]).records}
    if others := sorted(meant - {"", f"{store.key}/{run_id}"}):
        raise WildlifeError(
            f"{given} reviews the replies of {others[0]}, but the current run is {store.key}/{run_id}. "
            "Name that model, or review this run on the Mistakes page."
        )
    run = Run(store.folder / run_id / "predictions.jsonl")
    with run.locked():
        answered = {row["task_id"] for row in stored_rows(run.folder, "predictions") if row["status"] == ANSWERED}
        count = add_reviews(run.reviews_path, given, answered)
    return f"Added {plural(count, 'review')} to {run.reviews_path}. Score it again: {store.command}."
