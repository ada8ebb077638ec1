"""Reads verifications: a person's yes or no on one species in one stretch of a recording, or in one photo.

A verification says nothing about other species, or about audio outside its stretch.
"""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from wildlife_assets.core.errors import WildlifeError, either
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.reads import is_file
from wildlife_assets.formats.entry import Format, InputFile, Recognised, recognise
from wildlife_assets.formats.recordings import Recordings
from wildlife_assets.media.kinds import AUDIO_SUFFIXES
from wildlife_assets.tables.numbers import number
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.tables.spreadsheet import as_typed
from wildlife_assets.taxonomy.keys import parse_label

Present = Literal["yes", "no", "unsure"]
COLUMNS = ("path", "start", "end", "label", "present")
REVIEW_FOLDERS = "BirdNET review folders"
_ANSWER_COLUMNS = ("present", "verify", "verification", "correct", "is_correct", "true_positive")
_UNCLEAR_COLUMNS = ("verified", "validated", "validation", "valid", "confirmed")
"""Beside a score, these hold the answer too. In a table of labels, a `no` may only mean that nobody has checked."""

_WORDS: dict[Present, str] = {
    "yes": "yes y true t 1 1.0 tp positive correct present true_positive",
    "no": "no n false f 0 0.0 fp negative incorrect absent false_positive",
    "unsure": "unsure u ? maybe uncertain unknown",
}
_ANSWERS = {word: answer for answer, words in _WORDS.items() for word in words.split()}
_NOT_CHECKED = ("", "na", "n/a", "nan", "null", "unverified")
_FOLDERS: dict[str, Present] = {"positive": "yes", "negative": "no"}
CLIP_NAME = re.compile(r"\d\.\d+_\d+_(?P<recording>.+)_(?P<start>\d+(\.\d+)?)s_(?P<end>\d+(\.\d+)?)s\.\w+")
"""BirdNET-Analyzer names a clip by its score, its number, its recording and its times."""


@dataclass(frozen=True)
class Verification:
    """One answer. Its times are None if it is about a photo, or about a whole recording."""

    path: str
    """As the table spells it, until `placed` has found the file. Empty if the table is named after its recording."""
    start_s: float | None
    end_s: float | None
    label: str
    """Any name of the species, or BirdNET's `Scientific_Common`."""
    present: Present
    sha256: str = ""
    """The hash of the file that was heard, where the table gives it."""
    place: str = ""
    """The row or the clip, for messages."""


@dataclass(frozen=True)
class Verifications:
    """The answers of one table or one review folder, in its order. It may answer one question twice."""

    answers: Sequence[Verification]
    account: InputRead
    unchecked: int = 0
    """How many rows or clips nobody has answered yet."""


def read_verifications(path: Path) -> Verifications:
    """Reads our table, another tool's checked detections or BirdNET's review folders. An absent file has no answers."""
    if path.is_dir():
        return _from_review(path)
    file = InputFile(path) if is_file(path) else None
    if file is None or (file.text is not None and not file.text.strip()):
        return Verifications((), InputRead(path.name, VERIFICATIONS.name, 0, "answer"))
    found = recognise(file, (VERIFICATIONS, replace(CHECKED_DETECTIONS, only_if=None)))
    if found is None:
        raise WildlifeError(
            f"{path} is no table of verifications. {file.columns_found()} It needs {','.join(COLUMNS)}, "
            "with yes, no or unsure under `present`."
        )
    return found.read()


def placed(found: Verifications, hashes: Mapping[str, str]) -> tuple[list[Verification], list[Verification]]:
    """Returns the answers about a set's files, each with its file's own path, and then those about other files.

    `hashes` has each file's hash by its path. An answer with a hash follows its file through a move or a rename, and
    lapses if the content changes.
    """
    recordings, by_hash = Recordings(hashes), defaultdict(list)
    for path, digest in hashes.items():
        by_hash[digest].append(path)

    def files_meant(given: str, digest: str) -> list[str]:
        if digest:
            return sorted(by_hash[digest], key=partial(_unlikeness, given))[:1]
        if given in hashes:
            return [given]
        matches = recordings.meant_by(given, found.account.source)
        # Our paths start at the dataset, so site2/a.wav is not site1/a.wav.
        is_ours = found.account.format == VERIFICATIONS.name
        return [match.path for match in matches if not (is_ours and all(match.roots))]

    files = {key: files_meant(*key) for key in {(answer.path, answer.sha256) for answer in found.answers}}
    inside, outside = [], []
    for answer in found.answers:
        paths = files[answer.path, answer.sha256]
        if len(paths) > 1:
            raise WildlifeError(f"{answer.place} may be of {either(paths)}. Rename the files so that one fits.")
        if paths:
            inside.append(replace(answer, path=paths[0]))
        else:
            outside.append(answer)
    return inside, outside


def _unlikeness(given: str, path: str) -> tuple[int, int, str]:
    """Sorts first, among the copies of a file, the one whose path ends most like the given one."""
    alike = sum(own == other for own, other in zip(reversed(given.split("/")), reversed(path.split("/"))))
    return -alike, len(path), path


def answer_meant(text: str) -> Present | None:
    return _ANSWERS.get(text.casefold().replace(" ", "_"))


def reviewed(clip: str) -> tuple[str, Present] | None:
    """Returns the species and the answer of a clip in `Species/Positive` or `Species/Negative`."""
    folders = clip.split("/")[:-1]
    if len(folders) < 2 or folders[-1].casefold() not in _FOLDERS:
        return None
    return unicodedata.normalize("NFC", folders[-2]), _FOLDERS[folders[-1].casefold()]


def _from_review(folder: Path) -> Verifications:
    clips = [path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() in AUDIO_SUFFIXES]
    answers = list(_clip_answers(clips))
    if not answers:
        raise WildlifeError(
            f"{folder} has no clips in folders such as Blue Jay/Positive and Blue Jay/Negative. "
            f"Give BirdNET's review folder, or a table of {','.join(COLUMNS)}."
        )
    account = InputRead(folder.name, REVIEW_FOLDERS, len(answers), "answer", len(answers))
    return Verifications(answers, account, len(clips) - len(answers))


def _clip_answers(clips: Iterable[Path]) -> Iterable[Verification]:
    for clip in clips:
        review = reviewed(clip.absolute().as_posix())
        if review is None:
            continue
        name = CLIP_NAME.fullmatch(clip.name)
        if name is None:
            raise WildlifeError(
                f"The name of {clip} does not say its recording and time, as 0.850_1_dawn_3.0s_6.0s.wav does. "
                "Give it back the name that BirdNET gave it."
            )
        yield Verification(name["recording"], float(name["start"]), float(name["end"]), *review, place=str(clip))


def _from_table(file: Recognised[Verifications]) -> Verifications:
    rows = file.table.records
    answers = [_answer(row) for row in rows if row["present"].casefold() not in _NOT_CHECKED]
    return Verifications(answers, file.account(len(answers), "answer"), len(rows) - len(answers))


def _answer(row: Record) -> Verification:
    present = answer_meant(row["present"])
    if present is None:
        raise WildlifeError(
            f"{row.place}: `{row['present']}` under {row.own_name('present')} is no answer. Write yes, no or unsure."
        )
    label = _name(as_typed(row["label"]), row["common_name"] if row.own_name("label") == "scientific_name" else "")
    path = as_typed(row["path"]).replace("\\", "/")
    if not label or ("path" in row.cells and not path):
        raise WildlifeError(f"{row.place}: the path or the species is empty. Fill it in or delete the row.")
    path = path and posixpath.normpath(path)
    return Verification(path, *_stretch(row), label, present, row["sha256"].lower(), row.place)


def _name(label: str, common: str) -> str:
    """Joins a scientific and a common name as BirdNET does, where that can be split again."""
    both = f"{label}_{common}"
    return both if common and parse_label(both).common else common or label


def _stretch(row: Record) -> tuple[float | None, float | None]:
    if row["start"].casefold() in _NOT_CHECKED and row["end"].casefold() in _NOT_CHECKED:
        return None, None
    start, end = number(row, "start"), number(row, "end")
    if end <= start:
        raise WildlifeError(f"{row.place}: it ends at {end:g} s and starts at {start:g} s. Give the end time.")
    if row["file_offset_s"]:  # in a Raven table of many files, the times run on from file to file
        return number(row, "file_offset_s"), number(row, "file_offset_s") + end - start
    return start, end


def _is_checked(file: Recognised[Verifications]) -> bool:
    """Tells checked detections from results that nobody has checked yet, and from labels with a note beside them."""
    if not {"path", "start"} & file.roles.keys():
        return False
    answers = {answer_meant(cell.strip()) for block in file.opened.blocks() for cell in block.cells("present")}
    if file.file.score_heading:
        return bool(answers - {None})
    return "no" in answers and file.roles["present"] in _ANSWER_COLUMNS


def refuse_unclear_checks(table: Table) -> None:
    """Fails if a table of labels has rows that a person may have rejected."""
    for column in sorted(set(table.columns).intersection(_UNCLEAR_COLUMNS + _ANSWER_COLUMNS)):
        for row in table.records:
            if answer_meant(row[column]) == "no":
                raise WildlifeError(
                    f"{row.place}: `{row[column]}` under {column} may mean that the species is not there. If so, save "
                    f"the table as {','.join(COLUMNS)}. If it means something else, give the column another name."
                )


VERIFICATIONS = Format(
    "Verifications",
    "labels",
    _from_table,
    sample="verified.csv",
    columns={column: [column] for column in COLUMNS},
    needs=COLUMNS,
)
CHECKED_DETECTIONS = Format(
    "Checked detections",
    "labels",
    _from_table,
    sample="checked-detections.csv",
    columns={
        "path": [
            "path",
            "filepath",
            "file_path",
            "begin_path",
            "begin_file",
            "file",
            "filename",
            "file_name",
            "audio_path",
            "image_path",
        ],
        "start": ["start", "start_s", "start_time", "start_time_s", "start_sec", "begin_time_s"],
        "end": ["end", "end_s", "end_time", "end_time_s", "end_sec"],
        "label": ["scientific_name", "common_name", "species", "label", "species_code"],
        "present": [*_ANSWER_COLUMNS, *_UNCLEAR_COLUMNS],
    },
    needs=["label", "present"],
    only_if=_is_checked,
)
