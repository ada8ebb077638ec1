"""What the readers of camera-trap labels share: a labelled photo, where it lies here, and its rows in a manifest."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError, plural, some
from wildlife_assets.core.files import folded_path
from wildlife_assets.core.pinned import files_below
from wildlife_assets.formats.entry import InputFile, Recognised
from wildlife_assets.formats.manifests import Manifest
from wildlife_assets.tables.reader import Record, Table

Names = Mapping[str, str]
"""One label, as the cells of a plain manifest. That of a blank has none."""
BLANK: Names = {}
MAYBE_A_PERSON: Names = {"secondary_labels": "human"}
"""For a photo in which only a machine saw a person. That is no truth, but it keeps the photo off every page."""


@dataclass
class Photo:
    """One photo of a table of labels. It has no `labels` if no person has looked at it."""

    place: str
    path: str
    camera: str
    sequence: str
    labels: Sequence[Names]
    is_sequence_level: bool = False
    """Whether its labels are those of its whole sequence."""
    other_cells: Mapping[str, str] = field(default_factory=dict)
    other_names: Sequence[str] = ()
    """The names that a download may have given it, if `path` is only a file's name."""

    def rows(self) -> Iterator[Record]:
        own = {"path": self.path, "camera": self.camera, "sequence": self.sequence}
        own["sequence_level"] = "true" if self.is_sequence_level else ""
        for names in self.labels or [BLANK]:
            yield Record(self.place, {**self.other_cells, **own, **names})


def manifest_of(found: Recognised[Manifest], photos: Sequence[Photo], here: Sequence[Photo] | None = None) -> Manifest:
    """Makes the rows of the photos that are `here`, by default all. The account is of all that the table has."""
    here = photos if here is None else here
    records = [row for photo in here for row in photo.rows()]
    columns = tuple(dict.fromkeys(["path", "label", *(column for row in records for column in row.cells)]))
    account = replace(found.account(len(photos), "photo"), transform=_counted(photos))
    absent = Counter({"photos that have not been downloaded into the folder": len(photos) - len(here)})
    unlabelled = frozenset(photo.path for photo in here if not photo.labels)
    return Manifest(Table(columns, records), account, +absent, unlabelled)


def _counted(photos: Sequence[Photo]) -> str:
    sequences = len({(photo.camera, photo.sequence) for photo in photos if photo.sequence})
    blanks = sum(list(photo.labels) == [BLANK] for photo in photos)
    return ", ".join([*([plural(sequences, "sequence")] if sequences else []), plural(blanks, "blank photo")])


def distinct(labels: Iterable[Names]) -> list[Names]:
    """Drops repeats, such as one for each animal, and a blank beside any other label."""
    found = list({tuple(names.items()): names for names in labels}.values())
    return [names for names in found if names] or found


def beside(file: InputFile, name: str) -> Path | None:
    """Finds another file of the same export, which may be gzipped."""
    return next(filter(Path.is_file, (file.path.with_name(name + packed) for packed in ("", ".gz"))), None)


def downloaded(file: InputFile, photos: Sequence[Photo]) -> list[Photo]:
    """Returns those of a platform's photos that lie below its table, each with its path there."""
    copies = _Copies(file.path.parent, photos)
    found = [replace(photo, path=path) for photo in photos for path in copies.of(photo)]
    if photos and not found:
        raise WildlifeError(
            f"{file.name} labels {plural(len(photos), 'photo')} ({_counted(photos)}), but none is in its folder. "
            f"Download them to anywhere below it, under their own names, such as {photos[0].path}."
        )
    return found


class _Copies:
    """The files below a folder, by name. Cameras repeat their names, so a folder named after one may have to decide."""

    def __init__(self, folder: Path, photos: Iterable[Photo]) -> None:
        self._by_name = defaultdict(list)
        for path in files_below(folder):
            self._by_name[folded_path(path.name)].append(path.relative_to(folder).as_posix())
        self._cameras_using = defaultdict(list)
        for photo in photos:
            self._cameras_using[folded_path(photo.path)].append(photo.camera)

    def of(self, photo: Photo) -> list[str]:
        """Returns the photo's path, or nothing."""
        if not photo.other_names:
            return [photo.path]
        by_id = next(filter(None, (self._by_name.get(folded_path(name)) for name in photo.other_names)), None)
        return by_id[:1] if by_id else self._by_own_name(photo)

    def _by_own_name(self, photo: Photo) -> list[str]:
        name = folded_path(photo.path)
        paths, cameras = self._by_name.get(name, []), self._cameras_using[name]
        if len(paths) < 2 and len(cameras) < 2:
            return paths
        own = _in_folder(photo.camera, paths)
        if len(own) == 1 == cameras.count(photo.camera):
            return own
        unclaimed = own or set(paths).difference(*(_in_folder(camera, paths) for camera in cameras))
        if unclaimed:
            raise WildlifeError(
                f"{photo.place}: several photos are named {photo.path}, so it is unclear whether this one is "
                f"{some(sorted(unclaimed), 3)}. Put it in a folder named {photo.camera}, or name it "
                f"{photo.other_names[0]}."
            )
        return []


def _in_folder(camera: str, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if f"/{folded_path(camera)}/" in f"/{folded_path(path)}"]


def names_by_id(id: str, own_name: str, address: str) -> list[str]:
    """Lists the names of a photo that was downloaded under its id, or under the end of its address if that has it."""
    last = posixpath.basename(address)
    return [id + (posixpath.splitext(own_name)[1] or ".jpg"), *([last] if id and id in last else [])]
