"""A run that was recorded elsewhere, such as a published Wildlife CSI run. It is regraded, never asked."""

from __future__ import annotations

from pathlib import Path

from wildlife_assets.core import upstream
from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import Row, read_json
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.model_config import RecordedConfig
from wildlife_assets.core.workspace import Workspace

COMPANIONS = ("score/resolutions.jsonl", "score/extractions.jsonl", "extractor.yaml", "reviews.csv")
"""What grading needs besides the predictions, where the run has it."""
_PREDICTIONS = ("predictions.jsonl", "predictions.jsonl.gz")


def find_predictions(path: Path) -> Path:
    """`path` is a predictions file, packed or not, or the folder that holds one."""
    for candidate in (path, *(path / name for name in _PREDICTIONS), path.with_name(path.name + ".gz")):
        if candidate.is_file():
            return candidate
    raise WildlifeError(f"There is no predictions.jsonl or predictions.jsonl.gz at {path}. Check the path.")


class RecordedRun:
    paid = False

    def __init__(self, config: RecordedConfig, workspace: Workspace) -> None:
        self.id = config.id
        path = _published(config.published, workspace) if config.published else workspace.path(config.path or "")
        self.predictions = find_predictions(path)
        folder = self.predictions.parent
        self.companions = {name: folder / name for name in COMPANIONS if (folder / name).is_file()}
        self.settings: Row = {
            "adapter": "recorded",
            "model_id": config.id,
            "predictions_file_sha256": sha256_file(self.predictions),
            "companions_sha256": {name: sha256_file(file) for name, file in self.companions.items()},
        }


def _published(run: str, workspace: Workspace) -> Path:
    folder = workspace.cache / "published" / run
    upstream.fetch_missing(f"runs/{run}/publication.json", folder / "publication.json")
    hashes = read_json(folder / "publication.json").get("published_files_sha256", {})
    wanted = [name for name in (*_PREDICTIONS, *COMPANIONS) if name in hashes]
    for name in wanted:
        if (folder / name).exists() and sha256_file(folder / name) != hashes[name]:
            (folder / name).unlink()
        upstream.fetch_missing(f"runs/{run}/{name}", folder / name)
    if wrong := [name for name in wanted if sha256_file(folder / name) != hashes[name]]:
        heading = f"Files of the published run {run} do not match its publication.json. Delete {folder} and try again:"
        raise WildlifeError(listing(heading, wrong))
    return folder
