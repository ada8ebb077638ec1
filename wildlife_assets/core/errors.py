"""Errors that a user can mend. Commands print them without a traceback and exit 2."""

from __future__ import annotations

from collections.abc import Iterable


class WildlifeError(Exception):
    """Names the place, the cause and the way out."""


class HashMismatch(WildlifeError):
    """A suite's files are not the ones that its hashes describe."""


def listing(heading: str, problems: Iterable[str]) -> str:
    return "\n".join([heading, *(f"  - {problem}" for problem in problems)])


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
