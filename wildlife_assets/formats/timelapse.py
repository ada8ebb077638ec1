"""Reads the CSV that Timelapse exports. Each project names its own fields."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.formats.manifests import FLAGS, SPECIES_COLUMNS, Manifest
from wildlife_assets.formats.photo_labels import BLANK, Names, Photo, distinct, manifest_of
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.kinds import ANIMAL, kind_of

_SPECIES_FIELD = re.compile(r"(species|species_name|label)_?(\d*|[a-d])|(second|third|other)_species")
_NO_SPECIES = re.compile(
    r"file|relative_path|(root_)?folder|delete_flag|dark|episode|sequence|camera|station|deployment|site|year|month"
    r"|day|hour|(\w+_)?(count|number|total|id)_?\d*|temp|temperature\w*|moon_phase|other"
)
"""The flags and counters that say something else of a photo than what is in it."""
_COUNT = re.compile(r"(\d+)([.,]0+)?")
_WORDS = {**FLAGS, "yes": True, "x": True, "no": False, "na": False, "": False}
_ANY_ANIMAL: Names = {"label": ANIMAL, "taxon_rank": ANIMAL}
_EPISODE = re.compile(r"(\d+):\d+\|\d+")
"""Timelapse writes the second of five frames of episode 7 as `7:2|5`."""


def _read(found: Recognised[Manifest]) -> Manifest:
    """Reads a row for each photo, and further rows for further species."""
    table = found.table
    fields = list(filter(_SPECIES_FIELD.fullmatch, table.columns))
    named = [column for column in table.columns if column in (*fields, *SPECIES_COLUMNS)]
    tallies = _tallies(table, of_species=not named)
    by_path = defaultdict(list)
    for row in table.records:
        by_path[posixpath.join(row["relative_path"].replace("\\", "/"), row["file"])].append(row)
    labels = {
        path: distinct(each for row in rows for each in _entered(row, fields, tallies))
        for path, rows in by_path.items()
    }
    # Empty fields are a blank, unless the project marks its blanks, or has its animals in a field of another name.
    has_animals = bool(named) or any(kind_of(Label(heading)) == "animal" for heading in tallies.values())
    otherwise = [BLANK] if has_animals and [BLANK] not in labels.values() else []
    frames = [_frame(path, rows[0], labels[path] or otherwise, named) for path, rows in by_path.items()]
    manifest = manifest_of(found, frames)
    if not any(labels.values()):
        return Manifest(_without_names(manifest.table, table), found.account(len(by_path), "photo"))
    used = ", ".join(found.header[column] for column in [*named, *tallies])
    return replace(manifest, account=replace(manifest.account, columns={**manifest.account.columns, "label": used}))


def _tallies(table: Table, *, of_species: bool) -> dict[str, str]:
    """Returns the heading of each flag or counter of a class. Those of species count only if `of_species`."""

    def is_a_class(column: str, heading: str) -> bool:
        is_a_species = column != ANIMAL and kind_of(Label(heading)) == "animal"
        return bool(column) and not _NO_SPECIES.fullmatch(column) and (of_species or not is_a_species)

    def is_a_tally(column: str) -> bool:
        filled = [_presence(row[column]) for row in table.records if row[column]]
        return 2 * filled.count(None) < len(filled)

    headings = zip(table.columns, table.headings)
    return {column: heading for column, heading in headings if is_a_class(column, heading) and is_a_tally(column)}


def _without_names(rows: Table, table: Table) -> Table:
    """Keeps the columns of a project in which nothing is labelled. It may be a field set."""
    columns = tuple(dict.fromkeys(["path", "camera", "sequence", *table.columns]))
    headings = dict(zip(table.columns, table.headings))
    kept = tuple(column for column in columns if column not in (*SPECIES_COLUMNS, "delete_flag"))
    return Table(kept, rows.records, tuple(headings.get(column, column) for column in kept))


def _entered(row: Record, fields: Sequence[str], tallies: Mapping[str, str]) -> list[Names]:
    """Reads a row's labels. The flag `Animal` counts only where no species is given."""
    ticked = [_named(heading) for column, heading in tallies.items() if _is_set(row, column)]
    labels = [*_typed(row, fields), *ticked]
    species = (each for each in labels if each not in (BLANK, _ANY_ANIMAL))
    has_species = any(kind_of(Label(each.get("label") or ANIMAL)) == "animal" for each in species)
    return [each for each in labels if not (has_species and each == _ANY_ANIMAL)]


def _is_set(row: Record, column: str) -> bool:
    is_present = _presence(row[column])
    if is_present is None:
        raise WildlifeError(f"{row.place}: `{row[column]}` under {column} is neither true, false nor a count. Mend it.")
    return is_present


def _presence(cell: str) -> bool | None:
    """Reads a flag or a count. It returns None for any other text."""
    count = _COUNT.fullmatch(cell)
    return int(count[1]) > 0 if count else _WORDS.get(cell.lower())


def _named(name: str) -> Names:
    kind = kind_of(Label(name))
    if kind == "blank":
        return BLANK
    if name.casefold() == ANIMAL:
        return _ANY_ANIMAL
    return {"label": "person" if kind == "person" else name}


def _typed(row: Record, fields: Sequence[str]) -> list[Names]:
    """Reads the fields of species. A scientific or a common name belongs to the first."""
    labels = [_named(row[field]) for field in fields if row[field]]
    names = {column: row[column] for column in ("scientific_name", "common_name") if row[column]}
    return [{**next(iter(labels), BLANK), **names}, *labels[1:]] if names else labels


def _frame(path: str, row: Record, labels: Sequence[Names], read: Sequence[str]) -> Photo:
    folder = posixpath.dirname(path)
    camera = row["camera"] or row["station"] or row["deployment"] or folder
    episode = _EPISODE.fullmatch(row["episode"] or row["sequence"])
    sequence = f"{folder}/{episode[1]}" if episode else row["sequence"]
    others = {column: value for column, value in row.cells.items() if column not in read}
    return Photo(row.place, path, camera, sequence, labels, other_cells=others)


TIMELAPSE = Format(
    "Timelapse CSV",
    "labels",
    _read,
    sample="TimelapseData.csv",
    columns={"relative_path": ["relative_path", "relativepath"]},
    needs=["file", "relative_path"],
)
