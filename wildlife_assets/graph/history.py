"""Opens Dagster's record of runs, which lies in the workspace so that the commands and the UI share it."""

import os
from pathlib import Path

import dagster as dg
from yaml import YAMLError

from wildlife_assets.config.workspace import BUNDLED, Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.progress import log
from wildlife_assets.core.untracked import make_untracked
from wildlife_assets.graph.compat.storage import WorkspaceStorage, open_instance

# Users' dagster.yaml names the class in this module.
__all__ = ["WorkspaceStorage", "open_history"]


def open_history(workspace: Workspace) -> dg.DagsterInstance | None:
    """Opens the instance that `dagster dev` uses in this workspace. It returns None if that cannot be written."""
    if home := os.environ.get("DAGSTER_HOME"):
        folder = settings = Path(home).expanduser()
        if not folder.is_absolute() or not folder.is_dir():
            raise WildlifeError(f"DAGSTER_HOME is {home}. Give the absolute path of an existing folder, or unset it.")
    else:
        make_untracked(folder := workspace.history)
        settings = workspace.root if (workspace.root / "dagster.yaml").exists() else BUNDLED
    try:
        return open_instance(folder, settings)
    except (WildlifeError, OSError, dg.DagsterInvalidConfigError, YAMLError) as error:
        log.warning("The UI will not show this run. %s", error)
        return None
