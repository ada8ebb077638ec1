"""Tests whether two models that answered the same tasks differ by more than noise."""

from __future__ import annotations

from fractions import Fraction


def mcnemar(only_first_right: int, only_second_right: int) -> float:
    """Returns the exact two-sided p-value. Tasks that both got right, or both wrong, say nothing about the gap."""
    disagreements = only_first_right + only_second_right
    ways, tail = 1, 0
    for wins in range(min(only_first_right, only_second_right) + 1):
        tail += ways
        ways = ways * (disagreements - wins) // (wins + 1)
    return min(1.0, float(Fraction(2 * tail, 2**disagreements)))
