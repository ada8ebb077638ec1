"""This module makes the config of a model that is given by its file, not by its id in the workspace."""

from __future__ import annotations

import filecmp
import os
import re
import shlex
from pathlib import Path

from wildlife_assets.config.model import ClassifierConfig, ModelConfig, ResultsConfig, load_model_config
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_bytes
from wildlife_assets.media import s3
from wildlife_assets.tables.reader import SUFFIXES

_FOLDERS_UP = 3
"""From configs/models/ to the root of its checkout."""


def is_model(place: str) -> bool:
    """Tells whether a path is of weights, a model's YAML or results, as opposed to a saved baseline."""
    name, path = place.lower().removesuffix(".gz"), Path(place)
    if name.endswith((".tflite", ".onnx", ".yaml", ".yml", ".csv", ".tsv", ".xlsx")) or path.is_dir():
        return True
    if not (name.endswith(SUFFIXES) and path.is_file()):
        return False
    try:
        content = read_bytes(path).replace(b"\0", b"").lower()
    except WildlifeError:  # whoever opens it says why
        return not name.endswith(".json")
    has_scores = re.search(rb'"(predictions|score|confidence|path|file\w*)"', content) or not name.endswith(".json")
    return bool(has_scores) and b'"tasks_hash"' not in content and b'"per_species"' not in content


def model_config(model: str | os.PathLike[str], workspace: Workspace) -> ModelConfig:
    if s3.is_uri(model):
        raise WildlifeError(f"A model must be a local file. Fetch it first: `aws s3 cp {shlex.quote(str(model))} .`")
    path = Path(model).expanduser()
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        return _located(load_model_config(path), path.resolve(), workspace)
    name = re.sub(r"[^A-Za-z0-9._+-]+", "-", path.name if path.is_dir() else path.stem).lstrip("._+-") or "model"
    if not is_model(str(path)):
        pull = " Run `dvc pull`, and give the path without .dvc." if suffix == ".dvc" else ""
        raise WildlifeError(
            f"{path} {'is no model' if path.exists() else 'does not exist'}. Give a .tflite or .onnx file, a file or "
            f"folder of results, or a model's .yaml. Any other model needs a YAML with `adapter: python`.{pull}"
        )
    if suffix not in (".tflite", ".onnx"):
        return ResultsConfig(id=name, adapter="results", path=str(path.absolute()))
    return ClassifierConfig(id=name, adapter="tflite" if suffix == ".tflite" else "onnx", path=str(path.absolute()))


def _located(config: ModelConfig, file: Path, workspace: Workspace) -> ModelConfig:
    """Finds a YAML's files.

    They start at the workspace, but one in another checkout must not get this one's weights.
    """
    found = {}
    for key, given in config.paths.items():
        if s3.is_uri(given):
            continue
        usual = workspace.path(given)
        folders = [folder for folder in list(file.parents)[:_FOLDERS_UP] if folder not in workspace.root.parents]
        near = next((path for folder in folders if (path := Workspace(folder).path(given)).exists()), usual)
        if not usual.exists():
            found[key] = str(near)
        elif not (near.samefile(usual) or (near.is_file() and filecmp.cmp(near, usual, shallow=False))):
            raise WildlifeError(
                f"`{key}` in {file} may mean {usual} or {near}, which differ. Write it as an absolute path, or save "
                "a baseline from within that folder."
            )
    return config.with_paths(found)
