"""Decides when another paid call may start."""

from __future__ import annotations

import threading
import time

from wildlife_assets.core.files import Row
from wildlife_assets.runs.bill import Bill

_UNPROVEN_CALLS = 4
"""At most so many are in flight until one has been answered, so that a bad key costs only a few."""
_SURPRISE = 20
"""How many times the dearest call is reserved for one that is slower than any before it."""
_ROUNDING_USD = 1e-12


class Budget:
    """A budget reserves the dearest call so far for each one in flight, so a cap is overshot by about one call."""

    def __init__(self, cap_usd: float | None, bill: Bill, other_usd: float = 0.0) -> None:
        """Starts from `bill`, and adds to it. `other_usd` was spent under the same cap on another model's calls."""
        self.cap_usd, self.bill, self._other_usd = cap_usd, bill, other_usd
        self._seen = bill.replies
        self._in_flight: dict[int, float] = {}
        """When each thread's call began."""
        self._slowest_s = 0.0
        self._proven = False
        self._unmetered = 0
        self._changed = threading.Condition()
        self.exhausted = False

    @property
    def spent_usd(self) -> float:
        return self.bill.paid_usd + self._other_usd

    def admit(self, stop: threading.Event) -> bool:
        """Waits until the thread may make an attempt. A retry has to pass here again, since it may be billed too."""
        with self._changed:
            self._in_flight.pop(threading.get_ident(), None)
            while not stop.is_set():
                if self.cap_usd is not None and self.spent_usd >= self.cap_usd - _ROUNDING_USD:
                    self.exhausted = True
                    return False
                if not self._in_flight or self._has_room():
                    self._in_flight[threading.get_ident()] = time.monotonic()
                    return True
                self._changed.wait(0.2)
            return False

    def _has_room(self) -> bool:
        if not self._proven and len(self._in_flight) >= _UNPROVEN_CALLS:
            return False
        if self.cap_usd is None:
            return True
        # No more calls in flight than costs seen: one cheap first reply must not open the floodgates.
        if len(self._in_flight) >= self._seen:
            return False
        # Cheap replies come back first. A call that outlasts all of them may be reasoning at length.
        ages = (time.monotonic() - began for began in self._in_flight.values())
        calls = sum(_SURPRISE if age > self._slowest_s > 0 else 1 for age in ages)
        return self.spent_usd + calls * self.bill.dearest_usd < self.cap_usd

    def charge(self, attempt: Row) -> None:
        """Adds the thread's attempt, given as the cost fields of a row. Only a reply has `estimated_cost_usd`."""
        with self._changed:
            self.bill.add(attempt)
            is_reply = "estimated_cost_usd" in attempt
            self._proven |= is_reply
            if "unmetered" in attempt:
                # A lost call can be estimated from the replies, if there are any.
                self._unmetered += is_reply or not self._seen
            elif is_reply:
                self._seen += 1
                self._slowest_s = max(self._slowest_s, time.monotonic() - self._in_flight[threading.get_ident()])
                self._unmetered = 0

    def release(self) -> None:
        with self._changed:
            self._in_flight.pop(threading.get_ident(), None)
            self._changed.notify_all()

    @property
    def blind(self) -> bool:
        """Whether the provider has stopped reporting usage, or never did, so that the cap would rest on guesses."""
        return self.cap_usd is not None and self._unmetered >= _UNPROVEN_CALLS
