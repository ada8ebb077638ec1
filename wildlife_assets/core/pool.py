"""A thread pool that lets work in flight finish when it is stopped."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Sequence
from typing import Callable, TypeVar

from wildlife_assets.core.progress import log, track

T = TypeVar("T")

INTERRUPT_GRACE_S = 20.0


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def each(
    label: str, items: Sequence[T], work: Callable[[T], None], workers: int, stop: threading.Event | None = None
) -> None:
    """Calls `work` on the items, in order, until all are done or `stop` is set.

    An error or an interrupt sets `stop` and is raised once the calls in flight have ended, because those
    are already paid for. Threads are daemons, so a second interrupt leaves at once.
    """
    if not items:
        return
    halt = stop or threading.Event()
    queue, lock = iter(items), threading.Lock()
    errors: list[BaseException] = []

    def drain(advance: Callable[[], None], finished: threading.Event) -> None:
        try:
            while not halt.is_set():
                with lock:
                    item = next(queue, None)
                if item is None:
                    return
                work(item)
                advance()
        except BaseException as error:
            errors.append(error)
            halt.set()
        finally:
            finished.set()

    # Events, since an interrupted Thread.join takes a running thread for ended.
    ends: list[threading.Event] = []
    with track(label, len(items)) as advance:
        try:
            for _ in range(min(workers, len(items))):
                ends.append(threading.Event())
                threading.Thread(target=drain, args=(advance, ends[-1]), daemon=True).start()
            for end in ends:
                end.wait()
        except BaseException:
            halt.set()
            log.warning(
                "Stopping. Waiting up to %.0f s for work in flight; interrupt again to drop it.", INTERRUPT_GRACE_S
            )
            deadline = time.monotonic() + INTERRUPT_GRACE_S
            for end in ends:
                end.wait(max(0.0, deadline - time.monotonic()))
            raise
    if errors:
        raise errors[0]
