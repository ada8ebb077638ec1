"""Reads a COCO Camera Traps file as the rows of a manifest."""

from __future__ import annotations

from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.formats.manifests import Manifest
from wildlife_assets.tables.json_rows import cell_text
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.keys import name_key

_NOT_KEPT = {"species", "scientific_name", "common_name", "species_code", "license", "start", "end"}
"""An image's other fields, such as `location`, stay as columns. These would overrule its annotations or its credit."""


def _read(found: Recognised[Manifest]) -> Manifest:
    """Makes a row for each photo and species."""
    coco, name = found.file.json, found.file.name
    try:
        folder, species = _images_folder(found.file.path, coco), _species_by_image(coco, name)
        of_sequence = _labelled_by_sequence(coco)
        records = [
            Record(f"{name}, image {number}", {**_cells(image, folder, of_sequence), "label": label})
            for number, image in enumerate(coco["images"], start=1)
            for label in species[str(image["id"])] or [""]
        ]
    except (KeyError, TypeError, AttributeError) as error:
        raise WildlifeError(
            f"{name} is not valid COCO JSON ({error!r}). Each image needs an id and a file_name, each category an id "
            "and a name, and each annotation the image_id and category_id of ones that are listed."
        ) from None
    columns = tuple(dict.fromkeys(["path", "label", *(key for row in records for key in row.cells)]))
    unlabelled = (folder + image["file_name"].strip() for image in coco["images"] if not species[str(image["id"])])
    return Manifest(Table(columns, records), found.account(len(species), "photo"), unlabelled=frozenset(unlabelled))


def _labelled_by_sequence(coco: Row) -> set[str]:
    return {str(each["image_id"]) for each in coco["annotations"] if each.get("sequence_level_annotation")}


def _images_folder(path: Path, coco: Row) -> str:
    """Returns where the file names start: beside the file, or in one of the folders that COCO sets come with."""
    first = [image["file_name"].replace("\\", "/") for image in coco["images"][:1]]
    usual = ("", "images/", f"{path.stem}/", "../images/")
    return next((folder for folder in usual for name in first if (path.parent / folder / name).exists()), "")


def _species_by_image(coco: Row, name: str) -> dict[str, list[str]]:
    """Lists each photo's species. An empty frame has the one label "", and an unlabelled photo has none.

    A photo with no annotation is an empty frame, unless the file has a category for those.
    """
    species = {str(each["id"]): _species(each["name"].strip()) for each in coco["categories"]}
    seen: dict[str, set[str]] = {str(image["id"]): set() for image in coco["images"]}
    if len(seen) < len(coco["images"]):
        raise WildlifeError(f"{name} gives one id to several images. Give each its own.")
    for each in coco["annotations"]:
        seen[str(each["image_id"])].add(species[str(each["category_id"])])
    unannotated = [] if "" in species.values() else [""]
    return {id: (sorted(labels - {""}) or [""]) if labels else unannotated for id, labels in seen.items()}


def _species(category: str) -> str:
    return "" if name_key(category) in ("empty", "blank") else category


def _cells(image: Row, folder: str, of_sequence: set[str]) -> dict[str, str]:
    """Returns a photo's columns. `of_sequence` has the ids of those whose labels are of their whole sequence."""
    cells = {key.lower(): cell_text(value) for key, value in image.items() if key.lower() not in _NOT_KEPT}
    sequence = cells.get("seq_id", "")
    return {
        **({"camera": cells["location"]} if "location" in cells else {}),
        **cells,
        "path": folder + image["file_name"].strip(),
        "group": sequence,
        "sequence": sequence,
        "sequence_level": "true" if sequence and str(image["id"]) in of_sequence else "",
    }


COCO = Format(
    "COCO Camera Traps", "labels", _read, sample="coco-labels.json", keys=["images", "annotations", "categories"]
)
