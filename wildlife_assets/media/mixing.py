"""Mixes a recording's channels down to one, without letting them cancel each other."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

_CANCELLED = 0.1
"""The mix has cancelled if it keeps less than this of the power that unrelated channels would leave."""


class Mixer:
    """Averages the channels of each block. Where the average cancels, it takes one channel instead."""

    def __init__(self) -> None:
        self.has_cancelled = False
        self._channel: int | None = None
        self._is_first = True

    def mono(self, block: Samples, rate: int) -> Samples:
        """Takes shape [frames, channels] to [frames]."""
        first, *others = block.T
        if not others:
            return np.asarray(first)
        # Adding columns is many times faster than a mean along so short an axis.
        mix = np.asarray(sum(others, first) / np.float32(block.shape[1]))
        # A last scrap is too short to judge, so it goes as the block before it.
        if self._is_first or len(block) >= rate:
            self._channel, self._is_first = _stand_in(block, mix), False
        if self._channel is None:
            return mix
        self.has_cancelled = True
        return np.ascontiguousarray(block[:, min(self._channel, len(others))])


def _stand_in(block: Samples, mix: Samples) -> int | None:
    """Returns the channel to hear if the mix has cancelled."""
    least = _CANCELLED / block.shape[1] ** 2
    if not np.einsum("i,i", mix, mix) < least * np.einsum("ij,ij", block, block):
        return None
    # Opposite offsets cancel too, and those are no sound.
    powers = block.var(axis=0, dtype=np.float64)
    if not mix.var(dtype=np.float64) < least * powers.sum():
        return None
    # The loudest of two equal channels would change from block to block, and each change clicks.
    return int(np.argmax(powers >= powers.max() / 4))
