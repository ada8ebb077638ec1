"""This module decides when another paid call may start."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence

_UNPROVEN_CALLS = 4
"""At most so many are in flight until one has been answered, so that a bad key costs only a few."""
_SURPRISE = 20
"""How many times the dearest call is reserved for one that is slower than any before it."""


class Budget:
    """Reserves the dearest call seen so far for each one in flight, so a cap is overshot by about one call."""

    def __init__(self, cap_usd: float | None, spent_usd: float, costs_seen: Sequence[float]) -> None:
        self._cap = cap_usd
        self._spent = spent_usd
        self._seen = len(costs_seen)
        self._dearest = max(costs_seen, default=0.0)
        self._in_flight: dict[int, float] = {}
        """When each thread's call began."""
        self._slowest_s = 0.0
        self._proven = False
        self._unmetered = 0
        self._changed = threading.Condition()
        self.exhausted = False

    def admit(self, stop: threading.Event) -> bool:
        with self._changed:
            while not stop.is_set():
                if self._cap is not None and self._spent >= self._cap:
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
        if self._cap is None:
            return True
        # No more calls in flight than costs seen: one cheap first reply must not open the floodgates.
        if len(self._in_flight) >= self._seen:
            return False
        # Cheap replies come back first. A call that outlasts all of them may be reasoning at length.
        ages = (time.monotonic() - began for began in self._in_flight.values())
        calls = sum(_SURPRISE if age > self._slowest_s > 0 else 1 for age in ages)
        return self._spent + calls * self._dearest < self._cap

    def release(self, cost_usd: float, *, answered: bool, metered: bool, billed: bool = False) -> None:
        with self._changed:
            took_s = time.monotonic() - self._in_flight.pop(threading.get_ident())
            self._proven |= answered
            self._spent += cost_usd
            if metered:
                self._seen += 1
                self._slowest_s = max(self._slowest_s, took_s)
                self._dearest = max(self._dearest, cost_usd)
                self._unmetered = 0
            elif answered or billed:
                self._unmetered += 1
                self._spent += self._dearest
            self._changed.notify_all()

    @property
    def blind(self) -> bool:
        """Whether the provider has stopped reporting usage, or never did, so that the cap would never be reached."""
        return self._cap is not None and self._unmetered >= _UNPROVEN_CALLS
