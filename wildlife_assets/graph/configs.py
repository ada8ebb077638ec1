"""What the workspace's suites give the graph: its partitions, and the check `configs`, which lists their faults."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Callable

import dagster as dg

from wildlife_assets.config.loading import ID_PATTERN, read_yaml
from wildlife_assets.config.suite import is_free_id
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import Row
from wildlife_assets.graph.compat.shell import open_workspace
from wildlife_assets.graph.metadata import INPUTS
from wildlife_assets.graph.schedules import check_timing
from wildlife_assets.stages.catalog import check_task

CONFIGS = "configs"


def configs_check(root: Path) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=INPUTS, name=CONFIGS)
    def check() -> dg.AssetCheckResult:
        """Every suite's config can be read, with its task, its schedule and its models."""
        return dg.AssetCheckResult(**configs_result(open_workspace(root)))

    return check


def configs_result(workspace: Workspace) -> Row:
    """Returns the check's result, as arguments."""
    problems = [f"Suite {id}: {problem}" for id in workspace.suites.ids for problem in _problems(workspace, id)]
    broken = listing("Mend these configs, then press Reload definitions:", problems)
    return {
        "check_name": CONFIGS,
        "passed": not problems,
        "description": broken if problems else "Every config can be read.",
        "metadata": {"problems": len(problems)},
    }


def _problems(workspace: Workspace, suite_id: str) -> Iterator[str]:
    checks: list[Callable[[], object]] = []
    try:
        suite = workspace.suite(suite_id)
        checks, models = [partial(check_task, suite), partial(check_timing, suite)], list(suite.model_ids)
    except WildlifeError as error:
        yield str(error)
        models = _listed_models(workspace, suite_id)
    checks += [partial(workspace.model, model) for model in models]
    for check in checks:
        try:
            check()
        except WildlifeError as error:
            yield str(error)


def _listed_models(workspace: Workspace, suite_id: str) -> list[str]:
    with suppress(WildlifeError):
        listed = read_yaml(workspace.suites.path(suite_id)).get("models") or []
        return list(map(str, listed if isinstance(listed, list) else [listed]))
    return []


def partition_keys(workspace: Workspace) -> list[str]:
    """Lists each `<suite>/<model>` that the workspace's suites name."""
    keys = []
    for suite_id in workspace.suites.ids:
        try:
            models = list(workspace.suite(suite_id).model_ids)
        except WildlifeError:
            models = models_of_broken_suite(workspace, suite_id)
        keys += [f"{suite_id}/{model}" for model in models]
    return keys


def models_of_broken_suite(workspace: Workspace, suite_id: str) -> list[str]:
    """Guesses the models of a suite that cannot be read.

    Its partitions stay, so that running one reports the fault and withdraws the old verdict.
    """
    models = [*(folder.name for folder in (workspace.runs / suite_id).glob("*")), *_listed_models(workspace, suite_id)]
    return sorted(
        {model for model in models if all(re.fullmatch(ID_PATTERN, id) and is_free_id(id) for id in (suite_id, model))}
    )
