"""Reads a reviewer's decisions from reviews.csv, beside the predictions, and adds to them."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import write_atomic
from wildlife_assets.grading.one_answer.levels import NAMED_LEVELS, UNREAD_LEVELS, Review
from wildlife_assets.tables.reader import Table, read_table
from wildlife_assets.tables.spreadsheet import as_typed, comments_in, csv_text

DECISIONS = ("accept", *NAMED_LEVELS, *UNREAD_LEVELS, "abstain")


def read_reviews(path: Path, reviewable: Collection[str]) -> dict[str, Review]:
    """Reads the decisions by task. A row with no decision yet is passed over."""
    reviews: dict[str, Review] = {}
    problems = []
    for row in read_table(path, ["task_id", "decision"]).records if path.exists() else []:
        task_id, decision = as_typed(row["task_id"]), "_".join(row["decision"].casefold().split())
        if not decision:
            continue
        if decision not in DECISIONS:
            problems.append(f"{row.place}: `{row['decision']}` is no decision. Write one of {', '.join(DECISIONS)}.")
        elif task_id not in reviewable:
            problems.append(f"{row.place}: this run has no answer to {task_id}. Copy the id from review_queue.jsonl.")
        elif task_id in reviews:
            problems.append(f"{row.place}: {task_id} is decided twice. Delete one of the rows.")
        reviews[task_id] = Review(decision, as_typed(row["reviewer"]), as_typed(row["note"]))
    if problems:
        raise WildlifeError(listing(f"{path} cannot be applied:", problems))
    return reviews


def add_reviews(path: Path, given: Path, reviewable: Collection[str]) -> int:
    """Adds the decisions in `given` to a run's file, and returns how many. The caller holds the run's lock.

    A task that was decided before gets the new decision, and keeps every cell that `given` leaves empty.
    """
    if not (reviews := read_reviews(given, reviewable)):
        raise WildlifeError(f"{given} holds no decisions. Mark some answers on the Mistakes page, and save again.")
    earlier = read_table(path, ["task_id", "decision"]) if path.exists() else Table((), [])
    rows = [{name: as_typed(cell) for name, cell in row.cells.items()} for row in earlier.records]
    by_task = {row["task_id"]: row for row in rows}
    for task_id, review in reviews.items():
        if task_id not in by_task:
            rows.append(by_task.setdefault(task_id, {"task_id": task_id}))
        by_task[task_id].update({name: cell for name, cell in vars(review).items() if cell})
    columns = dict.fromkeys(
        ["task_id", "decision", "reviewer", "note", *(name for row in rows for name in row if name)]
    )
    write_atomic(path, csv_text(rows, list(columns)) + comments_in(path, earlier))
    return len(reviews)
