"""Reads manifests: tables with a row for each file or call, in our own plain layout or with a 0/1 column a species."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.formats.entry import Format, InputFile, Recognised
from wildlife_assets.formats.recordings import file_name
from wildlife_assets.media.kinds import names_media
from wildlife_assets.tables.reader import Table, column_name, read_table

EXACT_COLUMNS = ("scientific_name", "common_name", "species_code")
SPECIES_COLUMNS = ("species", "label", *EXACT_COLUMNS)
FLAGS = {"0": False, "0.0": False, "0,0": False, "false": False, "1": True, "1.0": True, "1,0": True, "true": True}
ALIASES = {
    "path": [
        *("audio_path", "image_path", "file_path", "filepath", "filename", "file_name", "file"),
        *("audio", "image", "recording"),
    ],
    "label": ["true_label", "primary_label"],
    "species": ["true_species", "species_name"],
    "scientific_name": ["scientificname", "sci_name", "latin_name"],
    "common_name": ["commonname", "com_name", "vernacular_name"],
    "species_code": ["ebird_code"],
    "credit": ["author", "recordist", "photographer", "attribution"],
    "licence": ["license"],
    "start": ["start_time", "start_s", "start_time_s", "start_seconds", "begin", "begin_time_s", "onset", "onset_s"],
    "end": ["end_time", "end_s", "end_time_s", "end_seconds", "stop", "offset_s"],
    "low_hz": ["low_freq_hz", "low_f", "low_freq"],
    "high_hz": ["high_freq_hz", "high_f", "high_freq"],
    "sha256": ["sha_256"],
    "type": ["cough_type"],
    "person": ["person_id", "subject", "subject_id", "participant"],
}
PLAIN_EXAMPLE = "The plain table is `path,label`, with `start,end` in seconds for calls."
_NAME = "(species|species_name|scientific_name|common_name)"
_FURTHER_SPECIES = re.compile(rf"(second|2nd|third|other|additional)_{_NAME}|({_NAME}|label)_?([2-9]|[b-d])")
_CLIPS = "train_audio"
_TRUTH = ("path", "start", "end", *SPECIES_COLUMNS)
_NO_CLASSES = {"path", "start", "end", "group", "sha256", "credit", "licence", "source", "label_source", ""}


@dataclass(frozen=True)
class Manifest:
    """Labels as rows with the plain table's columns, whatever their file's format. Further columns can be slices."""

    table: Table
    account: InputRead
    left_out: Counter[str] = field(default_factory=Counter)
    """How many of its entries give no row, by reason."""
    unlabelled: frozenset[str] = frozenset()
    """The paths of the rows that no person has labelled. They serve only a field set."""
    companions: tuple[str, ...] = ()
    """The other files of its folder that it stands for, such as the further tables of one export."""

    @property
    def names_species(self) -> bool:
        return not set(SPECIES_COLUMNS).isdisjoint(self.table.columns)

    @property
    def further_species(self) -> str | None:
        """A filled column such as `species2`. It is not read, so its animals would count as absent."""
        columns = filter(_FURTHER_SPECIES.fullmatch, self.table.columns if self.names_species else ())
        return next((column for column in columns if any(row[column] for row in self.table.records)), None)


def read_plain(file: InputFile) -> Manifest:
    """Reads a table of our own layout, the only one whose columns have aliases."""
    table = read_table(file.path, ["path"], ALIASES, pair=("path", "label"), name=file.name, text=file.text)
    headings = dict(zip(table.columns, table.headings))
    roles = {role: headings[role] for role in _TRUTH if role in headings}
    for role, heading in roles.items():
        for rival in _rivals(table, role, heading):
            raise WildlifeError(
                f"{file.name} has the columns {heading} and {headings[rival]}, which differ, and either could be the "
                f"{role}. Name the right one `{role}`, and rename or delete the other."
            )
    is_flags = set(SPECIES_COLUMNS).isdisjoint(table.columns) and flag_columns(table)
    format = FLAG_TABLE if is_flags else PLAIN_TABLE
    return Manifest(table, InputRead(file.short_name, format.name, len(table.records), "row", columns=roles))


def flag_columns(table: Table) -> dict[str, str]:
    """Returns the heading of each column that holds 0 and 1."""
    columns = {name: heading for name, heading in zip(table.columns, table.headings) if name not in _NO_CLASSES}
    return {
        name: heading for name, heading in columns.items() if any(row[name].lower() in FLAGS for row in table.records)
    }


def _rivals(table: Table, role: str, heading: str) -> Iterable[str]:
    """Yields the other columns that could have a role, and say something else. A role's own name settles it."""
    is_settled = column_name(heading) == role
    for column in ALIASES[role]:
        is_candidate = column in table.columns and (column.startswith("true_") or not is_settled)
        if is_candidate and any(_differ(role, row[role], row[column]) for row in table.records):
            yield column


def _differ(role: str, taken: str, other: str) -> bool:
    if role == "path":  # such as a file's path beside its name, or beside the recording that it was cut from
        return names_media(other) and file_name(taken) != file_name(other)
    return bool(other) and taken.casefold() != other.casefold()


def _read(file: Recognised[Manifest]) -> Manifest:
    return read_plain(file.file)


def _birdclef_clips(file: Recognised[Manifest]) -> Manifest:
    """Reads the plain table that it is, but for paths that start at train_audio/ and a label that is only a code."""
    plain, folder = read_plain(file.file), file.file.path.parent
    table, account = plain.table, replace(plain.account, format=file.format.name)
    if not any((folder / _CLIPS / row["path"]).is_file() for row in table.records):
        return replace(plain, account=account)
    rows = [
        replace(row, cells={"species_code": row["label"], **row.cells, "path": f"{_CLIPS}/{row['path']}"})
        for row in table.records
    ]
    columns = tuple(dict.fromkeys((*table.columns, "species_code")))
    return Manifest(replace(table, columns=columns, records=rows, headings=()), account)


BIRDCLEF_CLIPS = Format(
    "BirdCLEF training clips",
    "labels",
    _birdclef_clips,
    sample="birdclef-train.csv",
    needs=["primary_label", "secondary_labels", "filename"],
)
_PATH = {"path": ["path", *ALIASES["path"]]}
PLAIN_TABLE = Format(
    "Plain table of labels",
    "labels",
    _read,
    sample="manifest.csv",
    columns={**_PATH, "label": [name for role in SPECIES_COLUMNS for name in (role, *ALIASES[role])]},
    needs=["path", "label"],
    is_plain=True,
)
FLAG_TABLE = Format(
    "OpenSoundscape labels",
    "labels",
    _read,
    sample="opensoundscape-labels.csv",
    columns=_PATH,
    needs=["path"],
    is_plain=True,
)
