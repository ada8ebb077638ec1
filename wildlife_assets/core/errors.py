"""The errors that a user can mend. Commands print them without a traceback and exit 2."""

from __future__ import annotations

import errno
from collections.abc import Iterable, Sequence
from itertools import islice

from wildlife_assets.core.ways_out import WayOut

MOST_LISTED = 50
IF_UNLABELLED = (
    "If the files have no labels, judge them as a field set: give `orpheus-model-eval` "
    "`--verifications verified.csv --verify`, or a suite `kind: field`."
)
_LONGEST_LINE = 2000
_NO_ROOM = "Check the free space, and any quota or limit on a file's size."
_WAYS_OUT = {
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT, errno.EFBIG), _NO_ROOM),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "Check the path and its permissions."),
    **dict.fromkeys((errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG), "Check the path."),
    errno.EMFILE: "Raise the limit on open files with `ulimit -n`.",
    errno.EPIPE: "The program at the other end has stopped reading.",
}


class WildlifeError(Exception):
    """An error whose message names the place, the cause and the way out. What it quotes of a huge value is cut short.

    `way_out` repeats the message's advice as data, where Dagster's UI has its own way to follow it.
    """

    def __init__(self, message: str = "", way_out: WayOut | None = None) -> None:
        super().__init__(message)
        self.way_out = way_out

    def __str__(self) -> str:
        return _shortened(super().__str__())


class HashMismatch(WildlifeError):
    """A suite's files are not the ones that its hashes describe."""


class NamesNoSpecies(WildlifeError):
    """A detector's results are to be judged on a set of species."""


class NeedsDetection(WildlifeError):
    """A golden set has times or several species for a recording, which naming cannot express."""


def explain(error: Exception) -> str:
    if isinstance(error, OSError):
        way_out = _WAYS_OUT.get(error.errno or 0, "Check the path, its permissions and the free space.")
        return _shortened(f"{error}. {way_out}")
    return str(error) if isinstance(error, WildlifeError) else _shortened(f"Unexpected {type(error).__name__}: {error}")


def way_out_of(error: BaseException) -> WayOut | None:
    return error.way_out if isinstance(error, WildlifeError) else None


def _shortened(text: str) -> str:
    """Cuts the middle out of each over-long line, since the place comes first and the way out last."""
    half = _LONGEST_LINE // 2
    return "\n".join(
        f"{line[:half]} [{len(line) - 2 * half:,} more characters] {line[-half:]}"
        if len(line) > _LONGEST_LINE + 100
        else line
        for line in text.split("\n")
    )


def listing(heading: str, problems: Iterable[str]) -> str:
    """Puts the first problems under a heading, and counts the rest."""
    rest = iter(problems)
    lines = [f"  - {problem}" for problem in islice(rest, MOST_LISTED)]
    more = sum(1 for _ in rest)
    return _shortened("\n".join([heading, *lines, *([f"  - and {more:,} more"] if more else [])]))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def some(texts: Sequence[str], most: int = MOST_LISTED) -> str:
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if texts[most:] else "")


def either(texts: Sequence[str], most: int = 10) -> str:
    return " or ".join([*texts[:most], *([f"{len(texts) - most:,} more"] if texts[most:] else [])])
