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
STATION_FOLDERS = "A folder for each station and species, as in camtrapR"
_STATION = re.compile(
    r"(?i:station|site|camera|cam|trap|deployment|location|plot)([\W_]+\w.*|[A-Z\d].*)|[A-Za-z]{1,4}[-_ ]?\d+[A-Za-z]?"
)
_RENAMED = re.compile(r"(.+__\d{4}-\d\d-\d\d__\d\d-\d\d)-\d\d\(\d+\).*")
"""camtrapR's name for a photo, up to the minute. It numbers the photos of one minute."""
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


def station_folders(place: GoldenLocation, media: MediaFiles) -> Manifest | None:
    """Reads photos in `Station/Species/` or `Station/Camera/Species/`, if that is how they lie.

    A photo of two species is copied into the folder of each, and is read as one.
    """
    files = [path.split("/") for path in media.paths]
    depth = _depth_of_species(files) if files else 0
    loose = [path for path, parts in zip(media.paths, files) if len(parts) == depth + 2]
    if media.modality != "image" or not _are_by_station([parts[depth:] for parts in files if len(parts) != depth + 2]):
        return None
    if loose:
        raise WildlifeError(
            f"{place.folder} has a folder for each station and species, but {some(loose, 3)} is in no species' "
            "folder. Move each such photo into one, or out of the set."
        )
    hashes, first = place.hashes(media.paths), dict[object, str]()
    rows = []
    for path, parts in zip(media.paths, files):
        camera, renamed = "/".join(parts[depth:-2]), _RENAMED.fullmatch(parts[-1])
        same = first.setdefault((camera, parts[-1], hashes[path] or path), path)
        label = unicodedata.normalize("NFC", parts[-2])
        rows.append({"path": same, "label": label, "camera": camera, "sequence": renamed[1] if renamed else ""})
    table = Table(tuple(rows[0]), [Record(place.folder, row) for row in rows])
    copies = tuple(sorted(set(media.paths) - set(first.values())))
    return Manifest(table, InputRead(place.name, STATION_FOLDERS, len(first), "photo"), companions=copies)


def _are_by_station(files: Sequence[list[str]]) -> bool:
    """Tells stations from species that have folders within, by camtrapR's names for photos or by those of stations."""
    if not files or not set(map(len, files)) <= {3, 4}:
        return False
    outer, inner = ({parts[at] for parts in files} for at in (0, -2))
    if all(parts[-1].startswith(f"{parts[0]}__") for parts in files):
        return True
    return all(map(_STATION.fullmatch, outer)) and not any(map(_STATION.fullmatch, inner))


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
