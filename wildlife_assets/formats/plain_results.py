"""The two plain tables of results, which people write themselves. Only their columns have aliases.

Where two columns could have one role, they must say the same, or the table is refused.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import folded_path
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.formats.result_tables import NAMES, SETTINGS, read_long, read_wide, refuse_two_scores
from wildlife_assets.formats.results import Numbers, ResultFile
from wildlife_assets.tables.reader import Block

File = Recognised[ResultFile]
_ALIASES = {
    "path": [
        *("path", "begin_path", "file", "filepath", "file_path", "filename", "file_name", "begin_file", "in_file"),
        *("audio_path", "image_path"),
    ],
    "start": ["start", "start_s", "begin_time_s", "start_time"],
    "end": ["end", "end_s", "end_time_s", "end_time"],
    "score": ["score", "confidence", "probability", "prob", "conf"],
    "scientific_name": ["scientific_name", "sci_name", "scientificname"],
    "common_name": ["common_name", "com_name", "commonname"],
    "label": ["label", "species", "species_name", "class", "class_name", "category", "tags"],
    "species_code": ["species_code"],
}
_FALLBACKS = {
    "path": "audio|image|recording|input",
    "start": r"(\w+_)?(start|begin|onset|from)(_(time|s|secs?|seconds))*",
    "end": r"(\w+_)?(end|stop|to)(_(time|s|secs?|seconds))*",
    "score": "logit",
}
"""Looser names, which count only in a table that has none of the aliases."""
_PREDICTED = re.compile(r"(\w+_)?(pred|preds|predict\w+|top_?1\w*)(_\w+)?|pred(?!ator)\w+|y_?(hat|pred)")
_SCORE_OF_A_CLASS = re.compile(r"(\w+_)?(pred|top_?1|class|cls|species|label|model|y_)\w*(score|prob|conf)\w*")
_ABOUT_A_PREDICTION = re.compile(r"score|prob|conf|logit|_(id|idx|index|source|time|date|start|end|correct|rank)(_|$)")
_NO_ANSWER = re.compile(
    r"true|truth|actual|expected|manual|target|annot|verif|review|note|comment|remark|folder|second|third|alternat"
    r"|(^|_)(gt|alt|y)(_|$)(?!pred|hat|score|prob)|(^|_|top|pred|label|species)[2-9](_|$)"
)
"""Columns that hold a person's label or a runner-up."""
_NO_CLASSES = {
    *("duration", "", "index", "unnamed_0", "id", "site", "channel", "folder", "file_offset_s", "latitude"),
    *("longitude", "year", "month", "day", "hour", "date", "time", "datetime", "timestamp", "fold", "split"),
    *("notes", "note", "comment", "comments", "remarks", *SETTINGS),
}
_ENDS_AS_NO_CLASS = re.compile(r"(^|_)(id|idx|time|count|version|threshold|width|height)$")
_IS_A_VALUE = re.compile(r"(?i).*\.(wav|flac|ogg|mp3|m4a|jpe?g|png)|-?\d*[.,]\d+")
_MOST_PAIRS = 20_000


def _candidates(header: Collection[str]) -> dict[str, list[str]]:
    """Lists the columns that could have each role, the likeliest first."""
    found = {role: list(filter(header.__contains__, aliases)) for role, aliases in _ALIASES.items()}
    answers = list(filterfalse(_NO_ANSWER.search, header))
    found["score"] += filter(_SCORE_OF_A_CLASS.fullmatch, answers)
    for role, pattern in _FALLBACKS.items():
        found[role] = found[role] or list(filter(re.compile(pattern).fullmatch, header))
    found.update(_offset(header, found))
    found.update(_predicted(answers))
    return {role: columns for role, columns in found.items() if columns}


def says_where(header: Collection[str]) -> bool:
    """Tells whether a header has a column for the path or the start, as a plain table does."""
    return not _candidates(header).keys().isdisjoint(("path", "start"))


def _offset(header: Collection[str], found: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Gives a column `offset` its role. It is the start, unless there is an onset."""
    offsets = [column for column in ("offset", "offset_s") if column in header]
    if not found["start"]:
        return {"start": offsets}
    return {"end": offsets} if not found["end"] and ("onset" in header or "duration" not in header) else {}


def _predictions(header: Iterable[str]) -> list[str]:
    return [each for each in header if _PREDICTED.fullmatch(each) and not _ABOUT_A_PREDICTION.search(each)]


def _predicted(header: Collection[str]) -> dict[str, list[str]]:
    """Finds the columns that call themselves a prediction. Beside one, the usual columns of names are the truth."""
    columns = _predictions(header)
    found: dict[str, list[str]] = {role: [] for role in NAMES} if columns else {}
    for column in columns:
        found["scientific_name" if "sci" in column else "common_name" if "common" in column else "label"].append(column)
    return found


@dataclass(frozen=True, eq=False)
class _PlainFormat(Format[ResultFile]):
    is_plain: bool = True
    is_wide: bool = False

    def roles_in(self, header: Collection[str]) -> dict[str, str] | None:
        roles = {role: columns[0] for role, columns in _candidates(header).items()}
        has_names = not roles.keys().isdisjoint(NAMES)
        if not self.is_wide:
            return roles if has_names and "score" in roles else None
        if has_names or "score" in roles or "selection" in header or roles.keys().isdisjoint(("path", "start")):
            return None
        return roles if set(header) - _NO_CLASSES - set(roles.values()) else None


def _is_a_header(file: File) -> bool:
    """Tells a header from a row of another table in which one cell happens to say `audio` or `file`."""
    return not any(map(_IS_A_VALUE.fullmatch, file.header.values()))


def _refuse_half_a_span(file: File) -> None:
    name, roles = file.file.name, file.roles
    if "start" in roles and "end" not in roles and "duration" not in file.header:
        raise WildlifeError(f"{name} has start times but no column named end. Add each row's end, in seconds.")
    if "end" in roles and "start" not in roles:
        raise WildlifeError(f"{name} has end times but no column named start. Add each row's start, in seconds.")


def _refuse_two_candidates(file: File) -> None:
    """Fails if two columns for the path, a time or the score differ. Names are compared later, as species."""
    candidates = _candidates(file.header)
    pairs = [(role, other) for role in candidates if role not in NAMES for other in candidates[role][1:]]
    for block in file.opened.blocks() if pairs else ():
        for role, other in pairs:
            if not all(_say_the_same(role, *cells) for cells in set(zip(block.cells(role), block.cells(other)))):
                raise WildlifeError(
                    f"{file.file.name} has both `{file.header[file.roles[role]]}` and `{file.header[other]}`, which "
                    f"differ, and either could be the {role}. Remove or rename the one that is not."
                )


def _say_the_same(role: str, one: str, other: str) -> bool:
    if role == "path":
        one, other = (folded_path(path).rpartition("/")[2] for path in (one, other))
    return one.strip() == other.strip()


def _possible_answers(file: File) -> dict[str, str]:
    """Returns the headings of the columns that are not read, but might be the model's answer, by column."""
    own_names = {column: role for role, column in file.roles.items()}
    used = set(file.roles.values())
    if not file.roles.keys().isdisjoint(("scientific_name", "common_name")):
        used.discard(file.roles.get("label", ""))
    answers = list(filterfalse(_NO_ANSWER.search, file.header))
    columns = [column for column in _predictions(answers) or answers if column not in used | _NO_CLASSES]
    return {own_names.get(column, column): file.header[column] for column in columns}


def _long(file: File) -> ResultFile:
    _refuse_half_a_span(file)
    _refuse_two_candidates(file)
    headings = _possible_answers(file)
    pairs: dict[str, set[tuple[int, str]]] = {column: set() for column in headings}
    all_labels: list[Label] = []

    def watch(block: Block, labels: Sequence[Label], classes: Numbers) -> None:
        all_labels[:] = labels
        for column, seen in pairs.items():
            if len(seen) < _MOST_PAIRS:
                seen.update(zip(classes.tolist(), block.cells(column)))

    result = read_long(file, watch=watch)
    if not headings and "channel" not in file.header:  # else another column may tell two such rows apart
        refuse_two_scores(result, file.file.name)
    answer = next(file.roles[role] for role in ("scientific_name", "common_name", *NAMES) if role in file.roles)
    return replace(result, answer_heading=file.header[answer], other_names=_with_labels(pairs, headings, all_labels))


def _with_labels(
    pairs: Mapping[str, set[tuple[int, str]]], headings: Mapping[str, str], labels: Sequence[Label]
) -> dict[str, set[tuple[Label, str]]]:
    """Keeps the columns that hold any words, under their headings."""
    return {
        headings[column]: {(labels[number], cell.strip()) for number, cell in seen if number >= 0}
        for column, seen in pairs.items()
        if any(cell.strip()[:1].isalpha() for _, cell in seen)
    }


def _wide(file: File) -> ResultFile:
    _refuse_half_a_span(file)
    _refuse_two_candidates(file)
    placed = {*file.roles, *(column for columns in _candidates(file.header).values() for column in columns)}
    others = [column for column in file.opened.columns if column not in _NO_CLASSES and column not in placed]
    result = read_wide(file, list(filterfalse(_ENDS_AS_NO_CLASS.search, others)))
    return result if "channel" in file.header else refuse_two_scores(result, file.file.name)


LONG = _PlainFormat("Plain table of results", "results", _long, sample="results.csv")
WIDE = _PlainFormat(
    "Plain table with a column for each species",
    "results",
    _wide,
    sample="results-wide.csv",
    only_if=_is_a_header,
    is_wide=True,
)
