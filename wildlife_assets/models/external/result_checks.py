"""Refuses result files that are in a known format, but that the set's own species show to be misread or incomplete."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Callable, Optional

import numpy as np

from wildlife_assets.core.annotations import Segments
from wildlife_assets.core.errors import NamesNoSpecies, WildlifeError, some
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.results import Floats, ResultFile, Rows
from wildlife_assets.taxonomy.keys import name_key, parse_label
from wildlife_assets.taxonomy.kinds import ANIMAL, kind_of

SpeciesOf = Callable[[Label], Optional[Label]]
"""Gives the set's species that a model's label stands for."""
SAY_SILENT = "`absent_is_silent: true` in the model's YAML, or with --absent-is-silent in `orpheus-model-eval`"
_LOGITS_OUTSIDE = 0.25
"""At least this share of true logits lies outside 0 to 1."""


def refuse_other_answers(path: Path, file: ResultFile, species_of: SpeciesOf) -> None:
    """Fails if a column that is not read names the set's species too, and differently."""
    for heading, pairs in file.other_names.items():
        named = {(species_of(label), species_of(parse_label(cell))) for label, cell in pairs}
        if any(other for _, other in named) and any(read != other for read, other in named):
            raise WildlifeError(
                f"{path} names species both under `{file.answer_heading}` and under `{heading}`, and they differ. "
                "Call the model's answer `prediction`, and a person's label `truth`."
            )


def refuse_missing_columns(files: Mapping[Path, ResultFile], species_of: SpeciesOf) -> None:
    """Fails if a wide table has no scores for a species of the set that it, or another such table, has a column for."""
    scored = {path: set(map(species_of, _columns(file))) for path, file in files.items() if file.is_wide}
    empty = (label for file in files.values() for label in file.unscored)
    expected = set(map(species_of, empty)).union(*scored.values())
    for path, own in scored.items():
        lacking = sorted(label.display for label in expected - own if label)
        if lacking:
            raise WildlifeError(
                f"{path} has no scores for {some(lacking)}, which is a failure and no silence. "
                "Analyse its recordings again with the whole model."
            )


def refuse_other_numbers(path: Path, file: ResultFile, species_of: SpeciesOf, *, may_be_logits: bool) -> None:
    """Fails if a wide table's column is no species of the set, and its numbers are unlike the scores of those."""
    labels = _columns(file)
    in_set = np.array([species_of(label) is not None for label in labels], bool)
    if not in_set.any():
        return
    tables = [rows.scores for rows in file.rows.values()]
    are_shares = ~np.any([((each < 0) | (each > 1)).any(axis=0) for each in tables], axis=0)
    are_whole = np.all([(each == each.round()).all(axis=0) for each in tables], axis=0)
    must_be_shares = are_shares[in_set].all() and not may_be_logits
    is_odd = must_be_shares | (are_whole & ~are_whole[in_set].all())
    odd = [labels[number].name for number in np.flatnonzero(is_odd & ~are_shares & ~in_set)]
    if odd:
        raise WildlifeError(
            f"{path} has numbers under {some(odd)} that are unlike the species' scores. "
            "Remove any column that is no class of the model."
        )


def _columns(file: ResultFile) -> list[Label]:
    return list(next(iter(file.rows.values())).labels) if file.is_wide else []


def refuse_missing_windows(place: str, rows: Rows, segments: Segments) -> None:
    """Fails if a wide table has no row for a segment that holds a species. Tools may drop the last, short one."""
    if not len(rows.spans) or np.isnan(rows.spans).any():
        return
    begins = np.array(sorted(set().union(*segments.present.values()) - {segments.count - 1})) * segments.step_s
    starts, ends = np.sort(rows.spans, axis=0).T
    overlapping = np.searchsorted(starts, begins + segments.step_s) - np.searchsorted(ends, begins, side="right")
    if (overlapping <= 0).any():
        raise WildlifeError(
            f"{place} has no row for the window at {begins[overlapping <= 0][0]:g} s, so the table may be cut short. "
            f"If its silent windows were left out, say so with {SAY_SILENT}."
        )


def are_logits(source: str, all_rows: Iterable[Rows], species_of: SpeciesOf) -> bool:
    """Tells logits from scores by the set's species, and fails if a few negative numbers leave that in doubt."""
    with_rows = [rows for rows in all_rows if rows.scores.size]
    if all(rows.scores.min() >= 0 for rows in with_rows):
        return False
    total = outside = marks = 0
    lowest = 0.0
    for scores in (_of_the_set(rows, species_of) for rows in with_rows):
        total, lowest = total + len(scores), min(lowest, scores.min(initial=0))
        outside += int(((scores < 0) | (scores > 1)).sum())
        marks += int((scores == -1).sum())
    if lowest < 0 and (outside < _LOGITS_OUTSIDE * total or outside == marks):
        raise WildlifeError(
            f"{source} has a score of {lowest:g} among scores from 0 to 1. If that marks a failure, analyse those "
            "recordings again. If all are logits, set `activation: sigmoid` in a model YAML."
        )
    return bool(lowest < 0)


def _of_the_set(rows: Rows, species_of: SpeciesOf) -> Floats:
    in_set = np.array([species_of(label) is not None for label in rows.labels], bool)
    return np.asarray(rows.scores[np.broadcast_to(in_set[rows.classes], rows.scores.shape)])


def refuse_other_language(
    source: str, labels: Collection[Label], species: Iterable[Label], species_of: SpeciesOf
) -> None:
    """Fails if a row's eBird code shows that it is a species of the set, under a name in another language."""
    translated = [
        label for label in labels if label.code and not species_of(label) and not _may_be_code(label.code, label.name)
    ]
    unreported = set(species).difference(map(species_of, labels)) if translated else ()
    for own in sorted(unreported, key=lambda label: label.name):
        for label in translated:
            if _may_be_code(label.code, own.common or own.name):
                raise WildlifeError(
                    f"{source} has {label.name} ({label.code}), which may be the set's {own.display} in another "
                    "language. Give the eBird taxonomy (--taxonomy, or a suite's `dataset.taxonomy`) so that its codes "
                    "are read, or export BirdNET's CSV, which has scientific names."
                )


def _may_be_code(code: str, english: str) -> bool:
    """Tells whether an eBird code could be made from a name: `comloo` and `bkcchi` take letters from each word."""
    pattern = _code_pattern(code)
    return bool(pattern.match(english.replace("'", "")))


@lru_cache(maxsize=1 << 14)
def _code_pattern(code: str) -> re.Pattern[str]:
    letters = [re.escape(letter) for letter in code.rstrip("0123456789")[:6]]
    return re.compile(f"(?i){''.join(letters)}|{'.*'.join(letters[:-3])}.*\\b{''.join(letters[-3:])}")


def refuse_boxes_for_species(source: str, species: Collection[Label]) -> None:
    """Fails if a detector, which names no species, is to be judged on a set of species."""
    others = sorted(each.name for each in species if kind_of(each) == "animal" and name_key(each.name) != ANIMAL)
    if others:
        raise NamesNoSpecies(
            f"{source} has a detector's boxes, which say only animal, person, vehicle or blank, but the set has "
            f"{some(others, 3)}. Give a classifier's results, or judge only those four with the task `animals`."
        )
