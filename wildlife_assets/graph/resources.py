"""The workspace as a Dagster resource, and what surrounds every step's work."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from dagster_aws.s3 import S3Resource

from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.core.progress import log
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.stages.partition import Partition
from wildlife_assets.warehouse import store
from wildlife_assets.warehouse.marts import refresh


class WorkspaceResource(dg.ConfigurableResource["WorkspaceResource"]):
    """The folder that holds .env, configs/ and data/."""

    root: str
    s3: dg.ResourceDependency[S3Resource]

    def open(self) -> Workspace:
        return Workspace.open(Path(self.root))

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[Partition]:
        """The warehouse shows `incomplete` while a step works, and the step's rows afterwards, even if it fails."""
        workspace = self.open()
        partition = Partition(workspace, context.partition_key, self.s3.get_client)
        with readable(context):
            if partition.withdraw_verdict():
                store.sync(workspace)
            try:
                with partition.attempt():
                    yield partition
            except BaseException:
                # A failure skips the report asset, which would leave an old `passed` on the page.
                refresh(workspace)
                raise
            store.sync(workspace)


class _ToEventLog(logging.Handler):
    def __init__(self, context: dg.AssetExecutionContext) -> None:
        super().__init__()
        self._context = context

    def emit(self, record: logging.LogRecord) -> None:
        self._context.log.log(record.levelno, record.getMessage())


@contextmanager
def readable(context: dg.AssetExecutionContext) -> Iterator[None]:
    """Sends the stages' messages to the run's log, and turns a user's error into a plain failure."""
    handler = _ToEventLog(context)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    except (WildlifeError, OSError) as error:
        raise dg.Failure(explain(error), allow_retries=False) from None
    finally:
        log.removeHandler(handler)
