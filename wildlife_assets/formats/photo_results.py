"""The result files of camera-trap tools: SpeciesNet, MegaDetector and AddaxAI, DeepFaune and CameraTrapDetectoR."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.labels import Label
from wildlife_assets.formats.entry import Format, Recognised
from wildlife_assets.formats.result_json import as_written_by, finite
from wildlife_assets.formats.result_tables import read_long, usual_label
from wildlife_assets.formats.results import Found, ResultFile, Rows
from wildlife_assets.tables.reader import Block, tidy_cells
from wildlife_assets.taxonomy.keys import EMPTY_WORDS, HUMAN_WORDS, VEHICLE_WORDS, name_key, parse_label
from wildlife_assets.taxonomy.kinds import ABOVE_SPECIES

File = Recognised[ResultFile]
BLANK, ANIMAL, VEHICLE, PERSON = Label("blank"), Label("animal"), Label("vehicle"), Label("person", common="human")
_RANKS = (*ABOVE_SPECIES, "species")
_NO_RESULT = "no cv result"
_USUAL_BOX_THRESHOLD = 0.2
"""MegaDetector's advice for its versions 5 and later, where a file states none."""
_WHOLE_PHOTO = "whole_image_classification"
_DEEPFAUNE_WORDS = {
    **dict.fromkeys(EMPTY_WORDS, BLANK),
    **dict.fromkeys(("undefined", "indefini", "indeterminato", "undefiniert"), ANIMAL),
    **dict.fromkeys(HUMAN_WORDS, PERSON),
    **dict.fromkeys(VEHICLE_WORDS, VEHICLE),
}


class _Taxon(NamedTuple):
    label: Label
    lineage: tuple[str, ...] | None
    """Its names from the class down, as far as it goes. It is empty for any animal, and None if it is not known."""

    def is_above(self, other: _Taxon) -> bool:
        """Tells whether another answer says all that this one does, and more."""
        if self.lineage is None or self.label == other.label or other.label in (PERSON, VEHICLE):
            return False
        return not self.lineage or (other.lineage or ())[: len(self.lineage)] == self.lineage


_Guesses = Sequence[tuple[_Taxon, float]]
"""The classes that a model gives one box or one photo, with their scores."""


@lru_cache(maxsize=1 << 14)
def _taxon(name: str) -> _Taxon:
    """Reads a class, which is a bare name or SpeciesNet's `id;class;order;family;genus;species;common name`."""
    label = PERSON if name.casefold() in ("person", "human") else parse_label(name)
    if name_key(label.name) == ANIMAL.name:
        return _Taxon(label, ())
    names = [part.strip() for part in name.split(";")[1:-1]] if name.count(";") == 6 else []
    while names and not names[-1]:
        names.pop()
    return _Taxon(label, tuple(names) if names and label.name != _NO_RESULT else None)


def _described(taxon: _Taxon) -> Row:
    if taxon.lineage is None:
        return {"rank": "unknown"} if taxon.label.name == _NO_RESULT else {}
    if not taxon.lineage:
        return {"rank": "animal"}
    names = {rank: name.capitalize() for rank, name in zip(_RANKS, taxon.lineage) if name}
    species = {"species": taxon.label.scientific} if "species" in names else {}
    return {"rank": _RANKS[len(taxon.lineage) - 1], **names, **species}


def _top(guesses: _Guesses) -> tuple[_Taxon, float]:
    return max(guesses, key=lambda guess: guess[1])


def _of_photo(boxes: Sequence[_Guesses]) -> _Guesses:
    """Joins the answers for a photo's boxes. One that says less than another, as `blank` does, gives way."""
    for vague in (BLANK.name, _NO_RESULT):
        boxes = [box for box in boxes if _top(box)[0].label.name != vague] or boxes
    tops = [_top(box)[0] for box in boxes]
    return [guess for box, top in zip(boxes, tops) if not any(map(top.is_above, tops)) for guess in box]


def _blank(detections: Sequence[Row]) -> _Guesses:
    """Returns the answer for a photo with no box that counts. It is the surer, the fainter the best box is."""
    return [(_taxon(BLANK.name), round(1 - max((finite(box["conf"]) for box in detections), default=0), 6))]


def _of_boxes_alone(detections: Sequence[Row], names: Sequence[str], threshold: float) -> _Guesses:
    """Answers with every box's category. In a photo whose boxes are all under the threshold, `blank` ranks first."""
    guesses = [(_taxon(name), finite(box["conf"])) for name, box in zip(names, detections)]
    if any(score >= threshold for _, score in guesses):
        return guesses
    ((blank, score),) = _blank(detections)
    return [(blank, max(score, threshold)), *guesses]


_rows = lru_cache(maxsize=1 << 10)(Rows.of)
"""Most photos are blanks with the same answer, and share its arrays."""


class _Photos:
    """Gathers a file's answers, photo by photo."""

    def __init__(self, file: File) -> None:
        self.result, self._name = ResultFile(cut_off=0.0, counts_photos=True), file.file.name
        self._answers: dict[str, list[Found]] = {}

    def add(self, path: str, guesses: _Guesses, boxes: list[Row]) -> None:
        found = [Found(taxon.label, score) for taxon, score in guesses]
        if self._answers.setdefault(path, found) != found:
            raise WildlifeError(f"{self._name} has two different results for {path}. Keep one run's.")
        self.result.rows[path] = _rows(tuple(found))
        if boxes:
            self.result.boxes[path] = boxes
        for taxon, _ in guesses:
            if taxon.label.line not in self.result.taxa and _described(taxon):
                self.result.taxa[taxon.label.line] = _described(taxon)

    def fail(self, path: str, sign: str) -> None:
        self.add(path, [], [])
        self.result.failed[path] = sign


def _drawn(detections: Sequence[Row], names: Sequence[str], guesses: Sequence[_Guesses], threshold: float) -> list[Row]:
    """Returns the boxes worth drawing, each under its best class or else its category. A person's stays a person's."""
    drawn = []
    for box, name, own in zip(detections, names, guesses):
        if "bbox" in box and name != _WHOLE_PHOTO and finite(box["conf"]) >= threshold:
            category = _taxon(name), finite(box["conf"])
            taxon, score = _top(own) if own and category[0].label != PERSON else category
            left, top, width, height = (round(finite(value), 4) for value in box["bbox"])
            drawn.append({"label": taxon.label.line, "score": round(score, 4), "box": [left, top, width, height]})
    return drawn


def _listed(classifications: Row) -> _Guesses:
    classes, scores = classifications["classes"], classifications["scores"]
    if len(classes) != len(scores):
        raise ValueError(f"it has {len(classes)} classes with {len(scores)} scores")
    return [(_taxon(name), finite(score)) for name, score in zip(classes, scores)]


def _speciesnet_box(box: Row) -> _Guesses:
    if "processed_classification" in box:
        return [(_taxon(box["processed_classification"]["class"]), finite(box["processed_classification"]["score"]))]
    return _listed(box["raw_classifications"]) if "raw_classifications" in box else []


def _speciesnet_photo(entry: Row, of_boxes: Sequence[_Guesses]) -> _Guesses:
    """Returns the ensemble's answer where there is one, and else the classifier's. Version 5 answers for each box."""
    if "prediction" in entry:
        return [(_taxon(entry["prediction"]), finite(entry["prediction_score"]))]
    if "classifications" in entry:
        return _listed(entry["classifications"])
    return _of_photo(list(filter(None, of_boxes))) or _blank(entry["detections"])


def _speciesnet(file: File) -> ResultFile:
    photos = _Photos(file)
    with as_written_by("SpeciesNet", file):
        entries = file.file.json["predictions"]
        is_alone = photos.result.has_boxes_alone = _has_boxes(entries) and not any(map(_is_classified, entries))
        for entry in entries:
            if entry.get("failures"):
                photos.fail(str(entry["filepath"]), f"failures: {', '.join(entry['failures'])}")
                continue
            detections = entry.get("detections") or []
            names, of_boxes = [box.get("label", ANIMAL.name) for box in detections], [*map(_speciesnet_box, detections)]
            if is_alone:
                guesses = _of_boxes_alone(entry["detections"], names, _USUAL_BOX_THRESHOLD)
            else:
                guesses = _speciesnet_photo(entry, of_boxes)
            photos.add(str(entry["filepath"]), guesses, _drawn(detections, names, of_boxes, _USUAL_BOX_THRESHOLD))
    return photos.result


def _has_boxes(photos: Sequence[Row]) -> bool:
    return any(photo.get("detections") for photo in photos)


def _is_classified(photo: Row) -> bool:
    keys = {"prediction", "classifications", "raw_classifications", "processed_classification"}
    return any(each.get(key) for each in (photo, *(photo.get("detections") or ())) for key in keys)


def _megadetector(file: File) -> ResultFile:
    photos, content = _Photos(file), file.file.json
    with as_written_by("MegaDetector", file):
        threshold, classes = _box_threshold(content), _megadetector_classes(content)
        categories = content["detection_categories"]
        is_alone = not any(map(_is_classified, content["images"]))
        for image in content["images"]:
            path, detections, failure = str(image["file"]), image.get("detections"), _failure(image, file)
            if failure:
                photos.fail(path, failure)
                continue
            names = [categories[str(box["category"])] for box in detections]
            of_boxes = [_megadetector_box(box, classes) for box in detections]
            answer = _of_boxes_alone if is_alone else partial(_of_classified_boxes, of_boxes)
            photos.add(path, answer(detections, names, threshold), _drawn(detections, names, of_boxes, threshold))
        # Older releases of AddaxAI make each species a category of boxes.
        is_detector = is_alone and {_taxon(name).label for name in categories.values()} <= {ANIMAL, PERSON, VEHICLE}
    transform = f"a box counts from {threshold:g}, and a photo with none is blank"
    return replace(photos.result, transform=transform, has_boxes_alone=is_detector)


def _box_threshold(content: Row) -> float:
    about = (content.get("info") or {}).get("detector_metadata") or {}
    return finite(about.get("typical_detection_threshold", _USUAL_BOX_THRESHOLD))


def _failure(image: Row, file: File) -> str:
    """Returns why MegaDetector has no result for a photo, if so. A photo that was corrected in AddaxAI is refused."""
    if image.get("manually_checked"):
        raise WildlifeError(
            f"{file.file.name} holds a person's corrections, as for {image['file']}. Give the model's own results."
        )
    return str(image.get("failure") or ("no list of detections" if image.get("detections") is None else ""))


def _megadetector_classes(content: Row) -> dict[str, _Taxon]:
    """Returns each class by its number. SpeciesNet's full name, where it is the description, gives the lineage."""
    described = content.get("classification_category_descriptions") or {}
    classes = {}
    for number, name in (content.get("classification_categories") or {}).items():
        full = str(described.get(number, ""))
        is_its_own = full.count(";") == 6 and "|" not in full and name_key(full.rpartition(";")[2]) == name_key(name)
        classes[number] = _taxon(full if is_its_own else name)
    return classes


def _megadetector_box(box: Row, classes: dict[str, _Taxon]) -> _Guesses:
    return [(classes[str(number)], finite(score)) for number, score in box.get("classifications") or ()]


def _of_classified_boxes(
    of_boxes: Sequence[_Guesses], detections: Sequence[Row], names: Sequence[str], threshold: float
) -> _Guesses:
    """Answers with the boxes that reach the threshold. One that was not classified stands for its category."""
    counted = [
        own or [(_taxon(name), finite(box["conf"]))]
        for box, name, own in zip(detections, names, of_boxes)
        if finite(box["conf"]) >= threshold
    ]
    return _of_photo(counted) or _blank(detections)


def _deepfaune(file: File) -> ResultFile:
    """Reads its final answer, which is that of the photo's sequence. `undefined` is an animal that it is unsure of."""

    def label_of(name: str) -> Label | None:
        if not name:
            raise ValueError("there is no prediction. Let DeepFaune finish, and export again.")
        return _DEEPFAUNE_WORDS.get(name_key(name)) or usual_label(name)

    people: dict[str, list[Row]] = {}
    result = read_long(file, label_of, names=["label"], watch=lambda block, *_: people.update(_deepfaune_people(block)))
    for path, rows in result.rows.items():
        if (rows.scores > 1).any():
            raise WildlifeError(
                f"{file.file.name} has a score over 1 for {path}, which is how DeepFaune marks a person's correction. "
                "Export the results before anyone corrects them."
            )
    return replace(result, cut_off=0.0, taxa={ANIMAL.line: {"rank": "animal"}}, boxes=people)


def _deepfaune_people(block: Block) -> dict[str, list[Row]]:
    """Marks each photo in which it saw a person, whatever its answer for the sequence. It does not say where."""
    whole_photo = [{"label": PERSON.line, "score": 1.0, "box": [0, 0, 1, 1]}]
    rows = zip(*(tidy_cells(block.cells(column)) for column in ("path", "humancount", "predictionbase")))
    return {path: whole_photo for path, count, answer in rows if count.strip("0.,") or name_key(answer) in HUMAN_WORDS}


def _camera_trap_detector(file: File) -> ResultFile:
    result = read_long(file)
    for path, rows in result.rows.items():
        if any(label.name in ("image_error", "NA") for label in rows.reported()):
            result.failed[path] = "image_error"
    return result


def _is_of_speciesnet(file: File) -> bool:
    entries: Any = file.file.json["predictions"]
    first = entries[0] if entries and isinstance(entries, list) else None
    own_keys = {"classifications", "prediction_score", "failures", "detections"}
    return isinstance(first, dict) and "filepath" in first and not own_keys.isdisjoint(first)


SPECIESNET = Format(
    "SpeciesNet JSON",
    "results",
    _speciesnet,
    sample="speciesnet.json",
    keys=["predictions"],
    only_if=_is_of_speciesnet,
)
MEGADETECTOR = Format(
    "MegaDetector JSON",
    "results",
    _megadetector,
    sample="megadetector.json",
    keys=["images", "detection_categories"],
)
DEEPFAUNE = Format(
    "DeepFaune table",
    "results",
    _deepfaune,
    sample="deepfaune.csv",
    columns={"path": ["filename"], "label": ["prediction"], "score": ["score"]},
    needs=["path", "label", "score", "predictionbase", "scorebase"],
)
CAMERA_TRAP_DETECTOR = Format(
    "CameraTrapDetectoR predictions",
    "results",
    _camera_trap_detector,
    sample="species_v2_model_predictions.csv",
    columns={"path": ["filename"], "label": ["prediction"], "score": ["confidence_in_pred", "confidence_score"]},
    needs=["path", "label", "score", "certainty"],
)
