"""Adds up what paid calls cost, including those whose cost the provider never reported."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from wildlife_assets.core.errors import plural
from wildlife_assets.core.files import Row
from wildlife_assets.core.predictions import cost_of


@dataclass(frozen=True)
class Charge:
    """The cost of one or more attempts at a call, as far as it is known when they end."""

    usd: float = 0.0
    unmetered: int = 0
    """The attempts that may have been billed, but brought no usage."""
    timed_out: int = 0
    """Those of them that outlasted the timeout."""
    guess_usd: float = 0.0
    """What one of them counts for as long as no reply of the run has had a cost."""

    def __add__(self, other: Charge) -> Charge:
        counts = self.unmetered + other.unmetered, self.timed_out + other.timed_out
        return Charge(self.usd + other.usd, *counts, max(self.guess_usd, other.guess_usd))

    def fields(self, reply: Charge | None = None) -> Row:
        """Returns the fields of a row whose failed attempts cost this, and whose reply, if any, cost `reply`."""
        both = self + reply if reply and reply.unmetered else self
        unmetered = {"calls": both.unmetered, "timed_out": both.timed_out, "guess_usd": both.guess_usd}
        return {
            **({"estimated_cost_usd": reply.usd} if reply else {}),
            **({"failed_attempts_cost_usd": self.usd} if self.usd else {}),
            **({"unmetered": unmetered} if both.unmetered else {}),
        }


class Bill:
    """The sum of the charges in some rows.

    An unmetered call counts as the mean reply, and one that timed out as the dearest, since it ran for longer than
    any of them. So the estimate improves as replies arrive.
    """

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self._metered_usd, self._replies_usd, self._unmetered = 0.0, 0.0, Charge()
        self.replies, self.dearest_usd = 0, 0.0
        """How many replies had a cost, and the highest."""
        self.reused, self.reused_usd = 0, 0.0
        """How many replies another run paid for, and how much."""
        for row in rows:
            self.add(row)

    def add(self, row: Row) -> None:
        if reply_usd := float(row.get("estimated_cost_usd") or 0.0):
            self.replies += 1
            self._replies_usd += reply_usd
            self.dearest_usd = max(self.dearest_usd, reply_usd)
        if row.get("reused_from"):
            self.reused += 1
            self.reused_usd += reply_usd
            return
        self._metered_usd += cost_of(row)
        if given := row.get("unmetered"):
            self._unmetered += Charge(0.0, given["calls"], given["timed_out"], given["guess_usd"])

    @property
    def mean_usd(self) -> float:
        return self._replies_usd / self.replies if self.replies else self._unmetered.guess_usd

    @property
    def unmetered_calls(self) -> int:
        return self._unmetered.unmetered

    @property
    def unmetered_usd(self) -> float:
        slow = self._unmetered.timed_out
        return (self.unmetered_calls - slow) * self.mean_usd + slow * max(self.dearest_usd, self.mean_usd)

    @property
    def paid_usd(self) -> float:
        """What this run was billed, which is what a cap limits."""
        return self._metered_usd + self.unmetered_usd

    @property
    def total_usd(self) -> float:
        """What the run's replies cost, whichever run paid for them."""
        return self.paid_usd + self.reused_usd

    def caveats(self) -> Row:
        """Returns the columns of `run_summaries` that qualify the total. They are left out where they are zero."""
        unmetered = {"unmetered_calls": self.unmetered_calls, "unmetered_cost_usd": self.unmetered_usd}
        reused = {"reused_replies": self.reused, "reused_cost_usd": self.reused_usd}
        return {**(unmetered if self.unmetered_calls else {}), **(reused if self.reused else {})}


def in_words(caveats: Row) -> str:
    """Says how much of a cost is an estimate, and how much was paid earlier. It is empty if neither is."""
    sentences = []
    if calls := caveats.get("unmetered_calls"):
        sentences.append(
            f"${caveats['unmetered_cost_usd']:.4f} of the cost is an estimate, for {plural(calls, 'call')} that "
            "reported no usage but may have been billed."
        )
    if calls := caveats.get("extractor_unmetered_calls"):
        sentences.append(
            f"${caveats['extractor_unmetered_usd']:.4f} of the extractor's cost is an estimate, for "
            f"{plural(calls, 'call')} that reported no usage."
        )
    if replies := caveats.get("reused_replies"):
        sentences.append(
            f"${caveats['reused_cost_usd']:.4f} of the cost was paid by earlier runs, "
            f"for {plural(replies, 'reused answer')}."
        )
    return " ".join(sentences)
