"""Recognizes files that Git LFS or DVC has yet to pull."""

from __future__ import annotations

import shlex
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError


def refuse_pointer(start: bytes) -> None:
    """Fails if a file is only a pointer. `start` is the file's content, or its first kilobyte."""
    if start.startswith(b"version https://git-lfs"):
        raise WildlifeError("is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    if start.startswith((b"outs:", b"md5:")) and b"path:" in start[:1024]:
        raise WildlifeError("is a DVC file, not the data itself. Run `dvc pull`, and give the path without .dvc.")


def awaits_dvc(path: Path) -> str | None:
    """Returns the end of a message about an absent path, if DVC tracks it or a folder above it."""
    for tracked in (path, *path.parents):
        if tracked.name and (pointer := tracked.with_name(tracked.name + ".dvc")).is_file():
            return f"is tracked by DVC and has not been pulled. Run `dvc pull {shlex.quote(str(pointer))}`."
    return None
