"""Reads a field set, which is recordings or photos that nobody has labelled, and a person's answers about it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from wildlife_assets.config.defaults import ACCEPTED_FILE
from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.inputs import InputRead
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import TaskSet
from wildlife_assets.formats.entry import InputFile, own_signatures, recognise
from wildlife_assets.formats.known import CAMERA_TRAP_FORMATS
from wildlife_assets.formats.verifications import Verification, placed, read_verifications
from wildlife_assets.suites.dataset import SPECIES, Dataset
from wildlife_assets.suites.golden import listing, photos
from wildlife_assets.suites.golden.checks import add_checked
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.rows import item_of, slices_in, unified_labels
from wildlife_assets.suites.golden.sources import read_manifest, table_given
from wildlife_assets.tables.reader import Record, Table

_FORMAT = "Field set; no labels are read"
_OF_BURSTS = ("sequence", "camera")
_LONGEST_HEADER = 4096


def read(config: SuiteConfig, workspace: Workspace) -> Dataset:
    """Reads the files that a manifest lists, or all below a folder. Any labels that lie there are not used."""
    place = GoldenLocation(config.dataset.path or "", workspace)
    for path in answer_paths(config, workspace)[1:]:
        if not path.exists():
            log.warning("%s does not exist, so it gives no answers. Check the path.", path)
    dataset = Dataset(place.manifest or place.folder, SPECIES, "")
    table = _listed(place, dataset) if place.manifest else _found(place, dataset, answer_paths(config, workspace))
    if not table.records:
        raise WildlifeError(f"{dataset.source} has no recordings or photos. Check the path.")
    items = {item.id: replace(item, annotations=()) for item in (item_of(row, "", place) for row in table.records)}
    add_checked(dataset, list(items.values()), place, config.dataset.exclude)
    dataset.slices = slices_in(table, config, place, str(dataset.source))
    photos.add_cameras_and_sequences(dataset, table, place)
    unified_labels([], config, place, dataset)
    if not place.remote:
        dataset.files.append(Path(place.beside(ACCEPTED_FILE)))
    return dataset


def _listed(place: GoldenLocation, dataset: Dataset) -> Table:
    name = table_given(place)
    manifest = read_manifest(InputFile(place.local(name), name))
    manifest, videos = photos.without_unjudged(replace(manifest, unlabelled=frozenset()))
    dataset.left_out += manifest.left_out + listing.left_out(videos, "image", videos)
    dataset.inputs.append(replace(manifest.account, format=_FORMAT, columns={}))
    return manifest.table


def _found(place: GoldenLocation, dataset: Dataset, answers: Sequence[Path]) -> Table:
    """Lists a folder's media, with each file's top `folder` as a column to slice by."""
    own = [path.relative_to(place.folder).as_posix() for path in answers if path.is_relative_to(place.folder)]
    media = listing.media_files(place, without=own)
    empty = {path: "empty files" for path in media.paths if not place.remote and _is_empty(place, path)}
    dataset.left_out += media.left_out + listing.left_out(empty, media.modality, empty)
    media = replace(media, paths=[path for path in media.paths if path not in empty])
    noun = "recording" if media.modality == "audio" else "photo"
    dataset.inputs.append(InputRead(place.name, _FORMAT, len(media.paths), noun))
    bursts = _bursts(place) if media.modality == "image" else {}
    rows = [
        {"path": path, "folder": path.rpartition("/")[0].partition("/")[0], **bursts.get(path, {})}
        for path in media.paths
    ]
    return Table(("path", "folder", *(_OF_BURSTS if bursts else ())), [Record(place.folder, row) for row in rows])


def _is_empty(place: GoldenLocation, path: str) -> bool:
    """Tells what a device leaves as its battery dies: a file with no bytes, or a WAV header with no sound after it."""
    with suppress(OSError):  # any other fault is reported with the rest
        if os.path.getsize(place.beside(path)) <= _LONGEST_HEADER:
            content = Path(place.beside(path)).read_bytes()
            return not content or (content.startswith(b"RIFF") and content[-8:-4] == b"data")
    return False


def _bursts(place: GoldenLocation) -> dict[str, dict[str, str]]:
    """Returns each photo's sequence and camera, where the folder has another tool's export that gives those."""
    for name in place.files():
        if "/" not in name and name.lower().removesuffix(".gz").endswith((".csv", ".json")):
            file = InputFile(place.local(place.beside(name)), place.beside(name))
            found = recognise(file, own_signatures(CAMERA_TRAP_FORMATS, file))
            if found:
                rows = found.read().table.records
                return {place.locate(row["path"])[0]: {each: row[each] for each in _OF_BURSTS} for row in rows}
    return {}


def answer_paths(config: SuiteConfig, workspace: Workspace) -> list[Path]:
    return [workspace.path(path) for path in config.dataset.verifications]


@dataclass(frozen=True)
class Verified:
    """The answers about a set's files, each under its file's own path."""

    answers: Sequence[Verification] = ()
    elsewhere: int = 0
    """How many more are about files that the set lacks, or that have changed since."""
    inputs: Sequence[InputRead] = ()


def read_answers(paths: Sequence[Path], tasks: TaskSet) -> Verified:
    hashes = {id: task.digest for id, task in tasks.by_id.items()} if paths else {}
    answers, elsewhere, inputs = [], 0, []
    for path in paths:
        found = read_verifications(path)
        inside, outside = placed(found, hashes)
        answers += inside
        elsewhere += len(outside)
        inputs.append(found.account)
    return Verified(answers, elsewhere, inputs)
