"""Makes the config of a model that is given by its file, not by its id in the workspace."""

from __future__ import annotations

import filecmp
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from wildlife_assets.config.model import (
    ClassifierConfig,
    ModelConfig,
    PythonConfig,
    PythonInCheckout,
    ResultsConfig,
    load_model_config,
)
from wildlife_assets.config.workspace import BUNDLED, Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_bytes
from wildlife_assets.core.limits import TABLE_BYTES
from wildlife_assets.media import s3
from wildlife_assets.tables.reader import SUFFIXES

_KEYS_OF_RESULTS = re.compile(rb'"(predictions|annotation|score|confidence|path|file\w*)"')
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
        content = read_bytes(path, TABLE_BYTES).replace(b"\0", b"").lower()
    except WildlifeError:  # whoever opens it says why
        return not name.endswith(".json")
    has_scores = _KEYS_OF_RESULTS.search(content) or not name.endswith(".json")
    return bool(has_scores) and b'"tasks_hash"' not in content and b'"per_species"' not in content


def model_config(model: str | os.PathLike[str], workspace: Workspace) -> ModelConfig:
    if s3.is_uri(model):
        raise WildlifeError(f"A model must be a local file. Fetch it first: `aws s3 cp {shlex.quote(str(model))} .`")
    path = Path(model).expanduser()
    suffix = path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        return _located(load_model_config(path), path.resolve(), workspace)
    name = re.sub(r"[^A-Za-z0-9._+-]+", "-", path.name if path.is_dir() else path.stem).lstrip("._+-") or "model"
    _refuse_unless_a_model(path)
    if suffix not in (".tflite", ".onnx"):
        return ResultsConfig(id=name, adapter="results", path=str(path.absolute()))
    return ClassifierConfig(id=name, adapter="tflite" if suffix == ".tflite" else "onnx", path=str(path.absolute()))


def _refuse_unless_a_model(path: Path) -> None:
    if is_model(str(path)):
        return
    if path.suffix.lower() == ".json" and path.is_file():
        read_bytes(path, TABLE_BYTES)  # says why, if it is too large or damaged
    pull = " Run `dvc pull`, and give the path without .dvc." if path.suffix.lower() == ".dvc" else ""
    raise WildlifeError(
        f"{path} {'is no model' if path.exists() else 'does not exist'}. Give a .tflite or .onnx file, a file or "
        f"folder of results, or a model's .yaml. Any other model needs a YAML with `adapter: python`.{pull}"
    )


def _located(config: ModelConfig, file: Path, workspace: Workspace) -> ModelConfig:
    """Finds a YAML's files. They start at the workspace, but a YAML of another checkout gets only that checkout's."""
    given = {key: path for key, path in config.paths.items() if not s3.is_uri(path)}
    model = given.get("path") or given.get("entry")
    checkout = _other_checkout(file, model, workspace) if model else None
    if checkout is None:
        return config.with_paths({key: str(_in_workspace(key, path, file, workspace)) for key, path in given.items()})
    return _in_checkout(config, given, file, checkout)


def _in_checkout(config: ModelConfig, given: Mapping[str, str], file: Path, checkout: Path) -> ModelConfig:
    folders = [checkout, *(folder for folder in file.parents if checkout in folder.parents)]
    config = config.with_paths(
        {key: str(Workspace(_first_with(path, folders) or checkout).path(path)) for key, path in given.items()}
    )
    if isinstance(config, PythonConfig):
        return PythonInCheckout(**config.model_dump(exclude_unset=True), checkout=str(checkout))
    return config


def _other_checkout(file: Path, model: str, workspace: Workspace) -> Path | None:
    """Returns the folder that stands for the workspace in the checkout of a YAML, or None if that is this one.

    `model` is the YAML's path of its weights, results or function.
    """
    if file.parent.parts[-2:] == ("configs", "models") and file.parents[2] not in (workspace.demo, BUNDLED):
        return None if file.parents[2] == workspace.root else file.parents[2]
    repository = _repository(file.parent)
    if repository and repository != _repository(workspace.root) and repository != workspace.root:
        # The workspace may be a folder of its repository, and then has a counterpart in the other.
        counterpart = repository / workspace.root.relative_to(_repository(workspace.root) or workspace.root)
        return counterpart if counterpart in file.parents else repository
    return _unmarked_checkout(file, model, workspace)


def _unmarked_checkout(file: Path, model: str, workspace: Workspace) -> Path | None:
    """Knows a plain copy of a checkout by its own copy of the model's file."""
    folder = _first_with(model, _near(file, workspace))
    if folder is None or folder == workspace.root or Path(model).expanduser().is_absolute():
        return None
    if workspace.root not in folder.parents:
        return folder
    usual, near = workspace.path(model), Workspace(folder).path(model)
    return folder if usual.is_file() and filecmp.cmp(usual, near, shallow=False) and not usual.samefile(near) else None


def _in_workspace(key: str, given: str, file: Path, workspace: Workspace) -> Path:
    """Finds a path from the workspace, or else from near its YAML. One that could be either of two is refused."""
    usual = workspace.path(given)
    near = Workspace(_first_with(given, _near(file, workspace)) or workspace.root).path(given)
    if not usual.exists():
        return near
    if not (near.samefile(usual) or (near.is_file() and filecmp.cmp(near, usual, shallow=False))):
        raise WildlifeError(f"`{key}` in {file} may mean {usual} or {near}, which differ. Write an absolute path.")
    return usual


def _near(file: Path, workspace: Workspace) -> list[Path]:
    return [folder for folder in list(file.parents)[:_FOLDERS_UP] if folder not in workspace.root.parents]


def _first_with(given: str, folders: Iterable[Path]) -> Path | None:
    return next((folder for folder in folders if Workspace(folder).path(given).exists()), None)


def _repository(folder: Path) -> Path | None:
    return _first_with(".git", [folder, *folder.parents])
