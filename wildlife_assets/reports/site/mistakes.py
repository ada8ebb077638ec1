"""Draws the page of mistakes: those behind a regression, suspect labels, the review queue and examples."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import Media
from wildlife_assets.grading.one_answer.reviews import DECISIONS
from wildlife_assets.media import s3
from wildlife_assets.reports.previews import Clip, Previews
from wildlife_assets.reports.site.folder import Files
from wildlife_assets.reports.site.render import render
from wildlife_assets.reports.site.suite import Suite, grouped
from wildlife_assets.stages.catalog import load_tasks
from wildlife_assets.taxonomy.keys import name_key
from wildlife_assets.taxonomy.kinds import is_person
from wildlife_assets.taxonomy.names import likely_matches
from wildlife_assets.verdicts.evidence import in_turn

_EXAMPLES = 24
_MOST_REGRESSED = 48
_MOST_ROWS = 200


def files(suite: Suite, previews: Previews | None) -> Files:
    regressed = _behind_regressions(suite)
    suspects, checked = _suspects(suite)
    unsolved = sorted(suite.mart("unsolved_tasks"), key=lambda row: sha256(row["task_id"]))
    queues = grouped(suite.mart("review_queue"), "model")
    queued = [row["task_id"] for rows in queues.values() for row in rows[:_MOST_ROWS]]
    elsewhere = {*regressed, *(row["task_id"] for row in suspects[:_MOST_ROWS])}
    examples = _examples(suite, [row["task_id"] for row in unsolved], elsewhere)
    shown = sorted({*elsewhere, *queued, *examples})
    tasks = {row["task_id"]: row for row in suite.query("examples", task_ids=shown)} if shown else {}
    people = _with_people(tasks.values())
    media = _previews_of(tasks.values(), people, suite, previews) if previews else {}
    page = render(
        "mistakes",
        suite=suite,
        tasks=tasks,
        media=media,
        people=people,
        with_media=previews is not None,
        behind=grouped(suite.broken, "task_id"),
        regressed=regressed,
        suspects=suspects,
        checked=checked,
        queues=queues,
        runs={row["model"]: f"{suite.id}/{row['model']}/{row['run_id']}" for row in suite.ranked},
        decisions=DECISIONS,
        examples=examples,
        shared=sorted(suite.mart("shared_mistakes"), key=lambda row: (-row["models"], -row["mistakes"])),
        unsolved=sorted(unsolved, key=lambda row: (row["truth"], row["task_id"])),
        most_rows=_MOST_ROWS,
    )
    copies = {f"{suite.id}/_media/{path.name}": path.read_bytes() for path in chain.from_iterable(media.values())}
    return {**copies, f"{suite.id}/mistakes.html": page}


def _with_people(tasks: Iterable[Row]) -> set[str]:
    return {sha for task in filter(_shows_person, tasks) for sha in task["media_sha256"]}


def _shows_person(task: Row) -> bool:
    """A run that an earlier release scored has only its labels and answers to tell by."""
    names = [*task["truth"].split(", "), *(answer["predicted"] for answer in task["answers"])]
    return task["modality"] == "image" and (task["shows_person"] or any(map(is_person, names)))


def _behind_regressions(suite: Suite) -> list[str]:
    """Lists the tasks to show, taken from each blocking species in turn."""
    by_species = [
        list(dict.fromkeys(row["task_id"] for row in rows)) for rows in grouped(suite.broken, "species").values()
    ]
    return list(dict.fromkeys(in_turn(by_species, _MOST_REGRESSED)))


def _suspects(suite: Suite) -> tuple[list[Row], int]:
    """Returns the suspect labels that no one has checked, each file once, and how many others have been checked."""
    checked = {(row["sha256"], name_key(row["label"])) for row in suite.checked}
    by_file: dict[tuple[str, ...], Row] = {}
    for row in suite.query("suspects"):
        by_file.setdefault(tuple(row["media"]), row)
    classes = {row["species"] for row in suite.classes}
    raised = [
        {
            **row,
            "hint": "" if row["predicted"] in classes else _hint(*map(suite.label, (row["truth"], row["predicted"]))),
        }
        for row in by_file.values()
        if ("+".join(row["media_sha256"]), name_key(row["truth"])) not in checked
    ]
    return raised, len(by_file) - len(raised)


def _hint(label: Label, answer: Label) -> str:
    """Says why an answer that is no class of the set may be the label under another name, if it may."""
    if likely_matches(label, [answer]):
        return "The two names are alike"
    is_same_genus = " " in label.name and label.name.split()[0] == answer.name.split()[0]
    return "They share a genus, as after a split" if is_same_genus else ""


def _examples(suite: Suite, unsolved: list[str], elsewhere: set[str]) -> list[str]:
    """Takes a task in turn from the unsolved ones and from each model's misses, so that none crowds out the others."""
    turns = chain.from_iterable(zip_longest(unsolved, *(row["task_ids"] for row in suite.query("misses"))))
    return [task_id for task_id in dict.fromkeys(filter(None, turns)) if task_id not in elsewhere][:_EXAMPLES]


def _previews_of(tasks: Iterable[Row], hidden: set[str], suite: Suite, previews: Previews) -> dict[str, list[Path]]:
    """Returns the previews of the tasks' files by SHA-256, which is all that the tasks' rows say of them."""
    clips = {
        sha: Clip(sha, task["modality"]) for task in tasks for sha in set(task["media_sha256"]) - {None, "", *hidden}
    }
    lacking = {sha: clip for sha, clip in clips.items() if not previews.of(clip)}
    if lacking:
        _make_previews(lacking, suite, previews)
    return {sha: paths for sha, clip in clips.items() if (paths := previews.of(clip))}


def _make_previews(clips: dict[str, Clip], suite: Suite, previews: Previews) -> None:
    verified = suite.warehouse.query("media", hashes=list(clips))
    previews.make((clips[row["sha256"]], row["source"]) for row in verified)
    # Recorded runs verify no media, and the warehouse respells a name that is not UTF-8. The dataset has the paths.
    remote = {row["sha256"] for row in verified if s3.is_uri(row["source"])}
    if unknown := {sha for sha, clip in clips.items() if not (sha in remote or previews.of(clip))}:
        previews.make((clips[media.sha256], media.source) for media in _local_media(suite) if media.sha256 in unknown)


def _local_media(suite: Suite) -> Sequence[Media]:
    with suppress(WildlifeError):
        config = suite.workspace.suite(suite.id)
        if config.dataset.path and not s3.is_uri(config.dataset.path):
            return load_tasks(config, suite.workspace).media
    return []
