"""Describes one exchange with a provider in terms that both protocols share, and what failures mean."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from wildlife_assets.core.files import Row
from wildlife_assets.core.limits import REPLY_BYTES
from wildlife_assets.core.predictions import FAILED
from wildlife_assets.models.hosted.proxy import Proxy
from wildlife_assets.models.hosted.responses import parse_body, retry_after_s, status_of

Remedy = Literal["retry", "final", "refused", "denied", "stop"]
"""`refused` is a filter's verdict on the input. `denied` may concern one task or the account; `stop`, the account."""

_FILTERED = re.compile(
    r"content[_ -]?(filter|policy|management|exists risk)|moderation|flagged|responsibleai|prohibited[_ ]content"
    r"|safety[_ ](system|filter|reason|polic|check)|blocked.{0,40}\bsafety\b|image_safety|guardrail[_ ]intervened"
    r"|data_?inspection_?failed|(inappropriate|sensitive|unsafe) content"
)
_FILTER_BROKE = re.compile(r"filter_error|unavailable|timed? ?out")
_TIMEOUTS = (408, 504, 524)
"""A gateway that gives up has not stopped the model behind it."""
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
    """One request and what came of it."""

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
    """The request never got to the provider."""
    lost: bool = False
    """The whole request was sent, and no whole reply came."""

    def fail(self, error_type: str, error: str, remedy: Remedy, status: int | None = None) -> Exchange:
        self.error_type, self.error, self.remedy, self.status = error_type, error, remedy, status
        return self

    def fail_in_transit(self, error: Exception, *, unreachable: bool, sent: bool = True) -> Exchange:
        kind = type(error).__name__
        self.provider.update(transport_error_type=kind, transport_error=str(error))
        self.unreachable, self.lost = unreachable, sent and not unreachable
        return self.fail(kind, f"{kind}: {error}", "retry")

    def fail_as_too_large(self) -> Exchange:
        self.lost = True
        return self.fail("ReplyTooLarge", f"The reply is larger than the limit of {REPLY_BYTES // 10**6} MB.", "final")

    def receive(self, status: int, headers: Mapping[str, str], text: str) -> Any:
        """Keeps the response, and returns its JSON if it has any."""
        body = parse_body(text)
        self.provider.update(
            http_status=status,
            response_headers={k.lower(): v for k, v in headers.items() if not _PRIVATE_HEADER.search(k.lower())},
            raw_response_text=text,
            raw_response_json=body,
        )
        return body

    def end(self, text: str, finish_reason: Any) -> Exchange:
        """Takes the reply of a 200, unless it shows that the server broke down."""
        self.text, self.finish_reason = text, finish_reason if isinstance(finish_reason, str) else None
        if status_of(self.finish_reason, text, self.usage) != FAILED:
            return self
        what = "a reply that was cut off" if text.strip() else "no reply"
        return self.fail("ServerFault", f"HTTP 200 with {what} (finish reason: {self.finish_reason})", "retry")

    @property
    def timed_out(self) -> bool:
        return self.error_type.startswith("ReadTimeout") or self.status in _TIMEOUTS

    @property
    def maybe_billed(self) -> bool:
        """Whether the provider may have done the work although the call failed."""
        accepted = 200 <= self.provider.get("http_status", 0) < 300 and not 400 <= (self.status or 0) < 500
        return accepted or self.lost or self.status in _TIMEOUTS

    @property
    def is_page(self) -> bool:
        """Whether an error came with no JSON, as those of proxies and gateways do."""
        return self.provider.get("http_status", 0) >= 300 and self.provider.get("raw_response_json") is None

    @property
    def is_refused_by_proxy(self) -> bool:
        """Whether a proxy declined to open a tunnel. httpx words that as the proxy's status line."""
        return self.error_type == "ProxyError" and bool(re.match(r"4\d\d", self.provider["transport_error"]))

    @property
    def retry_after_s(self) -> float | None:
        return retry_after_s(self.provider.get("response_headers", {}))

    def remedy_for(self, status: int, detail: str) -> Remedy:
        detail = detail.casefold()
        if status == 401 or _NO_QUOTA.search(detail):
            return "stop"
        if status == 402:
            return "stop" if self.retry_after_s is None else "retry"
        if self._is_filtered(status, detail):
            return "refused"
        if status in (408, 409, 424, 429) or status >= 500:
            return "retry"
        if _NO_ACCESS.search(detail):
            return "stop"
        return "denied" if status in (403, 404, 405) or 300 <= status < 400 else "final"

    def _is_filtered(self, status: int, detail: str) -> bool:
        """Tells whether an error is a content filter's verdict on the input."""
        # A proxy's page or a flagged account may use the same words.
        if self.is_page or _ACCOUNT.search(detail) or _FILTER_BROKE.search(detail):
            return False
        # Inside a 200, gateways pass a filter's verdict on under any code.
        is_about_input = status in (400, 403, 422, 451) or (self.provider.get("http_status") == 200 and status != 429)
        return is_about_input and bool(_FILTERED.search(detail))


class Wire(Protocol):
    """A client for one provider's protocol."""

    endpoint: str
    """Without a query or credentials."""
    secrets: list[str]
    proxy: Proxy | None
    """The proxy that its calls go through. It is known once the wire is connected."""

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


def error_message(body: Any, text: str) -> str:
    """Returns what a server says is wrong, wherever it puts that. `body` is the JSON of `text`, if it has any.

    OpenAI has `error.message`, Ollama's own API `error`, FastAPI `detail`, and Bedrock and older vLLM `message`.
    """
    if body is None:
        return "" if text.lstrip().startswith("<") else text.strip()
    places = (("error", "message"), ("error",), ("detail",), ("message",), ("Message",), ())
    said = next(filter(None, (member(body, *place) for place in places)), "")
    return "; ".join(map(_in_words, said)) if isinstance(said, list) else _in_words(said)


def _in_words(said: Any) -> str:
    """Words one complaint. FastAPI's has the field as `loc` and the fault as `msg`."""
    field, fault = member(said, "loc"), member(said, "msg")
    if isinstance(field, list) and fault:
        return f"{'.'.join(map(str, field))}: {fault}"
    return said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)
