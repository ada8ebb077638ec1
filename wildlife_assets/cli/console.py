"""The commands' messages, progress bars, and errors without a traceback."""

from __future__ import annotations

import gc
import logging
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Callable

import typer

from wildlife_assets.cli.start import skip_needless_work
from wildlife_assets.core import progress
from wildlife_assets.core.errors import WildlifeError, explain

BAD_INPUT = 2
INTERRUPTED = 130
GRAPH_PYTHON = (3, 11)


def new_app(help: str) -> typer.Typer:
    skip_needless_work()
    return typer.Typer(help=help, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def inert(text: str, encoding: str | None = None) -> str:
    """Replaces control characters, and letters that the terminal's encoding lacks."""
    encoding = encoding or sys.stdout.encoding or "utf-8"
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text).encode(encoding, "replace").decode(encoding)


def say(text: str, *, error: bool = False) -> None:
    """Prints a line.

    Replies and file names cannot steer the terminal, nor fail a command in a terminal that lacks their letters.
    Once the reader has left, as `head` does, lines are dropped: the work goes on, and ends with its own exit code.
    """
    stream = sys.stderr if error else sys.stdout
    try:
        print(inert(text, stream.encoding), file=stream, flush=True)
    except BrokenPipeError:
        # Python flushes the stream again as it exits, and a failure there would replace the exit code.
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


def with_python_advice(text: str) -> str:
    """Adds to a message of `wildlife` which of its commands need a later Python than this one, if any do."""
    if sys.version_info >= GRAPH_PYTHON:
        return text
    least = ".".join(map(str, GRAPH_PYTHON))
    return f"{text}\nUse Python {least} or later for `wildlife run`, `promote`, `accept`, `report` and `rebuild`."


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage(), error=True)


@contextmanager
def _bar(label: str, total: int) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(label, total=total)
        yield lambda: bars.advance(task)


@contextmanager
def command(amend: Callable[[str], str] = str) -> Iterator[None]:
    """Surrounds a command's work. `amend` may add to the message of an error."""
    handler = _ToStandardError()
    progress.log.setLevel(logging.INFO)
    progress.log.addHandler(handler)
    token = progress.tracker.set(_bar if sys.stderr.isatty() else progress.logged)
    if threading.current_thread() is threading.main_thread():
        # A cancelled CI job gets the same care for its calls in flight as Ctrl-C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The work already has a thread on each core, and OpenBLAS's own would spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A large set is millions of small records, and the default would walk them all again and again.
    gc.set_threshold(100_000, 50, 100)
    try:
        yield
    except typer.Exit:
        raise
    except KeyboardInterrupt:
        say("Interrupted. What has arrived is saved; the same command resumes.", error=True)
        raise typer.Exit(INTERRUPTED) from None
    except Exception as error:
        if not isinstance(error, (WildlifeError, OSError)):
            say(traceback.format_exc().rstrip(), error=True)
        # Never Python's own exit code 1, which means `regressed`.
        say(f"error: {amend(explain(error))}", error=True)
        raise typer.Exit(BAD_INPUT) from None
    finally:
        progress.tracker.reset(token)
        progress.log.removeHandler(handler)
