"""Reads keys, and keeps them out of everything that is stored or shown."""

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
    real = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    forms = [form for secret in real for form in dict.fromkeys([secret, secret.replace("/", "\\/")])]

    def without(part: Any) -> Any:
        if isinstance(part, str):
            for form in forms:
                part = part.replace(form, "[redacted]")
            return part
        if isinstance(part, dict):
            return {key: without(item) for key, item in part.items()}
        return [without(item) for item in part] if isinstance(part, list) else part

    return without(value) if forms else value
