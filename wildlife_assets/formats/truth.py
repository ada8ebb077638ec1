"""Tells people's labels from a model's results. Whatever has a score is no truth, unless a person checked each row."""

from __future__ import annotations

import re
from contextlib import suppress

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.formats.entry import InputFile, own_signatures, recognise
from wildlife_assets.formats.known import RESULT_FORMATS
from wildlife_assets.formats.manifests import FLAGS, SPECIES_COLUMNS
from wildlife_assets.tables.reader import Table

_SCORED_LINE = re.compile(r"\s*[\d.,]+\t[\d.,]+\t[^\t\n]*(\t[\d.,]+|\(0\.\d+\))[\t ]*(\n|$)")
"""Audacity's layout, with a score after the label."""
_NAME_OF_RESULTS = re.compile(r"(?i)[._](birdnet|results|detections|predictions)\.")
_FRACTION = re.compile(r"-?\d*[.,]\d*[1-9]\d*(e-?\d+)?|\de-\d+", re.IGNORECASE)
_NO_CLASSES = {"", "path", "start", "end", "duration", "lat", "lon", "latitude", "longitude"}


def sign_of_results(file: InputFile) -> str | None:
    """Says what marks a file as a model's results, such as `the score column Confidence`."""
    if file.text is not None and not file.text.strip():  # as tools leave it for a silent recording
        return "the name of a result file" if _NAME_OF_RESULTS.search(file.short_name) else None
    if _SCORED_LINE.match(file.text or "") or _has_scored_boxes(file):
        return "scores"
    if file.score_heading:
        return f"the score column {file.score_heading}"
    # Our plain tables of results have the columns of labels too, so they are told only by their scores.
    found = recognise(file, own_signatures(RESULT_FORMATS, file))
    return f"the layout of {found.format.name}" if found else None


def has_a_score_for_each_class(table: Table) -> bool:
    """Tells a wide table of results from one of labels, whose columns hold 0 and 1."""
    columns = [column for column in table.columns if column not in _NO_CLASSES]
    if not set(SPECIES_COLUMNS).isdisjoint(columns):
        return False
    scored = [column for column in columns if any(_FRACTION.fullmatch(row[column]) for row in table.records)]
    flagged = [column for column in columns if all(row[column].lower() in FLAGS for row in table.records)]
    return len(scored) > len(flagged) and len(scored) + len(flagged) == len(columns)


def has_own_truth(file: InputFile) -> bool:
    """Tells whether a table keeps the truth in a column apart from a model's answer, to which its score belongs."""
    return any(column.startswith(("true_", "pred")) for column in file.scored_header)


def _has_scored_boxes(file: InputFile) -> bool:
    with suppress(WildlifeError, KeyError, TypeError):
        return any("score" in each for each in file.json["annotations"])
    return False
