"""Decides when another paid call may start."""

from __future__ import annotations

import threading
from collections.abc import Sequence

_UNPROVEN_CALLS = 4
"""At most so many are in flight until one has been answered, so that a bad key costs only a few."""


class Budget:
    """Reserves the dearest call seen so far for each one in flight, so a cap is overshot by about one call."""

    def __init__(self, cap_usd: float | None, spent_usd: float, costs_seen: Sequence[float]) -> None:
        self._cap = cap_usd
        self._spent = spent_usd
        self._seen = len(costs_seen)
        self._dearest = max(costs_seen, default=0.0)
        self._in_flight = 0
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
                if self._in_flight == 0 or self._has_room():
                    self._in_flight += 1
                    return True
                self._changed.wait(0.2)
            return False

    def _has_room(self) -> bool:
        if not self._proven and self._in_flight >= _UNPROVEN_CALLS:
            return False
        if self._cap is None:
            return True
        # No more calls in flight than costs seen: one cheap first reply must not open the floodgates.
        return self._in_flight < self._seen and self._spent + self._in_flight * self._dearest < self._cap

    def release(self, cost_usd: float, *, answered: bool, metered: bool) -> None:
        with self._changed:
            self._in_flight -= 1
            self._proven |= answered
            self._spent += cost_usd
            if metered:
                self._seen += 1
                self._dearest = max(self._dearest, cost_usd)
            elif answered:
                self._unmetered += 1
            self._changed.notify_all()

    @property
    def blind(self) -> bool:
        """Whether the provider reports no usage at all, so that the cap would never be reached."""
        return self._cap is not None and self._seen == 0 and self._unmetered >= _UNPROVEN_CALLS
