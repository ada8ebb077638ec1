"""Reads labels from the names of folders: one for each species, or the two that BirdNET's review leaves in each."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Sequence

from wildlife_assets.core.errors import IF_UNLABELLED, WildlifeError, some
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.formats.manifests import Manifest
from wildlife_assets.formats.verifications import CLIP_NAME, REVIEW_FOLDERS, Verification, Verifications, reviewed
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.suites.golden.listing import MediaFiles
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.keys import keys_of, name_key, parse_label

SPECIES_FOLDERS = "A folder for each species"
_NAME_OF_LABELS = re.compile(r"(?i)^(labels?|annotations?|metadata|train|test|(ground.?)?truth|golden)\.")


def species_folders(place: GoldenLocation, media: MediaFiles, why_no_table: str = "") -> Manifest:
    """Lists each file with the name of its folder. `why_no_table` ends a refusal."""
    files = [path.split("/") for path in media.paths]
    if not files:
        raise WildlifeError(
            f"{place.folder} holds no manifest.csv, and no folders of recordings. Check the path.{why_no_table}"
        )
    depth = _depth_of_species(files)
    loose = ["/".join(parts) for parts in files if len(parts) == depth + 1]
    if loose:
        raise WildlifeError(
            f"{place.folder} holds no manifest.csv, and {loose[0]} is in no species' folder. "
            f"Add a manifest, or move each file into a folder named after its species.{why_no_table} " + IF_UNLABELLED
        )
    rows = [{"path": "/".join(parts), "label": unicodedata.normalize("NFC", parts[depth])} for parts in files]
    account = InputRead(place.name, SPECIES_FOLDERS, len(rows), "photo" if media.modality == "image" else "recording")
    return Manifest(Table(("path", "label"), [Record(place.folder, row) for row in rows]), account)


def review_folders(place: GoldenLocation, media: MediaFiles) -> Verifications | None:
    """Reads `Species/Positive` and `Species/Negative` as a yes or no on each whole clip, if the set has them."""
    reviews = {path: reviewed(f"{place.name}/{path}") for path in media.paths}
    answers = [
        Verification(path, None, None, *review, place=place.folder) for path, review in reviews.items() if review
    ]
    # Folders named positive and negative may also be the two classes of a set.
    is_by_birdnet = any(CLIP_NAME.fullmatch(posixpath.basename(answer.path)) for answer in answers)
    if not (is_by_birdnet or len({answer.label for answer in answers}) > 1):
        return None
    return Verifications(answers, InputRead(place.name, REVIEW_FOLDERS, len(answers), "answer"))


def refuse_if_they_disagree(dataset: Dataset, unlisted: Sequence[str]) -> None:
    """Fails if a table that was merely found among species' folders lists fewer files than they hold, or other labels.

    Such a table is as likely a list of mistakes, or an export, as it is the truth.
    """
    if _NAME_OF_LABELS.search(posixpath.basename(str(dataset.source))):
        return
    in_folders = _in_species_folders(dataset)
    others = [item.id for item, name in in_folders if f", {name}, " not in f", {item.label}, "]
    if in_folders and (unlisted or others):
        raise WildlifeError(
            f"{dataset.source} and the species' folders beside it disagree on {some([*others, *unlisted], 5)}. "
            "If that table is the truth, give its own path or name it manifest. If not, move it out of the folder."
        )


def _in_species_folders(dataset: Dataset) -> list[tuple[Item, str]]:
    """Returns each item whose folder is named after one of the set's species, with that species."""
    names = {key: label.name for label in dataset.labels.values() for key in keys_of(label)}
    keys = ((item, name_key(parse_label(item.path.parent.name).name)) for item in dataset.items)
    return [(item, names[key]) for item, key in keys if key in names]


def _depth_of_species(files: Sequence[list[str]]) -> int:
    """Counts the folders, such as audio/, that lie around all of the species' folders."""
    depth = 0
    while len({parts[depth] for parts in files}) == 1 and min(map(len, files)) > depth + 2:
        depth += 1
    return depth
