"""Pairs annotation tables and verifications with the recordings that they are about."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from wildlife_assets.core.annotations import Annotation
from wildlife_assets.core.errors import WildlifeError, either, listing, some
from wildlife_assets.formats.annotation_tables import AnnotationTable
from wildlife_assets.formats.recordings import Recordings
from wildlife_assets.formats.verifications import Verification, Verifications, placed
from wildlife_assets.media.kinds import AUDIO_SUFFIXES, PHOTO_SUFFIXES, suffix_of
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.rows import item_of
from wildlife_assets.tables.reader import Record

_ByTable = dict[str, list[Annotation]]
"""One recording's annotations, by the place of the table that gives them."""


def annotated_items(
    tables: Collection[AnnotationTable], place: GoldenLocation, dataset: Dataset, excluded: Collection[str]
) -> list[Item]:
    """Makes an item of each recording that the tables annotate. One refusal lists all that does not pair up."""
    sounds = _files(place, AUDIO_SUFFIXES)
    pairing = _Pairing(sounds, place, dataset)
    for table in tables:
        pairing.add(table)
    is_whole = not (place.manifest or any(table.is_partial for table in tables))
    _refuse(
        [*pairing.problems, *pairing.clashes(), *pairing.bare(set(sounds) - set(excluded) if is_whole else ())], dataset
    )
    merged = sorted(name for name, by_table in pairing.found.items() if len(set(map(_calls, by_table.values()))) > 1)
    if merged:
        dataset.label_source += f"; tables of different species were merged for {some(merged, 5)}"
    return [
        replace(_item(name, place, dataset), annotations=_merged(by_table))
        for name, by_table in sorted(pairing.found.items())
    ]


def verified_items(tables: Iterable[Verifications], place: GoldenLocation, dataset: Dataset) -> list[Item]:
    """Makes an item of each file that has a yes or a no."""
    files, problems = _files(place, AUDIO_SUFFIXES | PHOTO_SUFFIXES), []
    by_file: dict[str, list[Verification]] = defaultdict(list)
    for table in tables:
        inside, outside = _placed(table, files, place)
        problems += [_lacks_file(answer) for answer in outside]
        for answer in inside:
            if answer.present == "unsure":
                dataset.left_out["answers that are unsure"] += 1
            else:
                by_file[answer.path].append(answer)
        if table.unchecked:
            dataset.left_out["rows that nobody has checked"] += table.unchecked
    _refuse(problems, dataset)
    return [
        replace(_item(name, place, dataset), annotations=_said(answers, "yes"), denied=_said(answers, "no"))
        for name, answers in sorted(by_file.items())
    ]


class _Pairing:
    """Collects each recording's annotations from one table after another."""

    def __init__(self, sounds: Sequence[str], place: GoldenLocation, dataset: Dataset) -> None:
        self._recordings, self._place, self._dataset = Recordings(sounds), place, dataset
        self.found: dict[str, _ByTable] = defaultdict(lambda: defaultdict(list))
        self.problems: list[str] = []

    def add(self, table: AnnotationTable) -> None:
        names = {given: self._recording(table, given) for given in table.by_recording}
        paired = {given: name for given, name in names.items() if name}
        for given, name in paired.items():
            self.found[name][table.place] += table.by_recording[given]
        for annotation, (first, second) in table.crossing.items():
            if first in paired and second in paired:
                self._split(annotation, paired[first], paired[second], table.place)
        if table.may_run_on and self._runs_on(table, paired):
            self.problems.append(
                f"{table.place} is of several files, and its times may run on from one to the next. "
                "In Raven, add the measurement File Offset (s), and save it again."
            )

    def clashes(self) -> Iterator[str]:
        """Finds two tables that may be versions of one. Exact copies do no harm, nor does a table for each species."""
        for recording, by_table in self.found.items():
            for (first, ours), (second, theirs) in combinations(by_table.items(), 2):
                if _calls(ours) != _calls(theirs) and not _are_apart(ours, theirs):
                    yield f"{first} and {second} both annotate {recording}, and differ. Merge them, or move one out."

    def bare(self, sounds: Iterable[str]) -> Iterator[str]:
        for name in sorted(set(sounds) - self.found.keys()):
            yield f"{name} has no annotations. If it holds no species, give it an empty table; else move it."

    def _recording(self, table: AnnotationTable, given: str) -> str | None:
        matches = [match.path for match in self._recordings.meant_by(given, self._place.name_of(table.place))]
        if len(matches) == 1:
            return matches[0]
        if matches:
            self.problems.append(f"{table.place} may be of {either(matches)}. Rename the files so that one fits.")
        elif given or table.by_recording[given]:
            which = given or "of its name"
            self.problems.append(
                f"{table.place} has no recording {which}. Add or rename it, or take its annotations out."
            )
        return None

    def _seconds(self, name: str) -> float:
        media = _item(name, self._place, self._dataset).media()
        media = replace(media, sha256=self._place.hashes([name])[name])
        return self._place.media.durations([media])[media]

    def _split(self, annotation: Annotation, first: str, second: str, table: str) -> None:
        """Ends a call where its recording does, and gives the rest to the next."""
        seconds, own = self._seconds(first), self.found[first][table]
        rest = (annotation.end_s or 0) - seconds
        if rest > 0:
            own[own.index(annotation)] = annotation._replace(end_s=seconds)
            self.found[second][table].append(annotation._replace(start_s=0.0, end_s=rest))

    def _runs_on(self, table: AnnotationTable, paired: Mapping[str, str]) -> bool:
        """Tells whether each file's first call comes after the end of the files before it."""
        if len(paired) < 2:
            return False
        firsts = {
            name: min((each.start_s or 0 for each in table.by_recording[given]), default=0)
            for given, name in paired.items()
        }
        elapsed = 0.0
        for name in sorted(firsts, key=firsts.__getitem__):
            if firsts[name] < elapsed:
                return False
            elapsed += self._seconds(name)
        return True


def _files(place: GoldenLocation, suffixes: Collection[str]) -> list[str]:
    """Lists the media in the tables' folder, or else in the folders beside it."""
    names = [name for name in place.files() if suffix_of(name) in suffixes]
    if names or place.remote:
        return names
    beside = (path for path in Path(place.folder).parent.glob("*/[!.]*") if path.suffix.lower() in suffixes)
    return sorted(os.path.relpath(path, place.folder) for path in beside)


def _item(name: str, place: GoldenLocation, dataset: Dataset) -> Item:
    return item_of(Record(str(dataset.source), {"path": name}), "", place)


def _refuse(problems: list[str], dataset: Dataset) -> None:
    if problems:
        heading = f"The recordings and the annotation tables of {dataset.source} do not pair up:"
        raise WildlifeError(listing(heading, dict.fromkeys(problems)))


def _calls(annotations: Iterable[Annotation]) -> frozenset[tuple[str, float | None, float | None]]:
    return frozenset((each.label, each.start_s, each.end_s) for each in annotations)


def _are_apart(ours: Sequence[Annotation], theirs: Sequence[Annotation]) -> bool:
    """Tells whether two tables both have calls, with no species and no box in common."""
    labels, boxes = {each.label for each in ours}, {(each.start_s, each.end_s) for each in ours}
    shared = (each.label in labels or (each.start_s, each.end_s) in boxes for each in theirs)
    return bool(ours and theirs) and not any(shared)


def _merged(by_table: _ByTable) -> tuple[Annotation, ...]:
    distinct = {_calls(annotations): annotations for annotations in by_table.values()}
    return tuple(each for annotations in distinct.values() for each in annotations)


def _placed(
    table: Verifications, files: Sequence[str], place: GoldenLocation
) -> tuple[list[Verification], list[Verification]]:
    """Hashes the files that the answers name, and all the others only if one has moved."""
    hashes = dict.fromkeys(files, "")
    named = {answer.path for answer in table.answers if answer.sha256 and answer.path in hashes}
    inside, outside = placed(table, {**hashes, **place.hashes(sorted(named))})
    return placed(table, place.hashes(files)) if any(answer.sha256 for answer in outside) else (inside, outside)


def _lacks_file(answer: Verification) -> str:
    which = f"{answer.path or 'of its name'}{' with that sha256' if answer.sha256 else ''}"
    return f"{answer.place} has no recording {which}. Add or rename it, or take its rows out."


def _said(answers: Iterable[Verification], present: str) -> tuple[Annotation, ...]:
    chosen = (answer for answer in answers if answer.present == present)
    return tuple(Annotation(each.label, each.start_s, each.end_s, place=each.place) for each in chosen)
