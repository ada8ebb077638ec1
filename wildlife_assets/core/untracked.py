"""Keeps what the product writes under data/ out of git, and hides nothing that a user keeps there."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_HEADING = "# Written by wildlife-assets, so that git leaves its results and caches alone.\n"


def make_untracked(folder: Path) -> None:
    """Makes a folder that git ignores. One that exists may be the user's, and stays as it is.

    A place that cannot be written is reported by whatever then writes there.
    """
    with suppress(OSError):
        folder.mkdir(parents=True)
        (folder / ".gitignore").write_text(f"{_HEADING}*\n", encoding="utf-8")


def ignore_in(folder: Path, patterns: Iterable[str]) -> None:
    """Makes git ignore some of a folder's entries, unless that folder has a .gitignore already."""
    with suppress(OSError), (folder / ".gitignore").open("x", encoding="utf-8") as file:
        file.write(_HEADING + "".join(f"/{pattern}\n" for pattern in (".gitignore", *patterns)))
