"""This module holds the errors that a user can mend. Commands print them without a traceback and exit 2."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


class WildlifeError(Exception):
    """This error's message names the place, the cause and the way out."""


class HashMismatch(WildlifeError):
    """A suite's files are not the ones that its hashes describe."""


class NeedsDetection(WildlifeError):
    """A golden set says more than one species for each recording can express."""


def explain(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free space."
    return str(error) if isinstance(error, WildlifeError) else f"Unexpected {type(error).__name__}: {error}"


def listing(heading: str, problems: Iterable[str]) -> str:
    return "\n".join([heading, *(f"  - {problem}" for problem in problems)])


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(texts: Sequence[str], most: int) -> str:
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if texts[most:] else "")
