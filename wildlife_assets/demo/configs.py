"""Writes the demo's configs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import write_atomic

LABEL_SOURCE = "synthetic data, made by the demo"


def write_config(workspace: Workspace, kind: str, id: str, **keys: Any) -> Path:
    path = workspace.demo / f"configs/{kind}/{id}.yaml"
    write_atomic(path, yaml.safe_dump(keys))
    return path


def configured(workspace: Workspace, name: str) -> str:
    """Says how a config refers to a file of the demo."""
    return (workspace.demo / name).relative_to(workspace.root).as_posix()
