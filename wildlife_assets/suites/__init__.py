"""A suite is a dataset reader plus a kind of task. It yields frozen tasks and their hash."""

from __future__ import annotations

from wildlife_assets.core.errors import HashMismatch
from wildlife_assets.core.records import TaskSet
from wildlife_assets.core.suite_config import SuiteConfig
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.suites import birdclef, coswara, coughvid, golden, wildlife_csi
from wildlife_assets.suites.tasks import build_tasks

_READERS = {"golden": golden.read, "birdclef": birdclef.read, "coughvid": coughvid.read, "coswara": coswara.read}


def load_tasks(config: SuiteConfig, workspace: Workspace) -> TaskSet:
    if config.dataset.kind == "wildlife-csi":
        tasks = wildlife_csi.from_config(config.dataset, workspace)
    else:
        tasks = build_tasks(_READERS[config.dataset.kind](config, workspace), config)
    # Without a file's hash the tasks hash means nothing; the media check names the missing file instead.
    pinned = config.dataset.tasks_hash
    if pinned and pinned != tasks.tasks_hash and all(media.sha256 for media in tasks.media):
        raise HashMismatch(
            f"The tasks hash to {tasks.tasks_hash}, but the suite {config.id} pins {pinned}. "
            "Restore the dataset, or change `dataset.tasks_hash` if the change is meant."
        )
    return tasks
