"""Grades `task: detection`: which species a model reports, segment by segment, at its cut-off."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from itertools import compress
from pathlib import Path
from typing import Callable

from wildlife_assets.config.model import ModelConfig
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.annotations import Segments
from wildlife_assets.core.errors import some
from wildlife_assets.core.files import Row
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.grading.animals import SHOWS_PERSON, Animals, Case, count_animals, shows_person
from wildlife_assets.grading.detection import grid
from wildlife_assets.grading.detection.deployment import Deployment
from wildlife_assets.grading.detection.saved import SavedDetections
from wildlife_assets.grading.detection.segment_scores import SegmentScores
from wildlife_assets.grading.protocol import Answered, Detects, Flip, Grading, Scores
from wildlife_assets.grading.run_facts import mean_of, run_facts, species_row
from wildlife_assets.runs.baseline import Answers
from wildlife_assets.runs.run import Replies, Run
from wildlife_assets.stats import curves
from wildlife_assets.stats.metrics import Counts, Tally, pooled, totals
from wildlife_assets.stats.ranking import average_precision
from wildlife_assets.suites.dataset import Dataset
from wildlife_assets.taxonomy.keys import keys_of, parse_label
from wildlife_assets.taxonomy.kinds import kind_of
from wildlife_assets.taxonomy.spellings import is_negated

_Found = Mapping[str, Mapping[int, float]]
"""A task's scores that reach the cut-off, by class and segment."""
_PERSON_SCORE = 0.2
"""From this score on a photo may show a person, and stays out of reports whatever the cut-off is."""


class Detection(Detects):
    """A detection is a hit where its species is annotated, and a false alarm where that is known to be absent.

    A roll-up, such as a family, is no hit for a species. It is a false alarm only where nothing of that family is.
    """

    reads_saved = SavedDetections

    def __init__(self, tasks: TaskSet, run: Run, deployment: Deployment) -> None:
        super().__init__(tasks, run)
        self._deployment = deployment
        if tasks.modality == "audio":
            self.case = "segment"

    @classmethod
    def configured(
        cls, tasks: TaskSet, run: Run, suite: SuiteConfig, model: ModelConfig, workspace: Workspace
    ) -> Grading:
        cut_offs, listed = (getattr(model, key, None) for key in ("min_confidence", "species_list"))
        cut_offs = workspace.path(cut_offs) if isinstance(cut_offs, str) else cut_offs
        return cls(tasks, run, Deployment(cut_offs, workspace.path(listed) if listed else None))

    @classmethod
    def tasks_of(cls, dataset: Dataset, config: SuiteConfig) -> TaskSet:
        return grid.segmented_tasks(dataset, config)

    def deployment(self) -> Row:
        return self._deployment.described()

    def deployment_files(self) -> Row:
        return {"setting_files": self._deployment.file_names(), "setting_lines": self._deployment.file_lines()}

    def settings(self, stage: str) -> object:
        return [self.deployment(), self._deployment.file_names(), self.was_fitted_here()] if stage == "scores" else None

    def files(self, stage: str) -> list[Path]:
        return [self.matrix.path] if stage == "resolutions" else []

    def was_fitted_here(self) -> bool:
        return self._deployment.was_fitted_on(self.tasks)

    def _display(self, name: str) -> str:
        return (self.tasks.labels.get(name) or parse_label(name)).display

    @cached_property
    def matrix(self) -> SegmentScores:
        return SegmentScores(self.tasks, self.run)

    def resolve(self, replies: Replies, online: bool) -> list[Row]:
        """Stores each segment's scores. There is no reply to read, so `resolutions` has no rows."""
        self.matrix.build(replies)
        return []

    def score(self, replies: Replies, resolutions: list[Row]) -> Scores:
        reported = self.reported()
        # A photo with any report is not called blank, so its answer also keeps the classes that are not judged.
        kept = self._allowed if self.tasks.modality == "image" else reported
        found, people = self.matrix.detections({name: self.cut_offs[name] for name in kept}), self._people(replies)
        rows: list[Row] = []
        detections: list[Row] = []
        for task in self.tasks.tasks:
            own = self._with_coarse_hits(task, found.get(task.task_id, {}))
            judged = list(self._detection_rows(task, own))
            rows.append({**_task_row(task, own, judged), **people.get(task.task_id, {})})
            detections += judged
        by_class = _counts_by_class(detections)
        counts = totals({"all": by_class})
        species = [self._species_row(name, each, name in reported) for name, each in counts.items()]
        right = sum(row["right"] for row in rows)
        segments = sum(grid.of(task).count for task in self.tasks.tasks)
        summary = {
            **run_facts(self.run, self.tasks, replies, counts, right, segments),
            **self._figures(pooled(by_class.values())),
            "mean_average_precision": mean_of(species, "average_precision"),
            "class_balance": {name: each.sample_count for name, each in counts.items()},
        }
        return Scores(rows, species, summary, detections)

    def _people(self, replies: Replies) -> dict[str, Row]:
        """Returns the mark for `scores` of each photo or sequence that may show a person."""
        if self.tasks.modality != "image":
            return {}
        classes = (name for name in self.matrix.names if self.lineages.kind(name) == "person")
        seen = self.matrix.detections({name: min(self.cut_offs[name], _PERSON_SCORE) for name in classes})
        by_id = self.tasks.by_id.items()
        return {id: {SHOWS_PERSON: True} for id, task in by_id if id in seen or shows_person(task, replies.by_task[id])}

    def _with_coarse_hits(self, task: Task, found: _Found) -> _Found:
        """Reports a label above the species, such as `Bird`, where it is true and the model names anything within."""
        present, lineages = grid.of(task).present, self.lineages
        for label in lineages.coarse_labels.intersection(present):
            within = [each for name, scores in found.items() if lineages.meets(name, label) for each in scores.items()]
            met = {index: score for index, score in sorted(within) if index in present[label]}
            if met:
                found = {**found, label: {**found.get(label, {}), **met}}
        return found

    @cached_property
    def hours(self) -> float | None:
        """The length of all segments together. Photos have none."""
        seconds = sum(grid.of(task).span(grid.of(task).count - 1)[1] for task in self.tasks.tasks)
        return seconds / 3600 if self.tasks.modality == "audio" else None

    def _species_row(self, name: str, counts: Counts, is_reported: bool) -> Row:
        return {
            **species_row(self.tasks, name, counts),
            **self._ranked(name, is_reported),
            "false_alarms_per_hour": self.hours and counts.false_positives / self.hours,
            "min_confidence": self.cut_offs.get(name),
        }

    def _figures(self, everything: Counts) -> Row:
        """Returns the columns of the summary that are detection's own."""
        notes = self.caveats()
        if self.was_fitted_here():
            notes.insert(0, "These cut-offs were fitted on recordings of this set, which flatters the model.")
        return {
            "chance": None,
            "answered": len(self.tasks.tasks),
            "recordings": len(self.tasks.tasks),
            "hours": self.hours,
            "min_confidence": str({**self.deployment(), **self._deployment.file_names()}["min_confidence"]),
            "overall_precision": float(everything.precision),
            "overall_recall": float(everything.recall),
            "false_alarms_per_hour": self.hours and everything.false_positives / self.hours,
            "notes": " ".join(notes) or None,
        }

    @cached_property
    def cut_offs(self) -> dict[str, float]:
        """Each class's cut-off, as the model is deployed."""
        known = [key for label in self.tasks.labels.values() for key in keys_of(label)]
        is_open = self.matrix.classes.get("has_other_classes")
        return dict(zip(self.matrix.names, self._deployment.cut_offs(self.matrix.keys, None if is_open else known)))

    def false_alarms_at(self, cut_offs: Mapping[str, float]) -> Counter[str]:
        """Counts each class's false alarms if the model were deployed with these cut-offs."""
        counts: Counter[str] = Counter()
        for task_id, found in self.matrix.detections({name: cut_offs[name] for name in self.reported()}).items():
            segments = grid.of(self.tasks.by_id[task_id])
            counts.update({name: len(self._false_alarms(segments, name, frozenset(at))) for name, at in found.items()})
        return counts

    def caveats(self) -> list[str]:
        return [*self._of_missing_scores(), *self._of_unused_cut_offs()]

    def _of_unused_cut_offs(self) -> list[str]:
        """Warns if a cut-off may be misspelled. A model with a list of classes refuses such a table instead."""
        deployment, matrix = self._deployment, self.matrix
        unused = deployment.unused_rows(matrix.keys) if matrix.classes.get("has_other_classes") else []
        without = [name for name in self.tasks.labels if unused and not deployment.has_row_for(matrix.keys_of(name))]
        if not without:
            return []
        return [
            f"The table of cut-offs has no row for {some(list(map(self._display, without)), 5)}, so "
            f"{self.cut_offs[without[0]]:g} is used. Its rows for {some(unused, 5)} fit no species of the set or of "
            "the results. If one is misspelled, correct it."
        ]

    def _of_missing_scores(self) -> list[str]:
        """Warns if the model's result files seem to lack scores that the cut-offs would count."""
        if not (kept := self.matrix.classes.get("lowest_score")):
            return []
        needed = min(self.cut_offs.values())
        warning = (
            f"The results of {self.run.settings()['model_id']} have no score under {kept:g}, so they seem to have been "
            f"cut off above the cut-off of {needed:g}, and detections may be missing. Export them with a lower one."
        )
        return [warning] if kept > needed else []

    def reported(self) -> set[str]:
        return set(filter(self._is_judged, self._allowed))

    @cached_property
    def _allowed(self) -> set[str]:
        """The classes that report anything, and that the model's species list and location let through."""
        matrix = self.matrix
        listed = compress(matrix.names, self._deployment.reports(matrix.keys))
        names = {name for name in listed if name in self.tasks.labels or _reports_something(name)}
        return names.difference(matrix.classes.get("shut_out", ()))

    @cached_property
    def _is_judged(self) -> Callable[[str], bool]:
        """Tells whether the suite judges a class. It never judges one that claims nothing, such as `no cv result`."""
        ignored, annotated = _keys(self.tasks.ignored), _keys(self.tasks.annotated)

        def is_judged(name: str) -> bool:
            keys = self.matrix.keys_of(name)
            is_wanted = self.lineages.kind(name) != "unsure" and not (annotated and annotated.isdisjoint(keys))
            return ignored.isdisjoint(keys) and (name in self.tasks.labels or is_wanted)

        return cache(is_judged)

    def _ranked(self, name: str, is_reported: bool) -> Row:
        if not is_reported:
            return {"average_precision": None, "curve": None}
        labels, lineages = self.tasks.labels, self.lineages
        related = labels if lineages.is_roll_up(name) else lineages.coarse_labels.intersection(labels)
        excusing = [other for other in related if other != name and lineages.excuses(name, other)]
        present, absent = self.matrix.sorted_scores(name, self.matrix.without(excusing, name) if excusing else True)
        curve = curves.as_line(curves.curve_of(present, absent))
        return {"average_precision": average_precision(present, absent), "curve": curve}

    def _detection_rows(self, task: Task, found: _Found) -> Iterator[Row]:
        segments = grid.of(task)
        span = cache(segments.span)
        for name in sorted({*found, *segments.present}):
            scores, in_set = found.get(name, {}), name in self.tasks.labels
            present = segments.present.get(name, frozenset())
            others = frozenset(scores.keys() - present)
            wrong = others and self._false_alarms(segments, name, others)
            for index in sorted(present | others):
                start, end = span(index)
                outcome = (
                    ("hit" if index in scores else "miss")
                    if index in present
                    else "false_alarm"
                    if index in wrong
                    else "not_judged"
                )
                score = scores[index] if index in scores else self.matrix.score(task, name, index)
                yield {
                    "task_id": task.task_id,
                    "start_s": start,
                    "end_s": end,
                    "species": name,
                    "score": round(score, 6),
                    "outcome": outcome,
                    "in_set": in_set,
                }

    def _false_alarms(self, segments: Segments, name: str, reported: frozenset[int]) -> frozenset[int]:
        if segments.is_partial:
            reported = segments.judged(self.matrix.keys_of(name), reported)
        wrong, lineages = reported.difference(segments.unsure, segments.present.get(name, ())), self.lineages
        if not (wrong and self._is_judged(name)):
            return frozenset()
        if not (lineages.coarse_labels or lineages.is_roll_up(name)):
            return wrong
        return wrong.difference(*(at for truth, at in segments.present.items() if lineages.excuses(name, truth)))

    def animals(self, *runs: Answers) -> list[Animals]:
        names = set[str]().union(*(heard for run in runs for heard in run.values()))
        if self.tasks.modality != "image" and not any(map(self.lineages.is_roll_up, names)):
            return []
        cases = _photo if self.tasks.modality == "image" else _segments
        by_run = ([case for id, heard in run.items() for case in cases(self.tasks.by_id[id], heard)] for run in runs)
        return [count_animals(each, self.lineages) for each in by_run]

    def answered(self, scores: Scores) -> Answered:
        classes = zip(self.matrix.classes["own_labels"], self.matrix.classes["classes"])
        return Answered(
            answers={row["task_id"]: row["heard"] for row in scores.rows},
            own_names={own: name for own, name in classes if name in self.tasks.labels},
            evidence={
                row["species"]: f"{row['average_precision']:.4f} {row['min_confidence']:g} {row['curve']}"
                for row in scores.species
                if row["curve"]
            },
        )

    def tally(self, answers: Answers) -> Tally:
        units: dict[str, dict[str, Counts]] = defaultdict(dict)
        counts_of = cache(Counts)  # most recordings share a few small counts
        for task, heard in ((self.tasks.by_id[id], heard) for id, heard in answers.items()):
            unit, segments = units[task.unit], grid.of(task)
            for name in {*heard, *segments.present}:
                reported, present = grid.from_ranges(heard.get(name, "")), segments.present.get(name, ())
                hits = len(reported.intersection(present))
                wrong = len(self._false_alarms(segments, name, reported)) if hits < len(reported) else 0
                counts = counts_of(hits, wrong, len(present) - hits)
                unit[name] = pooled([unit[name], counts]) if name in unit else counts
        return units

    def flips(self, before: Answers, after: Answers) -> list[Flip]:
        flips = []
        for id in sorted(after):
            segments, changed = grid.of(self.tasks.by_id[id]), []
            for name in {name for name, _ in before[id].items() ^ after[id].items()}:
                old, new = (grid.from_ranges(run[id].get(name, "")) for run in (before, after))
                present = segments.present.get(name, frozenset())
                judged = (old ^ new) & present | self._false_alarms(segments, name, old ^ new)
                changed += [
                    (index, name, [name if index in each else None for each in (present, old, new)]) for index in judged
                ]
            flips += [
                Flip(id, truth, was, now, segments.span(index) if self.case == "segment" else None)
                for index, _, (truth, was, now) in sorted(changed)
            ]
        return flips

    def exactly_right(self, answers: Answers) -> tuple[int, int]:
        grids = {id: grid.of(self.tasks.by_id[id]) for id in answers}
        truth = {id: {name: grid.as_ranges(at) for name, at in each.present.items()} for id, each in grids.items()}
        wrong = {flip.place for flip in self.flips(truth, answers) if (flip.truth or flip.after) in self.tasks.labels}
        total = sum(each.count for each in grids.values())
        return total - len(wrong), total

    def outside(self, scores: list[Row]) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for row in (row for row in scores if row["task_id"] in self.tasks.by_id):
            segments = grid.of(self.tasks.by_id[row["task_id"]])
            for name in row["heard"].keys() - self.tasks.labels.keys():
                if wrong := self._false_alarms(segments, name, grid.from_ranges(row["heard"][name])):
                    found[self._display(name)] += [row["task_id"]] * len(wrong)
        return dict(sorted(found.items(), key=lambda entry: (-len(entry[1]), entry[0])))


def _task_row(task: Task, found: _Found, judged: list[Row]) -> Row:
    """Returns a recording's row of `scores`. A segment is right if none of the set's species is wrong in it."""
    wrong = {row["start_s"] for row in judged if row["in_set"] and row["outcome"] in ("miss", "false_alarm")}
    return {
        "task_id": task.task_id,
        "truth": task.truth,
        "correct": not wrong,
        "heard": {name: grid.as_ranges(frozenset(scores)) for name, scores in sorted(found.items())},
        "right": grid.of(task).count - len(wrong),
    }


def _photo(task: Task, heard: Mapping[str, str]) -> Iterator[Case]:
    segments = grid.of(task)
    is_blank = not (task.labelled or segments.is_partial)
    yield Case(task, frozenset(segments.present), frozenset(heard), is_blank, is_called_blank=not heard)


def _segments(task: Task, heard: Mapping[str, str]) -> Iterator[Case]:
    """Yields each segment that holds a species."""
    present, reported = grid.of(task).present, {name: grid.from_ranges(ranges) for name, ranges in heard.items()}
    for index in set().union(*present.values()):
        there, said = (frozenset(name for name, at in each.items() if index in at) for each in (present, reported))
        yield Case(task, there, said)


def _counts_by_class(detections: list[Row]) -> dict[str, Counts]:
    seen = Counter((row["species"], row["outcome"]) for row in detections)
    return {name: Counts(seen[name, "hit"], seen[name, "false_alarm"], seen[name, "miss"]) for name, _ in seen}


def _keys(labels: Iterable[Label]) -> set[str]:
    return {key for label in labels for key in keys_of(label)}


def _reports_something(name: str) -> bool:
    """Tells a class that reports something, if only a doubt, from one such as `blank` or `not_Blue Jay`."""
    label = parse_label(name)
    return kind_of(label) == "unsure" or not (kind_of(label) == "blank" or is_negated(label))
