"""A golden set's folder, here or on S3: the files in it, and where a row's path leads."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, either
from wildlife_assets.core.files import folded_path
from wildlife_assets.core.pointers import awaits_dvc
from wildlife_assets.media import s3
from wildlife_assets.media.store import MediaStore
from wildlife_assets.tables.reader import SUFFIXES
from wildlife_assets.tables.spreadsheet import as_typed

_PLAIN_PATH = re.compile(r"\w[\w .-]*(/\w[\w .-]*)*", re.ASCII)
_CLUTTER = {"__MACOSX", "Thumbs.db", "desktop.ini"}
_OWN_DATA = {"cache", "dagster", "demo", "evaluations", "reports", "runs", "trials", "warehouse.duckdb"}
_POINTER_BYTES = 100_000
_WEIGHTS = (".onnx.dvc", ".tflite.dvc")


class GoldenLocation:
    """A golden set's folder, and the table that it was given or named by, if any. No table is opened here."""

    def __init__(self, configured: str, workspace: Workspace) -> None:
        self.media = MediaStore(workspace.cache / "media")
        self._workspace = workspace
        self._names_in, self._files_under = cache(_names_in), cache(self._list)
        self.remote = s3.is_uri(configured)
        self.given = given = configured.rstrip("/") if self.remote else str(workspace.path(configured))
        if not self.remote:
            _refuse_if_absent(given)
        self.is_one_file = (
            given.lower().removesuffix(".gz").endswith(SUFFIXES) if self.remote else os.path.isfile(given)
        )
        self._top = self.folder = given.rpartition("/")[0] if self.is_one_file else given
        self.manifest = given if self.is_one_file else self.find("manifest") or self._manifest_below()
        """The file that was given, or the one named manifest. Without it, `sources.py` looks for the labels."""
        if self.manifest:
            self.folder = self.manifest.rpartition("/")[0]

    @cached_property
    def name(self) -> str:
        return posixpath.basename(self.folder if self.remote else os.path.abspath(self.folder))

    def name_of(self, place: str) -> str:
        return place.removeprefix(self.beside(""))

    def beside(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def local(self, place: str) -> Path:
        return self.media.local_copy(place) if s3.is_uri(place) else self._workspace.path(place)

    def find(self, stem: str) -> str | None:
        """Returns the one table of that name in the folder, in whichever format."""
        return self._only(self._on_s3(stem) if self.remote else self._on_disk(stem))

    def _on_s3(self, stem: str) -> list[str]:
        return list(filter(self._is_on_s3, (self.beside(stem + suffix) for suffix in SUFFIXES)))

    def _on_disk(self, stem: str) -> list[str]:
        names = [stem + suffix + packed for suffix in SUFFIXES for packed in ("", ".gz")]
        here = sorted(os.listdir(self.folder or "/"))
        found = [self.beside(name) for name in here if name.lower() in names]
        tracked = [self.beside(name) for name in names if f"{name}.dvc" in here]
        if tracked and not found:
            raise WildlifeError(f"{tracked[0]} {awaits_dvc(Path(tracked[0]))}")
        return found

    def _is_on_s3(self, place: str) -> bool:
        with suppress(s3.Absent, s3.Denied):
            s3.version(self.media.own_client, place)
            return True
        return False

    def _only(self, candidates: list[str]) -> str | None:
        if len(candidates) > 1:
            raise WildlifeError(f"It is unclear which to use: {either(candidates)}. Give that file's own path.")
        return candidates[0] if candidates else None

    def _manifest_below(self) -> str | None:
        """Finds a manifest one level down, where an archive may have put it."""
        names = {f"manifest{suffix}" for suffix in SUFFIXES}
        return self._only([self.beside(name) for name in self.files() if name.lower().partition("/")[2] in names])

    def files(self) -> list[str]:
        """Lists the paths below the folder, sorted. Hidden files and the workspace's own data are no part of a set."""
        return self._files_under(self.folder)

    def everything(self) -> dict[str, str]:
        """Returns the place of each file below the folder that was given, which may lie above the manifest's."""
        return {name: f"{self._top}/{name}" for name in self._files_under(self._top)}

    def _list(self, folder: str) -> list[str]:
        names = s3.names_under(self.media.own_client, folder) if self.remote else self._walk(folder or "/")
        return sorted(name for name in names if not any(map(_is_hidden, name.split("/"))))

    def _walk(self, folder: str) -> Iterator[str]:
        own_data = os.path.abspath(self._workspace.cache.parent)
        for top, folders, files in os.walk(folder, followlinks=True, onerror=_raise):
            folders[:] = [name for name in folders if not _is_hidden(name)]
            if os.path.abspath(top) == own_data:  # a user may keep recordings in data/ too
                folders[:], files[:] = set(folders) - _OWN_DATA, set(files) - _OWN_DATA
            within = os.path.relpath(top, folder).replace(os.sep, "/")
            yield from (name if within == "." else f"{within}/{name}" for name in files)

    def refuse_if_not_pulled(self) -> None:
        """Fails if DVC tracks files of the folder that are not there, since nothing else would miss them."""
        if self.remote:
            return
        folder = Path(os.path.abspath(self.folder))
        inside = [folder / name for name in self.files() if name.endswith(".dvc") and not name.endswith(_WEIGHTS)]
        around = [each.with_name(f"{each.name}.dvc") for each in (folder, folder.parent) if each.name]
        for pointer in filter(Path.is_file, [*inside, *around]):
            _refuse_if_short(pointer)

    def hashes(self, names: Sequence[str]) -> dict[str, str]:
        """Hashes files of the folder."""
        found = self.hashes_at([self.beside(name) for name in names])
        return {name: found[self.beside(name)] for name in names}

    def hashes_at(self, places: Sequence[str]) -> dict[str, str]:
        """Hashes local files and objects on S3. One that cannot be read gets an empty text."""
        remote = self.media.remote_hashes(list(filter(s3.is_uri, places)))
        local = self.media.local_hashes([place for place in places if not s3.is_uri(place)])
        return {place: local.get(place) or remote.get(place, "") for place in places}

    def locate(self, given: str) -> tuple[str, str]:
        """Returns a row's id and source.

        The id is the same wherever the set lies, so a baseline holds on every machine.
        """
        given = as_typed(given).replace("\\", "/")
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


def _refuse_if_absent(given: str) -> None:
    if not os.path.exists(given) or given.endswith(".dvc"):
        cause = awaits_dvc(Path(given.removesuffix(".dvc")))
        raise WildlifeError(f"{given} {cause or 'does not exist. Give a manifest, or the folder of the golden set.'}")


def _is_hidden(name: str) -> bool:
    return name in _CLUTTER or name.startswith(".")


def _refuse_if_short(pointer: Path) -> None:
    tracked = pointer.with_suffix("")
    if not tracked.exists():
        raise WildlifeError(f"{tracked} {awaits_dvc(tracked)}")
    with pointer.open("rb") as file:
        stated = re.search(rb"(?m)^[ -]*nfiles: *(\d+)", file.read(_POINTER_BYTES).partition(b"outs:")[2])
    present = sum(len(files) for _, _, files in os.walk(tracked)) if stated else 0
    if stated and present < int(stated[1]):
        raise WildlifeError(
            f"{pointer} lists {int(stated[1]):,} files, but {tracked} holds {present:,}. "
            f"Run `dvc pull {shlex.quote(str(pointer))}`, or `dvc commit` if you removed them."
        )


def _raise(error: OSError) -> None:
    raise error


def _names_in(folder: Path) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    with suppress(OSError, ValueError):
        for name in os.listdir(folder):
            names.setdefault(folded_path(name), []).append(name)
    return names
