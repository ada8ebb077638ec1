"""Reads how a custom BirdNET classifier's training changed the sound, which inference must repeat."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media.mixing import Samples
from wildlife_assets.tables.numbers import signed
from wildlife_assets.tables.reader import Record, read_table

FULL_BAND_HZ = (0, 15_000)
_ORDER = 5
_USUAL = {"audio_speed": 1.0, "bandpass_filter_minimum": FULL_BAND_HZ[0], "bandpass_filter_maximum": FULL_BAND_HZ[1]}


@dataclass(frozen=True)
class Treatment:
    """A treatment is a change of speed, and then a Butterworth filter at the model's own rate."""

    speed: float = 1.0
    low_hz: float | None = None
    high_hz: float | None = None

    def filtered(self, blocks: Iterable[Samples], rate: int) -> Iterator[Samples]:
        if not (edges := [edge for edge in (self.low_hz, self.high_hz) if edge]):
            yield from blocks
            return
        from scipy import signal

        kind = "bandpass" if edges[1:] else "highpass" if self.low_hz else "lowpass"
        sections = signal.butter(_ORDER, np.squeeze(edges), kind, fs=rate, output="sos")
        state = np.zeros((len(sections), 2))
        for block in filter(len, blocks):
            passed, state = signal.sosfilt(sections, block, zi=state)
            yield passed.astype(np.float32)


def params_files(weights: Path) -> list[Path]:
    names = (f"{weights.stem}.birdnet.train-params.csv", f"{weights.stem}_Params.csv")
    return [path for name in names if (path := weights.with_name(name)).is_file()]


def read_treatment(weights: Path, rate: int) -> Treatment:
    """Reads the file that BirdNET-Analyzer saves beside a classifier, with a row or a column for each parameter."""
    for path in params_files(weights):
        given = _parameters(path)
        speed, low, high = (signed(given, name) if given[name] else usual for name, usual in _USUAL.items())
        if not (0.01 <= speed <= 100 and 0 <= low < high < rate / 2):
            raise WildlifeError(
                f"{path} gives an audio speed of {speed:g} and a band-pass from {low:g} to {high:g} Hz, which cannot "
                f"be applied at {rate} Hz. Restore the file that the training wrote."
            )
        return Treatment(speed, low or None, high if high < FULL_BAND_HZ[1] else None)
    return Treatment()


def _parameters(path: Path) -> Record:
    table = read_table(path, [], {name: [] for name in (*_USUAL, "parameter", "value", "hidden_units")})
    if not table.records:
        raise WildlifeError(f"{path} holds no parameters. Restore the file that the training wrote.")
    if "parameter" not in table.columns:
        return Record(str(path), table.records[0].cells)
    return Record(str(path), {"_".join(row["parameter"].lower().split()): row["value"] for row in table.records})
