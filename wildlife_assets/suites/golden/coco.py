"""This module reads a COCO Camera Traps file as the rows of a manifest."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_json, read_text
from wildlife_assets.tables.json_rows import cell_text
from wildlife_assets.tables.reader import Record, Table
from wildlife_assets.taxonomy.keys import name_key

_NOT_KEPT = {"species", "scientific_name", "common_name", "species_code", "license", "start", "end"}
"""An image's other fields, such as `location`, stay as columns. These would overrule its annotations or its credit."""


def coco_table(path: Path, name: str, left_out: Counter[str]) -> Table | None:
    """Returns a row for each photo and species, or None if the file is no such JSON.

    A photo with no annotation is empty, unless the file has a category for that: then it is unlabelled, and left out.
    """
    try:
        coco = read_json(path, read_text) if name.lower().removesuffix(".gz").endswith(".json") else {}
    except WildlifeError:  # the table reader knows further layouts, and says what is wrong
        return None
    if not {"images", "annotations", "categories"} <= coco.keys():
        return None
    try:
        return _table(coco, name, left_out, _images_folder(path, coco))
    except (KeyError, TypeError, AttributeError) as error:
        raise WildlifeError(
            f"{name} is not valid COCO JSON ({error!r}). Each image needs an id and a file_name, each category an id "
            "and a name, and each annotation the image_id and category_id of ones that are listed."
        ) from None


def _images_folder(path: Path, coco: Row) -> str:
    """Returns where the file names start: beside the file, or in one of the folders that COCO sets come with."""
    first = [image["file_name"].replace("\\", "/") for image in coco["images"][:1]]
    usual = ("", "images/", f"{path.stem}/", "../images/")
    return next((folder for folder in usual for name in first if (path.parent / folder / name).exists()), "")


def _table(coco: Row, name: str, left_out: Counter[str], folder: str) -> Table:
    given = {str(each["id"]): each["name"].strip() for each in coco["categories"]}
    species = {id: "" if name_key(label) in ("empty", "blank") else label for id, label in given.items()}
    seen: dict[str, set[str]] = {str(image["id"]): set() for image in coco["images"]}
    if len(seen) < len(coco["images"]):
        raise WildlifeError(f"{name} gives one id to several images. Give each its own.")
    for each in coco["annotations"]:
        seen[str(each["image_id"])].add(species[str(each["category_id"])])
    records = []
    for number, image in enumerate(coco["images"], start=1):
        if not (labels := seen[str(image["id"])]) and "" in species.values():
            left_out["photos with no annotation"] += 1
            continue
        cells = {key.lower(): cell_text(value) for key, value in image.items() if key.lower() not in _NOT_KEPT}
        cells.update(path=folder + image["file_name"].strip(), group=cells.get("seq_id", ""))
        records += [
            Record(f"{name}, image {number}", {**cells, "label": label}) for label in sorted(labels - {""}) or [""]
        ]
    return Table(tuple(dict.fromkeys(["path", "label", *(key for row in records for key in row.cells)])), records)
