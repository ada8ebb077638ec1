"""Dagster's record of runs and schedules, kept in the workspace so that every command and the UI share it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Error as SqliteError
from typing import Any

import dagster as dg
from dagster._core.instance import InstanceRef
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage
from dagster._serdes import ConfigurableClassData
from sqlalchemy.exc import DBAPIError
from yaml import YAMLError

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import locked
from wildlife_assets.core.progress import log
from wildlife_assets.core.workspace import BUNDLED, Workspace

# Capturing the standard streams would take the terminal from the progress bars.
_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


def history_folder(workspace: Workspace) -> Path:
    return workspace.data / "dagster"


class WorkspaceStorage(DagsterSqliteStorage):
    """Dagster's SQLite storage under data/dagster, wherever the workspace is. dagster.yaml names this class."""

    @classmethod
    def config_type(cls) -> Any:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]) -> "WorkspaceStorage":
        folder = history_folder(Workspace.open())
        # Processes that start together would each create the tables, and all but one would fail.
        with locked(folder / ".lock"), recording(folder):
            return cls(str(folder), inst_data)


@contextmanager
def recording(place: Path | str = "data/dagster") -> Iterator[None]:
    try:
        yield
    except (DBAPIError, SqliteError) as error:
        raise WildlifeError(
            f"Dagster cannot keep its history ({getattr(error, 'orig', error)}). Check the free space. "
            f"If {place} is damaged, delete it: results are not kept there."
        ) from None


def open_history(workspace: Workspace) -> dg.DagsterInstance | None:
    """The instance that `dagster dev` opens in this workspace, or None if it cannot be written."""
    overrides: dict[str, Any] = {"compute_logs": _NO_CAPTURE}
    if home := os.environ.get("DAGSTER_HOME"):
        folder = settings = Path(home).expanduser()
        if not folder.is_absolute() or not folder.is_dir():
            raise WildlifeError(f"DAGSTER_HOME is {home}. Give the absolute path of an existing folder, or unset it.")
    else:
        folder = history_folder(workspace)
        settings = workspace.root if (workspace.root / "dagster.yaml").exists() else BUNDLED
    try:
        return dg.DagsterInstance.from_ref(
            InstanceRef.from_dir(str(folder), config_dir=str(settings), overrides=overrides)
        )
    except (WildlifeError, OSError, dg.DagsterInvalidConfigError, YAMLError) as error:
        log.warning("The UI will not show this run. %s", error)
        return None
