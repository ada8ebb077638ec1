"""BirdNET's sensitivity, which each program that runs it turns into a score by a formula of its own."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wildlife_assets.config.model import ScoringConfig
from wildlife_assets.core.files import Row

_PROGRAMS = {"birdnet-analyzer": "BirdNET-Analyzer", "birdnet-pi": "BirdNET-Pi", "birdnet-go": "BirdNET-Go"}


@dataclass(frozen=True)
class Sensitivity:
    """At a value of 1, every program gives the plain sigmoid of the logit."""

    software: str = "birdnet-analyzer"
    value: float = 1.0

    @classmethod
    def of(cls, config: ScoringConfig) -> Sensitivity:
        as_shipped = 1.25 if config.software == "birdnet-pi" else 1.0
        return cls(config.software, config.sensitivity or as_shipped)

    @property
    def is_plain(self) -> bool:
        return self.value == 1

    @property
    def settings(self) -> Row:
        """Its part of a run's identity. The plain sigmoid adds none, so that earlier runs keep theirs."""
        return {} if self.is_plain else {"sensitivity": self.value, "software": self.software}

    def __str__(self) -> str:
        return "1" if self.is_plain else f"{self.value:g} in {_PROGRAMS[self.software]}"

    def applied(self, scores: ArrayLike) -> NDArray[Any]:
        """Turns scores at a sensitivity of 1 into the program's own. Their order never changes."""
        given = np.asarray(scores)
        if self.is_plain:
            return given
        slope, shift = self._slope_and_shift
        # The sigmoid of slope * logit + shift, in a form that holds at 0 and 1 too.
        heard = np.exp(shift) * given.astype(float) ** slope
        return np.asarray(heard / (heard + (1 - given.astype(float)) ** slope), given.dtype)

    def undone(self, score: float) -> float:
        """Turns one of the program's scores, strictly between 0 and 1, back into that at a sensitivity of 1."""
        slope, shift = self._slope_and_shift
        return 1 / (1 + math.exp((shift - math.log(score / (1 - score))) / slope))

    @property
    def _slope_and_shift(self) -> tuple[float, float]:
        return {
            "birdnet-analyzer": (1.0, 10 * (self.value - 1)),
            "birdnet-pi": (2 - self.value, 0.0),
            "birdnet-go": (self.value, 0.0),
        }[self.software]
