"""A schedule for each suite. They start stopped, because a run can cost money."""

import re
from collections.abc import Iterator

import dagster as dg

from wildlife_assets.core.progress import log
from wildlife_assets.core.suite_config import SuiteConfig


def suite_schedules(suites: list[SuiteConfig], job: str) -> list[dg.ScheduleDefinition]:
    schedules: dict[str, dg.ScheduleDefinition] = {}
    for suite in suites:
        name = f"run_{re.sub(r'[^A-Za-z0-9]', '_', suite.id)}"
        while name in schedules:
            name += "_"
        try:
            schedules[name] = _schedule(name, suite, job)
        except dg.DagsterInvalidDefinitionError:
            log.warning(
                "The suite %s has no schedule: %r is no cron line. Write it like '0 3 * * *'.", suite.id, suite.schedule
            )
    return list(schedules.values())


def _schedule(name: str, suite: SuiteConfig, job: str) -> dg.ScheduleDefinition:
    def requests(context: dg.ScheduleEvaluationContext) -> Iterator[dg.RunRequest]:
        for model in suite.model_ids:
            yield dg.RunRequest(run_key=model, partition_key=f"{suite.id}/{model}")

    return dg.ScheduleDefinition(
        name=name,
        job_name=job,
        cron_schedule=suite.schedule,
        execution_timezone="UTC",
        execution_fn=requests,
        description=f"Runs every model of {suite.id}. What has not changed is not asked again.",
    )
