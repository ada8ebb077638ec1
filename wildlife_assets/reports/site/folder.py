"""The report's files on disk, and a ledger of what each group of them was drawn from."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Callable, Union

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_json, write_atomic, write_json
from wildlife_assets.core.hashing import sha256_json

Files = Mapping[str, Union[str, bytes]]

LEDGER = "_site/ledger.json"
_OWN_FOLDERS = ("_site", "*/_files", "*/_media")
_SIGNATURE = b'<meta name="generator" content="wildlife-assets">'


class Folder:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._before: Row = {}
        self._after: Row = {}
        with suppress(WildlifeError):
            self._before = read_json(root / LEDGER)
        # A build that is killed half way must not leave a ledger that vouches for files it has replaced.
        (root / LEDGER).unlink(missing_ok=True)

    def keep(self, group: str, inputs: object, draw: Callable[[], Files]) -> None:
        """Draws the group's files, unless they are all there and were drawn from the same inputs."""
        digest, entry = sha256_json(inputs), self._before.get(group)
        if not (
            isinstance(entry, dict)
            and entry.get("inputs") == digest
            and all((self._root / name).is_file() for name in entry["files"])
        ):
            files = draw()
            for name, content in files.items():
                write_atomic(self._root / name, content, durable=False)
            entry = {"inputs": digest, "files": sorted(files)}
        self._after[group] = entry

    def distrust(self, group: str) -> None:
        """Has the group drawn again next time, whatever its inputs."""
        self._after[group]["inputs"] = None

    def finish(self) -> None:
        remove_drawn(self._root, {name for entry in self._after.values() for name in entry["files"]})
        write_json(self._root / LEDGER, self._after)


def remove_drawn(root: Path, but: set[str]) -> None:
    """Deletes drawn files by what is on disk, since the ledger may be lost. Gate reports and a user's files stay."""
    folders = [folder for pattern in _OWN_FOLDERS for folder in root.glob(pattern)]
    for path in [*root.glob("*/*.html"), *(path for folder in folders for path in folder.glob("*"))]:
        if path.relative_to(root).as_posix() not in but and _was_drawn(path, folders):
            path.unlink(missing_ok=True)
    for folder in folders:
        with suppress(OSError):  # it is not empty
            folder.rmdir()


def _was_drawn(path: Path, own_folders: list[Path]) -> bool:
    return path.is_file() and (path.parent in own_folders or _SIGNATURE in path.read_bytes())
