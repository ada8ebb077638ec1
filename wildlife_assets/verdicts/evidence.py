"""The rows behind a verdict: each species' change, and the recordings or segments that broke."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Callable, TypeVar

from wildlife_assets.core.annotations import Annotation
from wildlife_assets.core.errors import some
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.grading.protocol import Flip
from wildlife_assets.runs.baseline import AnswerSheet
from wildlife_assets.runs.tables import stored_rows
from wildlife_assets.stats.comparison import Change
from wildlife_assets.taxonomy.keys import parse_label
from wildlife_assets.verdicts.causes import cause_columns
from wildlife_assets.verdicts.names import full_name, namer
from wildlife_assets.verdicts.pictures import Pictures

_T = TypeVar("_T")
_MOST_SEGMENTS = 400
_MOST_UNANNOTATED, _EXAMPLES_OF_EACH = 20, 3


def species_changes(verdict: Judgement, results: Results | None) -> list[Row]:
    """Returns the rows of `species_changes`."""
    comparison = verdict.comparison
    return [
        {
            "species": change.species,
            "name": results and results.tasks.short(change.species),
            "baseline_f1": float(change.baseline.f1),
            "f1": float(change.candidate.f1),
            "f1_change": float(change.delta),
            "status": change.status,
            "p_value": change.p_value if change.delta < 0 else None,
            "confirmed": change.confirmed if change.delta < 0 else None,
            "sample_count": change.candidate.sample_count,
            "can_fall": change.can_fall,
            "more_needed": change.more_needed,
            **change_columns(change),
            "precision": float(change.candidate.precision),
            "recall": float(change.candidate.recall),
            **cause_columns(verdict.diagnoses.get(change.species), results),
        }
        for change in (comparison.changes if comparison else [])
    ]


def change_columns(change: Change) -> Row:
    """Returns a species' finding and both runs' counts, as the table and the Python API both name them."""
    return {
        "finding": change.finding,
        "change_low": change.interval.low,
        "change_high": change.interval.high,
        "baseline_hits": change.baseline.true_positives,
        "hits": change.candidate.true_positives,
        "baseline_false_alarms": change.baseline.false_positives,
        "false_alarms": change.candidate.false_positives,
        "baseline_precision": float(change.baseline.precision),
        "baseline_recall": float(change.baseline.recall),
    }


def broken_segments(verdict: Judgement, results: Results | None) -> list[Row]:
    """Returns the rows of `broken_segments`: what lies behind each fall past the threshold, then whatever else broke.

    A recording or photo that is judged whole has no seconds. Of very many segments, each species gets its turn.
    """
    if not (results and verdict.comparison):
        return []
    groups = _broken(verdict)
    if not groups:
        return []
    statuses = {change.species: change.status for change in verdict.comparison.changes}
    display, scores = namer(results, verdict.against), _scores(results, verdict)
    pictures = Pictures(results, verdict.against)
    totals = Counter(name for group in groups.values() for name, _ in group)
    positions = {name: position for position, name in enumerate(totals)}
    return [
        {
            **_case(flip, results.tasks, name, pictures),
            **scores(flip, name),
            **dict(zip(("truth", "baseline_answer", "answer"), answers_in_words(flip, results, display))),
            **_instead(flip, results),
            "name": display(name),
            "status": statuses.get(name),
            "baseline_run_id": verdict.against and verdict.against.run_id,
            "position": positions[name],
            "of_species": totals[name],
            "of_outcome": len(groups[name, _outcome(flip, name)]),
        }
        for name, flip in in_turn(groups.values(), _MOST_SEGMENTS if results.grading.case == "segment" else None)
    ]


def _broken(verdict: Judgement) -> dict[tuple[str, str], list[tuple[str, Flip]]]:
    """Groups what broke by species and outcome. The species that fell come first."""
    by_species = verdict.behind()
    listed = {flip for flips in by_species.values() for flip in flips}
    for flip in verdict.flips:
        if flip.broke and flip not in listed:
            by_species.setdefault(flip.truth or flip.after or "", []).append(flip)
    groups = defaultdict(list)
    for name, flips in by_species.items():
        for flip in flips:
            groups[name, _outcome(flip, name)].append((name, flip))
    return groups


def _outcome(flip: Flip, species: str) -> str:
    return "miss" if flip.truth == species else "false_alarm"


def answers_in_words(flip: Flip, results: Results, display: Callable[[str | None], str]) -> list[str]:
    """Spells out the truth and both answers. In detection each says whether one species is there, among any others."""
    names = flip.truth, flip.before, flip.after
    absent = _without(next(filter(None, names)), results.tasks) if results.detects else display(None)
    return [display(name) if name else absent for name in names]


def _instead(flip: Flip, results: Results) -> Row:
    """Returns this run's own answer to a photo in which it now misses a species: another class, or blank."""
    if results.tasks.modality != "image" or not results.detects or flip.after:
        return {}
    labels = (results.tasks.labels.get(name) or parse_label(name) for name in results.sheet.answers[flip.task_id])
    answer = some([label.common or label.name for label in labels], 3) or "blank"
    return {"answer": answer, "score": None} if flip.truth else {}


def _without(species: str, tasks: TaskSet) -> str:
    label = tasks.labels.get(species) or parse_label(species)
    return f"no {label.common or label.name}"


def unannotated_segments(results: Results | None, baseline: AnswerSheet | None) -> list[Row]:
    """Returns the rows of `unannotated_segments`: the surest detections of each class that the set never annotates."""
    if not (results and results.detects and results.grading.outside(results.scores.rows)):
        return []
    by_species = defaultdict(list)
    for row in stored_rows(results.grading.run.folder, "detections"):
        if row["outcome"] == "false_alarm" and not row["in_set"] and row["task_id"] in results.tasks.by_id:
            by_species[row["species"]].append(row)
    commonest = sorted(by_species, key=lambda name: (-len(by_species[name]), name))[:_MOST_UNANNOTATED]
    pictures = Pictures(results, baseline)
    return [row for entry in enumerate(commonest) for row in _surest(results, pictures, *entry, by_species[entry[1]])]


def _surest(results: Results, pictures: Pictures, position: int, species: str, detections: list[Row]) -> Iterator[Row]:
    for row in heapq.nlargest(_EXAMPLES_OF_EACH, detections, key=itemgetter("score")):
        span = (row["start_s"], row["end_s"]) if results.grading.case == "segment" else None
        yield {
            **_case(Flip(row["task_id"], None, None, species, span), results.tasks, species, pictures),
            "name": full_name(results, species),
            "score": row["score"],
            "position": position,
            "of_species": len(detections),
        }


def in_turn(groups: Iterable[Sequence[_T]], most: int | None) -> list[_T]:
    """Takes one from each group in turn until there are `most`, but leaves no group out. The groups stay in order."""
    ranked = sorted(
        ((turn, number, each) for number, group in enumerate(groups) for turn, each in enumerate(group)),
        key=lambda entry: entry[:2],
    )
    kept = [entry for count, entry in enumerate(ranked) if most is None or count < most or not entry[0]]
    return [each for _, _, each in sorted(kept, key=lambda entry: entry[1])]


def _scores(results: Results, verdict: Judgement) -> Callable[[Flip, str], Row]:
    """Returns what finds both models' scores. In detection a baseline keeps none, but only its answers."""
    if results.detects:
        rows = stored_rows(results.grading.run.folder, "detections")
        found = {(row["task_id"], row["start_s"], row["species"]): row["score"] for row in rows}
        return lambda flip, name: {"score": found.get((flip.task_id, flip.span[0] if flip.span else 0, name))}

    def by_content(sheet: AnswerSheet | None) -> dict[str, float]:
        # A file may have been renamed since the baseline was saved.
        scores = sheet.evidence.items() if sheet else ()
        return {sheet.tasks[id]["sha256"]: float(score) for id, score in scores if sheet and id in sheet.tasks}

    runs = {"baseline_score": by_content(verdict.against), "score": by_content(results.sheet)}
    return lambda flip, _: {key: run.get(results.tasks.by_id[flip.task_id].content) for key, run in runs.items()}


def _case(flip: Flip, tasks: TaskSet, species: str, pictures: Pictures) -> Row:
    task, (start, end) = tasks.by_id[flip.task_id], flip.span or (None, None)
    boxes = [
        [tasks.short(each.label), each.label == species, each.start_s, each.end_s, each.low_hz, each.high_hz]
        for each in _annotations_within(task, flip.span)
        if each.label
    ]
    return {
        "task_id": flip.task_id,
        "species": species,
        "outcome": _outcome(flip, species),
        "start_s": start,
        "end_s": end,
        "modality": tasks.modality,
        "media": pictures.of(task),
        "boxes": boxes,
    }


def _annotations_within(task: Task, span: tuple[float, float] | None) -> list[Annotation]:
    if not (span and task.segments):
        return []
    return [each for each in task.segments.annotations if (each.start_s or 0) < span[1] and (each.end_s or 0) > span[0]]
