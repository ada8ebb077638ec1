"""This module describes one exchange with a provider in terms that both protocols share, and what failures mean."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from wildlife_assets.core.files import Row
from wildlife_assets.core.limits import REPLY_BYTES
from wildlife_assets.models.hosted.retry_after import retry_after_s

Remedy = Literal["retry", "final", "refused", "denied", "stop"]
"""`refused` is a filter's verdict on the input. `denied` may concern one task or the account; `stop`, the account."""

_FILTERED = re.compile(r"content[_ ](filter|policy|management)|moderation|flagged|responsibleai")
_ACCOUNT = re.compile(r"account|suspend")
_NO_QUOTA = re.compile(r"insufficient_quota|billing_hard_limit|billing_not_active|servicequotaexceeded|per[- ]?day")
_NO_ACCESS = re.compile(
    r"api[_ ]key|security token|token (has |is )?expired|expiredtoken|invalidsignature|unrecognizedclient|authenticat"
    r"|budget|credits|key limit|model identifier is invalid|not a valid model"
)
_PRIVATE_HEADER = re.compile(r"cookie|auth|api-?key|security-token")


@dataclass(frozen=True)
class Prompt:
    system: str
    text: str
    image: bytes | None = None
    audio: bytes | None = None


@dataclass
class Exchange:
    """An exchange is one request and what came of it."""

    provider: Row
    """The request and the whole response, as predictions.jsonl keeps them."""
    text: str = ""
    finish_reason: str | None = None
    usage: Row = field(default_factory=dict)
    model: str | None = None
    error: str | None = None
    error_type: str = ""
    remedy: Remedy = "final"
    status: int | None = None
    """Of the error: the code inside the body if an HTTP 200 carried one."""
    unreachable: bool = False

    def fail(self, error_type: str, error: str, remedy: Remedy, status: int | None = None) -> Exchange:
        self.error_type, self.error, self.remedy, self.status = error_type, error, remedy, status
        return self

    def fail_in_transit(self, error: Exception, *, unreachable: bool) -> Exchange:
        kind = type(error).__name__
        self.provider.update(transport_error_type=kind, transport_error=str(error))
        self.unreachable = unreachable
        return self.fail(kind, f"{kind}: {error}", "retry")

    def fail_as_too_large(self) -> Exchange:
        return self.fail("ReplyTooLarge", f"The reply is larger than the limit of {REPLY_BYTES // 10**6} MB.", "final")

    def receive(self, status: int, headers: Mapping[str, str], text: str) -> Any:
        """Keeps the response, and returns its JSON if it has any."""
        try:
            body = json.loads(text, parse_constant=lambda _: None)
        except (ValueError, RecursionError):
            body = None
        self.provider.update(
            http_status=status,
            response_headers={k.lower(): v for k, v in headers.items() if not _PRIVATE_HEADER.search(k.lower())},
            raw_response_text=text,
            raw_response_json=body,
        )
        return body

    @property
    def maybe_billed(self) -> bool:
        """Whether the provider may have done the work although the call failed."""
        accepted = self.provider.get("http_status") == 200 and self.status != 429
        return accepted or self.error_type.startswith("ReadTimeout")

    @property
    def retry_after_s(self) -> float | None:
        return retry_after_s(self.provider.get("response_headers", {}))

    def remedy_for(self, status: int, detail: str) -> Remedy:
        detail = detail.casefold()
        if status == 401 or _NO_QUOTA.search(detail):
            return "stop"
        if status == 402:
            return "stop" if self.retry_after_s is None else "retry"
        # A proxy's page or a flagged account may use the same words, and is no verdict on the input.
        is_json = self.provider.get("raw_response_json") is not None
        if status in (400, 403) and is_json and _FILTERED.search(detail) and not _ACCOUNT.search(detail):
            return "refused"
        if status in (408, 409, 424, 429) or status >= 500:
            return "retry"
        if _NO_ACCESS.search(detail):
            return "stop"
        return "denied" if status in (403, 404, 405) or 300 <= status < 400 else "final"


class Wire(Protocol):
    """A wire speaks one provider's protocol."""

    endpoint: str
    """Without a query or credentials."""
    secrets: list[str]

    def connect(self) -> None:
        """Checks the settings and credentials, without calling the provider."""

    def send(self, prompt: Prompt) -> Exchange: ...

    def close(self) -> None: ...


def member(value: Any, *path: str | int) -> Any:
    """Returns a value deep in a provider's JSON, or None where the JSON has another shape."""
    for step in path:
        try:
            value = None if isinstance(value, str) else value[step]
        except (KeyError, IndexError, TypeError):
            return None
    return value
