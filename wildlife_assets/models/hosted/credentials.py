"""This module reads keys, and keeps them out of everything that is stored or shown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from wildlife_assets.config.environment import env
from wildlife_assets.core.errors import WildlifeError

# Local servers take placeholders such as "x" or "EMPTY", which also occur in ordinary replies.
_SHORTEST_SECRET = 8


def read_key(variable: str | None) -> str:
    key = env(variable)
    if not (key.isascii() and key.isprintable()):
        raise WildlifeError(f"{variable} holds a line break or another character that no key has. Paste it again.")
    return key


def scrub(value: Any, secrets: Sequence[str]) -> Any:
    """Removes secrets from a value. Providers quote a rejected key back, in bodies and in headers."""
    if isinstance(value, str):
        for secret in secrets:
            if len(secret) >= _SHORTEST_SECRET:
                value = value.replace(secret, "[redacted]").replace(secret.replace("/", "\\/"), "[redacted]")
        return value
    if isinstance(value, dict):
        return {key: scrub(item, secrets) for key, item in value.items()}
    return [scrub(item, secrets) for item in value] if isinstance(value, list) else value
