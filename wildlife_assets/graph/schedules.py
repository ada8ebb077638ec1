"""Gives each suite a schedule. One that can spend money starts off, and runs only under a cap."""

import re
from collections.abc import Iterator
from contextlib import suppress
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import dagster as dg

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.config.suite import ScheduleConfig, SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log
from wildlife_assets.graph.compat.shell import open_workspace
from wildlife_assets.graph.liveness import busy_keys

_UNDECLARED = ScheduleConfig(cron="0 3 * * *")
_FREE: Row = {"max_cost": 0.0}
"""For a model that is not known to be hosted, in case its YAML changes while the run waits in the queue."""


def suite_schedules(workspace: Workspace, suites: list[SuiteConfig], job: str) -> list[dg.ScheduleDefinition]:
    schedules: dict[str, dg.ScheduleDefinition] = {}
    for suite in suites:
        name = f"run_{re.sub(r'[^A-Za-z0-9]', '_', suite.id)}"
        while name in schedules:
            name += "_"
        try:
            schedules[name] = _schedule(name, workspace, suite, job)
        except WildlifeError as error:
            log.warning("The suite %s has no schedule: %s", suite.id, error)
    return list(schedules.values())


def _schedule(name: str, workspace: Workspace, loaded: SuiteConfig, job: str) -> dg.ScheduleDefinition:
    timing = loaded.schedule or _UNDECLARED
    check_timing(loaded)
    starts_on = bool(loaded.schedule) and not _hosted(workspace, loaded)
    if loaded.schedule and (faults := _why_no_cap_holds(workspace, loaded)):
        log.warning("%s", listing(f"The schedule of {loaded.id} will start nothing:", faults))

    def requests(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest | dg.SkipReason]:
        try:
            options = _options(open_workspace(workspace.root), loaded, starts_on)
        except WildlifeError as error:
            raise dg.Failure(str(error)) from None
        # Otherwise a schedule that is faster than its runs would queue them without end, each with a cap to spend.
        busy = busy_keys(context.instance) if context.instance_ref else set()
        due = [model for model in options if f"{loaded.id}/{model}" not in busy]
        for model in due:
            config = {"ops": {"predictions": {"config": options[model]}}}
            yield dg.RunRequest(run_key=model, partition_key=f"{loaded.id}/{model}", run_config=config)
        if not due:
            yield dg.SkipReason("Every model still has a run under way." if options else "The suite lists no model.")

    asks = "Hosted models are asked afresh." if timing.fresh else "What has not changed is not asked again."
    return dg.ScheduleDefinition(
        name=name,
        job_name=job,
        cron_schedule=timing.cron,
        execution_timezone=timing.timezone,
        execution_fn=requests,
        default_status=dg.DefaultScheduleStatus.RUNNING if starts_on else dg.DefaultScheduleStatus.STOPPED,
        description=f"Runs every model of {loaded.id}. {asks}",
    )


def check_timing(suite: SuiteConfig) -> None:
    """Refuses a cron line or a time zone that Dagster cannot read."""
    timing = suite.schedule or _UNDECLARED
    try:
        ZoneInfo(timing.timezone)
        dg.ScheduleDefinition(name="trial", job_name="trial", cron_schedule=timing.cron)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise WildlifeError(f"{timing.timezone!r} is no time zone. Write it like 'Europe/Berlin'.") from None
    except dg.DagsterInvalidDefinitionError:
        raise WildlifeError(f"{timing.cron!r} is no cron line. Write it like '0 3 * * *'.") from None


def _options(workspace: Workspace, loaded: SuiteConfig, started_on: bool) -> dict[str, Row]:
    """Returns each model's run config, from the files as they are now, which is how the runs will find them."""
    try:
        suite = workspace.suite(loaded.id)
    except WildlifeError:  # the runs report it, and withdraw their verdicts
        return dict.fromkeys(loaded.model_ids, _FREE)
    hosted, faults = _hosted(workspace, suite), _why_no_cap_holds(workspace, suite)
    if hosted and started_on:
        faults.append("It began as a free schedule. Reload the code location, then switch it on yourself.")
    if faults:
        raise WildlifeError(listing(f"The schedule of {suite.id} can spend money, and has started nothing:", faults))
    paid = {"max_cost": _cap(suite), "retry_failed": True}
    return {
        model: {**paid, "fresh": _asks_afresh(workspace, suite, model)} if model in hosted else _FREE
        for model in suite.model_ids
        if model in loaded.model_ids
    }


def _hosted(workspace: Workspace, suite: SuiteConfig) -> dict[str, HostedConfig]:
    hosted = {}
    for model in suite.model_ids:
        with suppress(WildlifeError):  # a model with a broken config is never called
            if isinstance(config := workspace.model(model), HostedConfig):
                hosted[model] = config
    return hosted


def _cap(suite: SuiteConfig) -> float | None:
    own = (suite.schedule or _UNDECLARED).max_cost
    return suite.max_cost if own is None else own


def _why_no_cap_holds(workspace: Workspace, suite: SuiteConfig) -> list[str]:
    hosted = _hosted(workspace, suite)
    faults = [
        f"{model} has no prices, so no cap can limit it. Add them to {workspace.models.path(model)}."
        for model, config in hosted.items()
        if not config.priced
    ]
    with suppress(WildlifeError):  # an extractor with a broken config is never called
        if hosted and suite.extractor and not workspace.extractor(suite.extractor).priced:
            faults.append(
                f"The extractor {suite.extractor} has no prices, so no cap can limit it. Add them to its YAML."
            )
    if hosted and _cap(suite) is None:
        faults.append(f"It has no cap. Set `schedule.max_cost` in {workspace.suites.path(suite.id)}.")
    return faults


def _asks_afresh(workspace: Workspace, suite: SuiteConfig, model: str) -> bool:
    """Tells whether to ask a model afresh. Until it has a promoted run, new answers could not be judged."""
    file = suite.gate and suite.gate.baseline_file(model)
    return bool(suite.schedule and suite.schedule.fresh and file and workspace.path(file).exists())
