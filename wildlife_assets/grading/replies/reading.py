"""What a parser makes of a reply."""

from __future__ import annotations

import re
from dataclasses import dataclass

from wildlife_assets.core.predictions import ANSWERED


@dataclass(frozen=True)
class Reading:
    """A reading is the answer that a parser found in a reply, or why it found none."""

    status: str
    """answered, abstain, ambiguous or invalid; for a reply that was never parsed, the call's status."""
    method: str | None = ""
    names: tuple[str, ...] = ()
    """The answer. Further entries are other names that the reply gave for the same animal."""
    confidence: str | None = None
    """As stated."""

    @property
    def name(self) -> str:
        return self.names[0] if self.names else ""

    @property
    def answered(self) -> bool:
        return self.status == ANSWERED


def confidence_share(stated: str | None) -> float | None:
    """Returns a stated confidence as a number from 0 to 1, if it is one or a percentage."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*", stated or "")
    if not match:
        return None
    value = float(match[1])
    share = value / 100 if match[2] or value > 1 else value
    return share if share <= 1 else None
