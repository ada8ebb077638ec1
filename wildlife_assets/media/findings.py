"""This module keeps what was found out about each recording, by its hash, so that no run has to read it again."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from wildlife_assets.core.files import write_atomic
from wildlife_assets.media.faults import Fault, Faults, was_misread


class Findings:
    """The findings are a small file for each recording. One that is absent or damaged reads as None."""

    def __init__(self, cache: Path) -> None:
        self._measured, self._heard, self._earlier = (cache / name for name in ("measured", "heard", "seconds"))
        self._too_high = cache / "too-high"

    def measured(self, digest: str) -> tuple[float, Faults] | None:
        """Returns a recording's seconds, and the faults of its container."""
        with suppress(OSError, ValueError):
            seconds, *faults = _words(self._measured, digest)
            return float(seconds), set(map(Fault, faults))
        return None

    def earlier_seconds(self, digest: str) -> float | None:
        """Returns what a release measured that trusted the header."""
        with suppress(OSError, ValueError):
            return float((self._earlier / digest).read_text())
        return None

    def heard(self, digest: str) -> Faults | None:
        """Returns all of a recording's faults, with those that only its sound shows."""
        with suppress(OSError, ValueError):
            return set(map(Fault, _words(self._heard, digest)))
        return None

    def was_misread(self, digest: str) -> bool:
        """Tells whether a recording is known to have a fault that earlier releases misread."""
        faults = self.heard(digest)
        return was_misread((self.measured(digest) or (0, set()))[1] if faults is None else faults)

    def keep_measured(self, digest: str, seconds: float, faults: Faults) -> None:
        _write(self._measured / digest, [repr(seconds), *sorted(fault.value for fault in faults)])

    def keep_heard(self, digest: str, faults: Faults) -> None:
        _write(self._heard / digest, sorted(fault.value for fault in faults - {Fault.TOO_HIGH}))

    def keep_if_too_high(self, digest: str, faults: Faults, rate: int) -> None:
        if Fault.TOO_HIGH in faults:
            _write(self._too_high / str(rate) / digest, [])

    def too_high_for(self, rate: int) -> set[str]:
        """Returns the hashes of the recordings that resampling to this rate has silenced."""
        return {path.name for path in self._too_high.glob(f"{rate}/*")}


def _write(path: Path, words: list[str]) -> None:
    # The last word tells a file with no faults from one that a power cut has emptied.
    write_atomic(path, " ".join([*words, "end"]), durable=False)


def _words(folder: Path, digest: str) -> list[str]:
    # A verdict reads one for each recording, and a Path and a text stream would take most of that time.
    with open(f"{folder}/{digest}", "rb", buffering=0) as file:
        *words, last = file.read().decode().split()
    if last != "end":
        raise ValueError(last)
    return words
