"""This module turns a user's error into a failure that reads well in Dagster's UI and in its command's output."""

import re
import sys
from collections.abc import Iterator

import dagster as dg

_IN_THE_UI = {
    r"`wildlife run ([^ `]+) --retry-failed`": "materialize {} with `retry_failed: true`",
    r"`wildlife run ([^ `]+) --retry-failed --max-cost ([^ `]+)`": (
        "materialize {} with `retry_failed: true` and `max_cost: {}`"
    ),
    r"`wildlife run ([^ `]+)`": "materialize all assets of {}",
    r"`wildlife run ([^ `]+) --max-cost ([^ `]+)`": "materialize all assets of {} with `max_cost: {}`",
    r"--fresh": "materialize that model's partition with `fresh: true`",
    r"again with --retry-failed": "materialize this partition with `retry_failed: true`",
    r"higher --max-cost": "materialize this partition with a higher `max_cost`",
    r"`wildlife promote ": "materialize this partition again, once that command has been run in a terminal",
}


def with_ui_advice(reason: str) -> str:
    """Adds to a reason how its advice on commands is followed in the UI."""
    found = (step.format(*match.groups()) for form, step in _IN_THE_UI.items() for match in re.finditer(form, reason))
    advice = "; ".join(dict.fromkeys(found)) or "once that is mended, press Re-execute"
    options = " Options are in the launchpad (Shift-click Materialize), under `predictions`." * ("`" in advice)
    return f"{reason}\nIn the UI: {advice}.{options}"


def failure(reason: str) -> dg.Failure:
    """Makes the failure of a step. Its metadata has the reason alone, for the commands."""
    expect_failure()
    return dg.Failure(with_ui_advice(reason), metadata={"reason": reason}, allow_retries=False)


def expect_failure() -> None:
    """Keeps stack frames out of the failure that is about to end this step, since its message says it all."""
    sys.tracebacklimit = 0


def restore_tracebacks() -> None:
    vars(sys).pop("tracebacklimit", None)


@dg.resource(description="Gives unexpected errors their stack traces back after an expected failure.")
def tracebacks() -> Iterator[None]:
    try:
        yield
    finally:
        restore_tracebacks()
