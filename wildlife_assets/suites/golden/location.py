"""This module finds a golden set, in a folder or on S3, and the files that describe it."""

from __future__ import annotations

import os
import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, either
from wildlife_assets.core.files import folded_path, read_bytes
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.core.pointers import awaits_dvc
from wildlife_assets.formats.annotation_tables import AnnotationTable
from wildlife_assets.formats.entry import InputFile, recognise
from wildlife_assets.formats.known import LABEL_FORMATS
from wildlife_assets.media import s3
from wildlife_assets.media.kinds import AUDIO_SUFFIXES, PHOTO_SUFFIXES
from wildlife_assets.media.store import MediaStore
from wildlife_assets.suites.golden.coco import coco_table
from wildlife_assets.tables.reader import SUFFIXES, Record, Table, read_table

_PLAIN_PATH = re.compile(r"\w[\w .-]*(/\w[\w .-]*)*", re.ASCII)
_ALIASES = {
    "path": [
        "audio_path",
        "image_path",
        "file_path",
        "filepath",
        "filename",
        "file_name",
        "file",
        "audio",
        "image",
        "recording",
    ],
    "label": ["true_label", "primary_label"],
    "species": ["true_species", "species_name"],
    "scientific_name": ["scientificname", "sci_name", "latin_name"],
    "common_name": ["commonname", "com_name", "vernacular_name"],
    "species_code": ["ebird_code"],
    "credit": ["author", "recordist", "photographer", "attribution"],
    "licence": ["license"],
    "start": ["start_time", "start_s", "start_time_s", "start_seconds", "begin", "begin_time_s", "onset", "onset_s"],
    "end": ["end_time", "end_s", "end_time_s", "end_seconds", "stop", "offset_s"],
    "low_hz": ["low_freq_hz", "low_f", "low_freq"],
    "high_hz": ["high_freq_hz", "high_f", "high_freq"],
    "sha256": ["sha_256"],
    "type": ["cough_type"],
    "person": ["person_id", "subject", "subject_id", "participant"],
}
_TEXT_TABLES = (".txt", ".csv", ".tsv", ".xlsx")
_CLUTTER = {"__MACOSX", "Thumbs.db", "desktop.ini"}
_MEDIA_NAME = re.compile(rf"(?i)\w({'|'.join(map(re.escape, sorted(AUDIO_SUFFIXES | PHOTO_SUFFIXES)))})\b".encode())
_IS_RESULT = re.compile(r"(\.BirdNET\.results[.\w]*|/BirdNET_CombinedTable)\.csv$")
"""BirdNET-Analyzer saves these beside the recordings."""
_OWN_FILE = re.compile(rb'"tasks_hash"|"accepted"|"overall_accuracy"|^# [A-Z]+: ')
"""A saved baseline, accepted falls or a report."""


class GoldenLocation:
    """A location is a golden set's folder and its manifest, if it has one."""

    def __init__(self, configured: str, workspace: Workspace) -> None:
        self.media = MediaStore(workspace.cache / "media")
        self._workspace = workspace
        self._names_in = cache(_names_in)
        self._annotation_tables: dict[str, AnnotationTable | None] = {}
        self.remote = s3.is_uri(configured)
        given = configured.rstrip("/") if self.remote else str(workspace.path(configured))
        if not self.remote and (not os.path.exists(given) or given.endswith(".dvc")):
            cause = awaits_dvc(Path(given.removesuffix(".dvc")))
            raise WildlifeError(
                f"{given} {cause or 'does not exist. Give a manifest, or the folder of the golden set.'}"
            )
        is_file = given.lower().removesuffix(".gz").endswith(SUFFIXES) if self.remote else os.path.isfile(given)
        self.folder = given.rpartition("/")[0] if is_file else given
        self.manifest = given if is_file else self._find_manifest()
        """None for a folder of species folders."""
        if self.manifest:
            self.folder = self.manifest.rpartition("/")[0]

    def beside(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def local(self, place: str) -> Path:
        return self.media.local_copy(place) if s3.is_uri(place) else self._workspace.path(place)

    def find(self, stem: str) -> str | None:
        """Returns the one table of that name in the folder, in whichever format."""
        names = [stem + suffix + packed for suffix in SUFFIXES for packed in ("", ".gz")]
        if not self.remote:
            found = [self.beside(name) for name in sorted(os.listdir(self.folder or "/")) if name.lower() in names]
            for name in () if found else names:
                if pull := awaits_dvc(Path(self.beside(name))) if os.path.exists(self.beside(name + ".dvc")) else None:
                    raise WildlifeError(f"{self.beside(name)} {pull}")
            return self._only(found)
        found = []
        for name in names[::2]:
            with suppress(s3.Absent, s3.Denied):
                s3.version(self.media.own_client, self.beside(name))
                found.append(self.beside(name))
        return self._only(found)

    def _only(self, candidates: list[str]) -> str | None:
        if len(candidates) > 1:
            raise WildlifeError(f"It is unclear which to use: {either(candidates)}. Give that file's own path.")
        return candidates[0] if candidates else None

    def _find_manifest(self) -> str | None:
        if named := self.find("manifest"):
            return named
        # An archive may have put it a level down, and people give it other names.
        files = [PurePosixPath(name) for name in self.files() if name.lower().endswith(SUFFIXES)]
        below = [self.beside(str(file)) for file in files if len(file.parts) == 2 and file.stem.lower() == "manifest"]
        others = [self.beside(str(file)) for file in files if len(file.parts) == 1]
        return self._only(below or [place for place in others if self._is_manifest(place)])

    def _is_manifest(self, place: str) -> bool:
        """Tells whether a table lists media. An unreadable one stops the run, or folders' names would overrule it."""
        if _IS_RESULT.search(place):
            return False
        with suppress(WildlifeError):  # a broken one is named when it is read for detection
            if self.annotation_table(place):
                return False
        try:
            rows = self.read(place, Counter()).records
        except WildlifeError as error:
            data = read_bytes(self.local(place), TABLE_BYTES).replace(b"\0", b"")
            if (_MEDIA_NAME.search(data) or place.lower().endswith(".xlsx")) and not _OWN_FILE.search(data):
                raise WildlifeError(f"{error} If it is no manifest, move it out of the folder.") from None
            return False
        return any(_MEDIA_NAME.search(row["path"].encode("utf-8", "replace")) for row in rows)

    def annotation_table(self, place: str) -> AnnotationTable | None:
        """Reads a file if it is a Raven table, Audacity's labels or BirdCLEF's rows."""
        if place not in self._annotation_tables:
            self._annotation_tables[place] = read_annotations(self.local(place), place)
        return self._annotation_tables[place]

    def annotation_tables(self) -> Iterator[AnnotationTable]:
        """Yields the one that was given as the dataset, or those in a folder that has no manifest."""
        names = [] if self.manifest else [name for name in self.files() if name.lower().endswith(_TEXT_TABLES)]
        places = [self.manifest] if self.manifest else map(self.beside, names)
        return filter(None, map(self.annotation_table, places))

    def read(self, place: str, left_out: Counter[str]) -> Table:
        """Reads a file as a manifest."""
        path = self.local(place)
        return coco_table(path, place, left_out) or read_table(
            path, ["path"], _ALIASES, pair=("path", "label"), name=place
        )

    def table(self, left_out: Counter[str]) -> Table:
        return self.read(self.manifest, left_out) if self.manifest else self._from_folders(left_out)

    def files(self) -> list[str]:
        if self.remote:
            names = s3.names_under(self.media.own_client, self.folder)
        else:
            walked = os.walk(self.folder, followlinks=True, onerror=_raise)
            names = [
                os.path.relpath(os.path.join(top, name), self.folder) for top, _, files in walked for name in files
            ]
        parts = (name.replace(os.sep, "/").split("/") for name in names)
        return sorted("/".join(each) for each in parts if not any(p in _CLUTTER or p.startswith(".") for p in each))

    def _from_folders(self, left_out: Counter[str]) -> Table:
        names = self.files()
        for pointer in (name for name in names if name.endswith(".dvc")):
            if not os.path.exists(tracked := self.beside(pointer.removesuffix(".dvc"))) and not self.remote:
                raise WildlifeError(f"{tracked} {awaits_dvc(Path(tracked))}")
        sounds, photos = (
            [name.split("/") for name in names if posixpath.splitext(name)[1].lower() in suffixes]
            for suffixes in (AUDIO_SUFFIXES, PHOTO_SUFFIXES)
        )
        # Spectrograms are often saved beside recordings.
        if not (files := sounds or photos):
            raise WildlifeError(f"{self.folder} holds no manifest.csv, and no folders of recordings. Check the path.")
        depth = 0
        while len({parts[depth] for parts in files}) == 1 and min(map(len, files)) > depth + 2:
            depth += 1  # a folder such as audio/ around the species' folders
        if loose := ["/".join(parts) for parts in files if len(parts) == depth + 1]:
            raise WildlifeError(
                f"{self.folder} holds no manifest.csv, and {loose[0]} is in no species' folder. "
                "Add a manifest, or move each file into a folder named after its species."
            )
        if others := sum(name.count("/") > depth for name in names) - len(files):
            left_out["files of other types in the species' folders"] += others
        rows = [{"path": "/".join(parts), "label": unicodedata.normalize("NFC", parts[depth])} for parts in files]
        return Table(("path", "label"), [Record(self.folder, row) for row in rows])

    def locate(self, given: str) -> tuple[str, str]:
        """Returns a row's id and source.

        The id is the same wherever the set lies, so a baseline holds on every machine.
        """
        given = given.replace("\\", "/")
        if s3.is_uri(given):
            return given.removeprefix(self.beside("")), given
        if self.remote:
            bucket, _, prefix = self.folder.removeprefix("s3://").partition("/")
            return posixpath.normpath(given), f"s3://{bucket}" + posixpath.normpath(f"/{prefix}/{given}").replace(
                "//", "/"
            )
        # Most rows need none of the mending below, which takes longer than all else in reading a manifest.
        if _PLAIN_PATH.fullmatch(given) and os.path.lexists(source := self.beside(given)):
            return given, source
        folder = Path(self.folder or "/")
        path = self._as_on_disk(folder / os.path.expanduser(given))
        name = path.relative_to(folder).as_posix() if path.is_relative_to(folder) else given
        return unicodedata.normalize("NFC", posixpath.normpath(name)), str(path)

    def _as_on_disk(self, path: Path) -> Path:
        """Finds a file that a manifest from Windows or macOS spells in another case, or with other accents."""
        if os.path.lexists(path) or not path.name:
            return path
        parent = self._as_on_disk(path.parent)
        alike = self._names_in(parent).get(folded_path(path.name), [])
        return parent / (alike[0] if len(alike) == 1 else path.name)


def read_annotations(path: Path, place: str) -> AnnotationTable | None:
    try:
        found = recognise(InputFile(path, place), LABEL_FORMATS)
    except WildlifeError:
        return None
    return None if not found or ("confidence" in found.header and "BirdNET" in path.name) else found.read()


def _raise(error: OSError) -> None:
    raise error


def _names_in(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with suppress(OSError, ValueError):
        for name in os.listdir(folder):
            names.setdefault(folded_path(name), []).append(name)
    return names
