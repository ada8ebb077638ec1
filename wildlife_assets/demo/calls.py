"""Synthesizes the calls of five invented birds: pulsed, wavering tones in noise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wildlife_assets.media.mixing import Samples

RATE = 16_000
_WAVER_HZ, _WAVERS_A_SECOND = 90, 6


@dataclass(frozen=True)
class Species:
    scientific: str
    common: str
    pitches_hz: tuple[int, ...]
    """One for each dialect."""
    pulses_hz: float


SPECIES = (
    Species("Synthetica gravis", "Synthetic Owl", (500,), 2),
    Species("Synthetica rauca", "Synthetic Crow", (1200,), 3),
    Species("Synthetica canora", "Synthetic Warbler", (2000, 3600), 8),
    Species("Synthetica clara", "Synthetic Thrush", (2800,), 5),
    Species("Synthetica acuta", "Synthetic Kinglet", (5200,), 11),
)


def noise(seconds: int, rng: np.random.RandomState) -> Samples:
    return rng.normal(0, rng.uniform(0.01, 0.04), seconds * RATE).astype(np.float32)


def sing(
    species: Species, dialect: int, seconds: int, rng: np.random.RandomState, level: tuple[float, float] = (0.3, 0.6)
) -> Samples:
    """Makes a call in noise, whose amplitude is drawn from the range `level`."""
    turns = np.arange(seconds * RATE, dtype=np.float32) * (2 * np.pi / RATE)
    pitch = species.pitches_hz[dialect % len(species.pitches_hz)] + rng.uniform(-60, 60)
    phase = pitch * turns - _WAVER_HZ / _WAVERS_A_SECOND * np.cos(_WAVERS_A_SECOND * turns)
    pulses = np.clip(np.sin(species.pulses_hz * turns + rng.uniform(0, 6)), 0, None)
    tone = rng.uniform(*level) * pulses * np.sin(phase)
    return np.asarray(tone + noise(seconds, rng), np.float32)
