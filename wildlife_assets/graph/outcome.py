"""Shows a partition's final verdict in the warehouse and the report, and tells those who asked."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Callable

from wildlife_assets.config.environment import env
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import explain
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log
from wildlife_assets.gate.findings import EXIT_CODES
from wildlife_assets.graph import webhook
from wildlife_assets.reports import github
from wildlife_assets.stages.partition import Partition
from wildlife_assets.verdicts.sections import Wording
from wildlife_assets.warehouse.marts import refresh


@contextmanager
def attempt(partition: Partition) -> Iterator[None]:
    """Withdraws a verdict that no longer holds. An error in the block then makes `incomplete` the final one."""
    try:
        with partition.attempt():
            yield
    except BaseException as error:
        # A failure skips the report asset, which would leave an old `passed` on the page.
        catch_up(partition.workspace, refresh)
        # Whoever interrupts a run knows of it.
        if isinstance(error, Exception) and partition.judged:
            _announce(partition.key, partition.judged)
        raise


def conclude(partition: Partition) -> None:
    """Shows and announces the verdict of a partition that has just been judged."""
    refresh(partition.workspace)
    _announce(partition.key, partition.judged)


def catch_up(workspace: Workspace, update: Callable[[Workspace], None]) -> None:
    """Updates what is derived from the run folders, where a failure to do so must not hide the run's own outcome."""
    try:
        update(workspace)
    except Exception as error:
        log.warning("The warehouse and the report could not be updated. %s", explain(error))


def _announce(key: str, judged: Row) -> None:
    wording, is_wanted = Wording.stored(key, judged), env("WILDLIFE_GITHUB_COMMENT").lower() in ("1", "true")
    github.publish(key, wording.brief, comment=is_wanted, folded=wording.beyond_brief)
    if EXIT_CODES[judged["verdict"]]:
        webhook.notify(key, judged)
