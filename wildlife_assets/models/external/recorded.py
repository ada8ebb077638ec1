"""Opens a run that was recorded elsewhere, such as a published one. It is regraded, never asked."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.reads import is_file

COMPANIONS = ("score/resolutions.jsonl", "score/extractions.jsonl", "extractor.yaml", "reviews.csv")
"""What grading needs besides the predictions, where the run has it."""
PREDICTIONS = ("predictions.jsonl", "predictions.jsonl.gz")


def find_predictions(path: Path) -> Path:
    """Finds a run's predictions. `path` is a predictions file, packed or not, or the folder that holds one."""
    for candidate in (path, *(path / name for name in PREDICTIONS), path.with_name(path.name + ".gz")):
        if candidate.is_file():
            return candidate
    raise WildlifeError(f"There is no predictions.jsonl or predictions.jsonl.gz at {path}. Check the path.")


class RecordedRun:
    paid = False

    def __init__(self, id: str, path: Path) -> None:
        self.id = id
        self.predictions = find_predictions(path)
        folder = self.predictions.parent
        self.companions = {name: folder / name for name in COMPANIONS if is_file(folder / name)}

    @cached_property
    def settings(self) -> Row:
        return {
            "adapter": "recorded",
            "model_id": self.id,
            "predictions_file_sha256": sha256_file(self.predictions),
            "companions_sha256": {name: sha256_file(file) for name, file in self.companions.items()},
        }
