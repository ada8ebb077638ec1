"""What a person can do about a fault or a verdict, as data. The terminal and Dagster each word it their own way."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Action = Literal[
    "run",  # all steps of `key`
    "retry",  # the failed calls of `key`
    "mend_request",  # change what the provider objects to, and only then retry
    "retry_baseline",  # the same, where `key` is the baseline
    "fresh",  # ask the model at fault anew
    "verify",  # answer a field set's questions
    "raise_cap",
    "promote",  # save `key` as the baseline
    "save_baseline",  # with `command`
    "move_baseline",  # into the workspace, where `promote` may write
    "replace_baseline",  # mend the baseline model, or give another
]


@dataclass(frozen=True)
class WayOut:
    """An action, and what it applies to."""

    action: Action
    key: str = ""
    """The `<suite>/<model>` to act on. It is empty for `orpheus-model-eval`, and where it is the one at hand."""
    max_cost: float | None = None
    """The cap of the latest attempt, which advice repeats because people paste it as it stands."""
    command: tuple[str, ...] = ()
    """The words of an `orpheus-model-eval` command."""
    upload_to: str = ""
    """Where on S3 the command's file must then be copied."""
