"""What is known about each media file, kept by its hash so that no run has to read the file again."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wildlife_assets.core.files import Row, write_atomic
from wildlife_assets.core.tasks import Modality
from wildlife_assets.media.faults import Fault, Faults, was_misread

_EARLIER_FOLDERS = ("measured", "heard", "seconds", "decoded", "too-high")


@dataclass
class Facts:
    """The facts about one file. None stands for one that has not been found out yet."""

    seconds: float | None = None
    container_faults: Faults = field(default_factory=set)
    """Found while measuring `seconds`."""
    faults: Faults | None = None
    """All of a recording's faults, with those that only its sound shows."""
    decoded_as: set[str] = field(default_factory=set)
    """Holds `audio` or `image` once the file has been decoded to its end."""
    too_high_for: set[int] = field(default_factory=set)
    """The sample rates at which resampling leaves the recording near silence."""
    header_seconds: float | None = None
    """The length as measured by a release that trusted the header."""

    @property
    def was_misread(self) -> bool:
        """Whether the recording is known to have a fault that earlier releases misread."""
        return was_misread(self.container_faults if self.faults is None else self.faults)


class FactStore:
    """One file of JSON lines for each media file. A finding is appended, so processes never undo each other's."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._has_earlier = any((cache / name).is_dir() for name in _EARLIER_FOLDERS)

    def of(self, digest: str) -> Facts:
        """Reads a file's facts. A damaged line is passed over, so that its fact is found out again."""
        facts = _earlier_facts(self._cache, digest) if self._has_earlier else Facts()
        for line in self._lines(digest):
            with suppress(ValueError, KeyError, TypeError):
                _apply(json.loads(line), facts)
        return facts

    def keep_measured(self, digest: str, seconds: float, faults: Faults) -> None:
        self._add(digest, {"seconds": seconds, "container_faults": sorted(faults)})

    def keep_heard(self, digest: str, faults: Faults) -> None:
        self._add(digest, {"faults": sorted(faults - {Fault.TOO_HIGH})})

    def keep_decoded(self, digest: str, modality: Modality) -> None:
        self._add(digest, {"decoded_as": modality})

    def keep_if_too_high(self, digest: str, faults: Faults, rate: int) -> None:
        if Fault.TOO_HIGH in faults:
            self._add(digest, {"too_high_for": rate})

    def keep_cut_short(self, digest: str) -> None:
        write_atomic(self._cache / "facts" / "cut-short" / digest, b"", durable=False)

    def photos_cut_short(self) -> set[str]:
        """Returns their hashes. They are kept apart, so that a verdict need not open a file for every photo."""
        return {path.name for path in self._cache.glob("facts/cut-short/*")}

    def _lines(self, digest: str) -> list[bytes]:
        # A verdict reads one file for each recording, and a Path and a text stream would take most of that time.
        with suppress(OSError), open(f"{self._cache}/facts/{digest}.jsonl", "rb", buffering=0) as file:
            return file.read().splitlines()[1:]
        return []

    def _add(self, digest: str, finding: Row) -> None:
        line = json.dumps(finding).encode()
        if line not in self._lines(digest):
            if not os.path.isdir(f"{self._cache}/facts"):
                os.makedirs(f"{self._cache}/facts", exist_ok=True)
            with open(f"{self._cache}/facts/{digest}.jsonl", "ab", buffering=0) as file:
                file.write(b"\n" + line)  # the break comes first, to end a line that a power cut left open


def _apply(finding: Row, facts: Facts) -> None:
    if "seconds" in finding:
        facts.container_faults = set(map(Fault, finding["container_faults"]))
        facts.seconds = float(finding["seconds"])
    elif "faults" in finding:
        facts.faults = set(map(Fault, finding["faults"]))
    elif "decoded_as" in finding:
        facts.decoded_as.add(finding["decoded_as"])
    else:
        facts.too_high_for.add(finding["too_high_for"])


def _earlier_facts(cache: Path, digest: str) -> Facts:
    """Reads the folders in which earlier releases kept one fact each, so that an upgrade decodes nothing again."""
    facts = Facts(
        decoded_as={kind for kind in ("audio", "image") if (cache / f"decoded/{digest}.{kind}").exists()},
        too_high_for={int(rate.name) for rate in cache.glob("too-high/[0-9]*") if (rate / digest).exists()},
    )
    with suppress(OSError, ValueError):
        seconds, *faults = _words(cache / "measured" / digest)
        _apply({"seconds": seconds, "container_faults": faults}, facts)
    with suppress(OSError, ValueError):
        _apply({"faults": _words(cache / "heard" / digest)}, facts)
    with suppress(OSError, ValueError):
        facts.header_seconds = float((cache / "seconds" / digest).read_text())
    return facts


def _words(path: Path) -> list[str]:
    *words, last = path.read_text().split()
    if last != "end":
        raise ValueError(f"{path} is cut off")
    return words
