"""This module makes the config of a model that is given by its file, not by its id in the workspace."""

from __future__ import annotations

import filecmp
import os
import re
import shlex
from pathlib import Path

from wildlife_assets.config.model import ClassifierConfig, ModelConfig, load_model_config
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media import s3

_FOLDERS_UP = 3
"""From configs/models/ to the root of its checkout."""


def model_config(model: str | os.PathLike[str], workspace: Workspace) -> ModelConfig:
    if s3.is_uri(model):
        raise WildlifeError(f"A model must be a local file. Fetch it first: `aws s3 cp {shlex.quote(str(model))} .`")
    path = Path(model).expanduser()
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        return _located(load_model_config(path), path.resolve(), workspace)
    if suffix not in (".tflite", ".onnx"):
        pull = " Run `dvc pull`, and give the path without .dvc." if suffix == ".dvc" else ""
        raise WildlifeError(f"{path} is no model. Give a .tflite or .onnx file, or a model's .yaml.{pull}")
    name = re.sub(r"[^A-Za-z0-9._+-]+", "-", path.stem).lstrip("._+-") or "model"
    return ClassifierConfig(id=name, adapter="tflite" if suffix == ".tflite" else "onnx", path=str(path.absolute()))


def _located(config: ModelConfig, file: Path, workspace: Workspace) -> ModelConfig:
    """Finds a YAML's files.

    They start at the workspace, but one in another checkout must not get this one's weights.
    """
    found = {}
    for key, given in config.files.items():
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
    return config.model_copy(update=found)
