"""Opens the workspace for `wildlife`, and finds the partitions that a `SUITE[/MODEL]` argument names."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from wildlife_assets.cli.console import GRAPH_PYTHON
from wildlife_assets.core.errors import WildlifeError

if TYPE_CHECKING:
    from wildlife_assets.config.workspace import Workspace


def open_workspace(*, graph: bool = True) -> Workspace:
    """Opens the workspace.

    `graph` is for the commands that need Dagster or the warehouse, which older Pythons do not install.
    """
    from wildlife_assets.config.workspace import Workspace

    if graph and sys.version_info < GRAPH_PYTHON:
        raise WildlifeError(
            f"This command needs Python {'.'.join(map(str, GRAPH_PYTHON))} or later. `orpheus-model-eval`, `csi`, "
            "and wildlife's `init`, `status`, `compare`, `relabel`, `review`, `thresholds`, `export`, `heatmap` and "
            "`run --dry-run` or `--limit` run on this one."
        )
    workspace = Workspace.open()
    if graph:
        workspace.keep_out_of_git()
    return workspace


def keys_of(workspace: Workspace, target: str) -> list[str]:
    from wildlife_assets.config.loading import suggestion

    suite_id, _, model = target.partition("/")
    path = workspace.suites.path(suite_id)
    try:
        listed = workspace.suite(suite_id).model_ids
    except WildlifeError:
        if sys.version_info < GRAPH_PYTHON:
            raise
        from wildlife_assets.graph.configs import models_of_broken_suite

        # Going on lets each partition replace its stored verdict with the fault.
        listed = models_of_broken_suite(workspace, suite_id)
        if not listed or (model and model not in listed):
            raise
    if not listed or (model and model not in listed):
        raise WildlifeError(
            f"The suite {suite_id} lists no model {model}. {suggestion(model, listed)} See `models` in {path}."
        )
    return [f"{suite_id}/{each}" for each in ([model] if model else listed)]


def one_key(workspace: Workspace, target: str, command: str, rest: str = "") -> str:
    if not target.partition("/")[2]:
        raise WildlifeError(f"Name the model too: `wildlife {command} {target.rstrip('/')}/MODEL{rest}`.")
    return keys_of(workspace, target)[0]
