"""Opens Dagster's SQLite storage in a folder of our choice."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Error as SqliteError
from typing import Any

import dagster as dg
from dagster._check import CheckError
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)
from dagster._core.instance import InstanceRef
from dagster._core.storage.event_log import SqlEventLogStorage
from dagster._core.storage.event_log.schema import AssetCheckExecutionsTable
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage
from dagster._serdes import ConfigurableClassData
from sqlalchemy.exc import DBAPIError

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, locked
from wildlife_assets.core.untracked import make_untracked

# Capturing the standard streams would take the terminal from the progress bars.
_NO_CAPTURE = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


class WorkspaceStorage(DagsterSqliteStorage):
    """Dagster's SQLite storage under data/dagster, wherever the workspace is."""

    @classmethod
    def config_type(cls) -> Any:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]) -> "WorkspaceStorage":
        folder = Workspace.open().history
        make_untracked(folder)
        # Processes that start together would each create the tables, and all but one would fail.
        with locked(folder / ".lock"), recording(folder):
            return cls(str(folder), inst_data)


@contextmanager
def recording(place: Path | str = "data/dagster") -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # dagster-postgres wraps the driver's error in a class of its own.
        fault = error.__cause__ if type(error).__name__ == "DagsterPostgresException" else error
        if not isinstance(fault, (DBAPIError, SqliteError)):
            raise
        cause = getattr(fault, "orig", fault)
        advice = (
            f"Check the free space. If {place} is damaged, delete it: results are not kept there."
            if isinstance(cause, SqliteError)
            else "Check that PostgreSQL is running, and its URL."
        )
        raise WildlifeError(f"Dagster cannot keep its history ({' '.join(str(cause).split())}). {advice}") from None


def open_instance(folder: Path, settings: Path) -> dg.DagsterInstance:
    """Opens the instance in `folder`, with the dagster.yaml that lies in `settings`."""
    reference = InstanceRef.from_dir(str(folder), config_dir=str(settings), overrides={"compute_logs": _NO_CAPTURE})
    try:
        with recording():
            return dg.DagsterInstance.from_ref(reference)
    except (ImportError, CheckError) as error:
        raise WildlifeError(
            f"The storage in dagster.yaml cannot be loaded ({str(error).splitlines()[0]}). For PostgreSQL, install "
            "dagster-postgres and begin the URL with postgresql+psycopg2://."
        ) from None


def report_check(instance: dg.DagsterInstance, asset: str, key: str, result: Row) -> None:
    """Reports a check's result outside a run. It names the latest materialization, or the UI would say Missing."""
    found = instance.fetch_materializations(dg.AssetRecordsFilter(dg.AssetKey(asset), [key]), limit=1).records
    targets = [Target(storage_id=each.storage_id, run_id=each.run_id, timestamp=each.timestamp) for each in found]
    forget_result_outside_a_run(instance, asset, result["check_name"], key)
    instance.report_runless_asset_event(
        dg.AssetCheckEvaluation(
            dg.AssetKey(asset),
            partition=key,
            blocking=True,
            target_materialization_data=next(iter(targets), None),
            **result,
        )
    )


def forget_result_outside_a_run(instance: dg.DagsterInstance, asset: str, check: str, key: str) -> None:
    """Deletes such a result. Dagster has room for only one, and it would hide that of a run that was queued earlier."""
    storage: Any = getattr(instance.event_log_storage, "_storage", instance.event_log_storage)
    storage = getattr(storage, "event_log_storage", storage)
    if isinstance(storage, SqlEventLogStorage):
        earlier = {"run_id": "", "asset_key": dg.AssetKey(asset).to_string(), "check_name": check, "partition": key}
        with storage.index_connection() as connection:
            connection.execute(AssetCheckExecutionsTable.delete().filter_by(**earlier))
