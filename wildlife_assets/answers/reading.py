"""What a parser makes of a reply."""

from __future__ import annotations

from dataclasses import dataclass

from wildlife_assets.core.records import ANSWERED


@dataclass(frozen=True)
class Reading:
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
