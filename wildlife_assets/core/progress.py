"""Takes the stages' messages and progress. A command or an asset decides how they are shown."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Callable

from wildlife_assets.core.text import as_unicode


def _mend(record: logging.LogRecord) -> bool:
    """Lets any handler store the message, even if it names a file whose name is not UTF-8."""
    record.msg, record.args = as_unicode(record.getMessage()), ()
    return True


log = logging.getLogger("wildlife")
log.addFilter(_mend)

Advance = Callable[[], None]
Tracker = Callable[[str, int], AbstractContextManager[Advance]]

_LOG_EVERY_S = 15.0


@contextmanager
def logged(label: str, total: int) -> Iterator[Advance]:
    lock, done, last = threading.Lock(), 0, time.monotonic()

    def advance() -> None:
        nonlocal done, last
        with lock:
            done += 1
            if time.monotonic() - last >= _LOG_EVERY_S:
                last = time.monotonic()
                log.info("%s: %d of %d", label, done, total)

    yield advance


tracker: ContextVar[Tracker] = ContextVar("tracker", default=logged)


def track(label: str, total: int) -> AbstractContextManager[Advance]:
    return tracker.get()(label, total)
