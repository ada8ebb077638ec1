"""This module finds the files of a suite's tasks, whose rows in the warehouse give only their hashes."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.media import s3
from wildlife_assets.reports.previews import Clip, Previews
from wildlife_assets.reports.site.suite import Suite
from wildlife_assets.stages.catalog import load_tasks


def previews_of(tasks: list[Row], suite: Suite, previews: Previews) -> dict[str, list[Path]]:
    """Returns the previews of the tasks' files, by SHA-256."""
    clips = {sha: Clip(sha, task["modality"]) for task in tasks for sha in filter(None, task["media_sha256"])}

    def lacking() -> list[str]:
        return [sha for sha, clip in clips.items() if not previews.of(clip)]

    verified = suite.warehouse.query("media", hashes=lacking()) if lacking() else []
    previews.make((clips[row["sha256"]], row["source"]) for row in verified)
    # Recorded runs verify no media, and the warehouse respells a name that is not UTF-8. The dataset has the paths.
    if unknown := set(lacking()) - {row["sha256"] for row in verified if s3.is_uri(row["source"])}:
        with suppress(WildlifeError):
            config = suite.workspace.suite(suite.id)
            is_local = config.dataset.path and not s3.is_uri(config.dataset.path)
            files = load_tasks(config, suite.workspace).media if is_local else []
            previews.make((clips[media.sha256], media.source) for media in files if media.sha256 in unknown)
    return {sha: paths for sha, clip in clips.items() if (paths := previews.of(clip))}
