"""This module reads a reviewer's decisions from reviews.csv, beside the predictions."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.grading.levels import NAMED_LEVELS, UNREAD_LEVELS, Review
from wildlife_assets.tables.reader import read_table

_DECISIONS = ("accept", *NAMED_LEVELS, *UNREAD_LEVELS, "abstain")


def read_reviews(path: Path, reviewable: Collection[str]) -> dict[str, Review]:
    """Reads the decisions by task. A row with no decision yet is passed over."""
    reviews: dict[str, Review] = {}
    problems = []
    for row in read_table(path, ["task_id", "decision"]).records if path.exists() else []:
        task_id, decision = row["task_id"], "_".join(row["decision"].casefold().split())
        if not decision:
            continue
        if decision not in _DECISIONS:
            problems.append(f"{row.place}: `{row['decision']}` is no decision. Write one of {', '.join(_DECISIONS)}.")
        elif task_id not in reviewable:
            problems.append(f"{row.place}: this run has no answer to {task_id}. Copy the id from review_queue.jsonl.")
        elif task_id in reviews:
            problems.append(f"{row.place}: {task_id} is decided twice. Delete one of the rows.")
        reviews[task_id] = Review(decision, row["reviewer"], row["note"])
    if problems:
        raise WildlifeError(listing(f"{path} cannot be applied:", problems))
    return reviews
