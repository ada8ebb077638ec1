"""Writes the files that `wildlife init` puts in a workspace."""

from __future__ import annotations

import json
import re
from pathlib import Path

from wildlife_assets.config.workspace import BUNDLED, Registry, Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_text, write_atomic


def scaffold(workspace: Workspace, suites: list[str], dataset: Path | None) -> list[tuple[Path, bool]]:
    """Returns each file, and whether it was written or was already there."""
    if dataset and not suites:
        raise WildlifeError(
            "Name the suites that --dataset is for, as in `wildlife init birdclef-naming --dataset DIR`."
        )
    if dataset and not dataset.expanduser().exists():
        raise WildlifeError(f"{dataset} does not exist. Give the dataset's folder as you downloaded it.")
    bundled = Registry("suite", [BUNDLED / "configs/suites"])
    files = {name: read_text(BUNDLED / name) for name in ("workspace.yaml", "dagster.yaml", ".env.example")}
    files[".gitignore"] = ".env\n.tmp_dagster_home_*/\n"
    for suite in suites or bundled.ids:
        name, text = f"configs/suites/{suite}.yaml", read_text(bundled.path(suite))
        if dataset and (workspace.root / name).exists():
            raise WildlifeError(f"{workspace.root / name} is already there. Set its `dataset.path` to {dataset}.")
        files[name] = _pointed_at(text, dataset.expanduser().resolve(), workspace) if dataset else text
    return [
        (path := workspace.root / name, not path.exists() and write_atomic(path, text)) for name, text in files.items()
    ]


def _pointed_at(config: str, dataset: Path, workspace: Workspace) -> str:
    place = dataset.relative_to(workspace.root) if dataset.is_relative_to(workspace.root) else dataset
    return re.sub(
        r"(?m)^  (# )?path: .*$", lambda _: f"  path: {json.dumps(place.as_posix(), ensure_ascii=False)}", config
    )
