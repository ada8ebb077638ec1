"""How a verdict was asked for, which decides the commands that its summary offers."""

from __future__ import annotations

import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class Occasion:
    """A suite's verdict has a `key`, and one of `orpheus-model-eval` its `arguments`. The Python API has neither."""

    dataset: str = ""
    key: str = ""
    arguments: tuple[str, ...] = ()
    page: str = ""
    """Where the verdict's page is written, if it is."""
    baseline_file: str = ""
    """Where the baseline is saved, unless it is a model."""

    def command(self, options: list[str], subcommand: list[str]) -> str:
        """Returns what does a thing to this verdict: `orpheus-model-eval` with more options, or `wildlife`."""
        if self.key:
            return f"`{shlex.join(['wildlife', subcommand[0], self.key, *subcommand[1:]])}`"
        if self.arguments:
            return f"`{shlex.join(['orpheus-model-eval', *self.arguments, *options])}`"
        return f"`orpheus-model-eval` with the same options and `{shlex.join(options)}`"
