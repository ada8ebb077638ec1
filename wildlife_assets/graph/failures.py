"""Turns a user's error into a failure that reads well in Dagster's UI and in its command's output."""

import sys
from collections.abc import Iterator, Sequence

import dagster as dg

from wildlife_assets.core.files import Row
from wildlife_assets.core.ways_out import WayOut

_LAUNCHPAD = " Options are in the launchpad (Shift-click Materialize), under `predictions`."


def with_ui_advice(cause: str, ways_out: Sequence[WayOut] = ()) -> str:
    """Adds to a cause how its ways out are followed in the UI."""
    return f"{cause}\nIn the UI: {ui_advice(ways_out) or 'once that is mended, press Re-execute.'}"


def ui_advice(ways_out: Sequence[WayOut]) -> str:
    """Words ways out as one sentence with no capital. It is empty if the UI has no way of its own."""
    steps = "; ".join(filter(None, dict.fromkeys(map(_in_the_ui, ways_out))))
    return steps and f"{steps}.{_LAUNCHPAD if any(map(_needs_options, ways_out)) else ''}"


def _in_the_ui(way_out: WayOut) -> str | None:
    key, cap = way_out.key or "this partition", way_out.max_cost
    retry = f"materialize {key} with `retry_failed: true`" + ("" if cap is None else f" and `max_cost: {cap:.12g}`")
    steps = {
        "run": f"materialize all assets of {key}" + ("" if cap is None else f" with `max_cost: {cap:.12g}`"),
        "retry": retry,
        "mend_request": f"once that is mended, {retry}",
        "retry_baseline": retry,
        "fresh": "materialize that model's partition with `fresh: true`",
        "raise_cap": "materialize this partition with a higher `max_cost`",
        "promote": "launch the job `promote` for a model that you trust",
        "move_baseline": "set `gate.baseline` to a path inside the workspace, and launch the job `promote`",
        "verify": f"run `wildlife verify {way_out.key}` in a terminal, since the UI cannot ask its questions",
    }
    return steps.get(way_out.action)


def _needs_options(way_out: WayOut) -> bool:
    return (
        way_out.action in ("retry", "mend_request", "retry_baseline", "fresh", "raise_cap")
        or way_out.max_cost is not None
    )


def failure(reason: str, ways_out: Sequence[WayOut] = ()) -> dg.Failure:
    """Makes the failure of a step. Its metadata has the reason alone, for the commands."""
    return plain_failure(with_ui_advice(reason, ways_out), {"reason": reason})


def plain_failure(description: str, metadata: Row | None = None) -> dg.Failure:
    """Makes a failure whose description has its own way out."""
    expect_failure()
    return dg.Failure(description, metadata=metadata, allow_retries=False)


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
