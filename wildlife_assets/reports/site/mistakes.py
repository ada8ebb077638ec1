"""This module draws the page of mistakes: examples, suspect labels, unsolved tasks and the review queue."""

from __future__ import annotations

from itertools import chain, zip_longest

from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256
from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.previews import Previews
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite, grouped

_EXAMPLES = 24
_MOST_ROWS = 200


def files(suite: Suite, previews: Previews | None) -> Files:
    suspects = sorted(suite.mart("suspect_labels"), key=lambda row: (-row["models_agreeing"], sha256(row["task_id"])))
    unsolved = sorted(suite.mart("unsolved_tasks"), key=lambda row: sha256(row["task_id"]))
    queue = suite.mart("review_queue")
    reasons = {
        "behind a regression": suite.query("regressed_tasks"),
        "suspect label": suspects,
        "awaits review": queue,
        "no model right": unsolved,
    }
    examples = _examples(suite, {reason: [row["task_id"] for row in rows] for reason, rows in reasons.items()})
    media = previews.of(examples) if previews else {}
    page = render(
        "mistakes",
        suite=suite,
        examples=examples,
        media=media,
        with_media=previews is not None,
        shared=sorted(suite.mart("shared_mistakes"), key=lambda row: (-row["models"], -row["mistakes"])),
        suspects=suspects,
        unsolved=sorted(unsolved, key=lambda row: (row["truth"], row["task_id"])),
        queue=queue,
        most_rows=_MOST_ROWS,
    )
    copies = {f"{suite.id}/_media/{path.name}": path.read_bytes() for paths in media.values() for path in paths}
    return {**copies, f"{suite.id}/mistakes.html": page}


def _examples(suite: Suite, reasons: dict[str, list[str]]) -> list[Row]:
    """Takes a task in turn for each reason and from each model's misses, so that no kind crowds out the others."""
    misses = [row["task_ids"] for row in suite.query("misses")]
    turns = chain.from_iterable(zip_longest(*reasons.values(), *misses))
    chosen = list(dict.fromkeys(filter(None, turns)))[:_EXAMPLES]
    if not chosen:
        return []
    tasks = {row["task_id"]: row for row in suite.query("examples", task_ids=chosen)}
    examples = [tasks[task_id] for task_id in chosen if task_id in tasks]
    for task in examples:
        task["reasons"] = [reason for reason, task_ids in reasons.items() if task["task_id"] in task_ids]
        for answer in task["answers"]:
            answer["shown"] = (answer["predicted"] and suite.name(answer["predicted"])) or ""
            answer["group"] = f"{answer['shown']}\n{answer['level']}"
        task["groups"] = sorted(grouped(task["answers"], "group").values(), key=len, reverse=True)
    return sorted(examples, key=lambda task: "behind a regression" not in task["reasons"])
