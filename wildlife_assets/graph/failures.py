"""Turns a user's error into a failure that reads well in Dagster's UI and in its command's output."""

import sys
from collections.abc import Iterator, Sequence

import dagster as dg

from wildlife_assets.core.ways_out import WayOut

_LAUNCHPAD = "Options are in the launchpad (Shift-click Materialize), under `predictions`."


def with_ui_advice(reason: str, ways_out: Sequence[WayOut] = ()) -> str:
    """Adds to a reason how its ways out are followed in the UI."""
    steps = [step for step in dict.fromkeys(map(_in_the_ui, ways_out)) if step]
    advice = f"{reason}\nIn the UI: {'; '.join(steps) or 'once that is mended, press Re-execute'}."
    return f"{advice} {_LAUNCHPAD}" if any(map(_needs_options, ways_out)) else advice


def _in_the_ui(way_out: WayOut) -> str | None:
    key, cap = way_out.key or "this partition", way_out.max_cost
    retry = f"materialize {key} with `retry_failed: true`" + ("" if cap is None else f" and `max_cost: {cap:.12g}`")
    steps = {
        "run": f"materialize all assets of {key}" + ("" if cap is None else f" with `max_cost: {cap:.12g}`"),
        "retry": retry,
        "retry_baseline": retry,
        "fresh": "materialize that model's partition with `fresh: true`",
        "raise_cap": "materialize this partition with a higher `max_cost`",
        "promote": "materialize this partition again, once that command has been run in a terminal",
    }
    return steps.get(way_out.action)


def _needs_options(way_out: WayOut) -> bool:
    return way_out.action in ("retry", "retry_baseline", "fresh", "raise_cap") or way_out.max_cost is not None


def failure(reason: str, ways_out: Sequence[WayOut] = ()) -> dg.Failure:
    """Makes the failure of a step. Its metadata has the reason alone, for the commands."""
    expect_failure()
    return dg.Failure(with_ui_advice(reason, ways_out), metadata={"reason": reason}, allow_retries=False)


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
