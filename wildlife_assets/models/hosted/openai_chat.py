"""Calls OpenAI-compatible chat completions over httpx."""

from __future__ import annotations

import json
import re
import threading
import time
import uuid
from base64 import b64encode
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.limits import REPLY_BYTES
from wildlife_assets.core.progress import log
from wildlife_assets.models.hosted.credentials import read_key
from wildlife_assets.models.hosted.proxy import Proxy, client_for, proxy_for
from wildlife_assets.models.hosted.responses import is_filter
from wildlife_assets.models.hosted.wire import Exchange, Prompt, error_message, member

_PATH = "/chat/completions"
_TRICKLE = 10
"""Gateways send blanks while a model reasons, which keeps the read timeout from ever firing."""
_MEDIA = uuid.uuid4().hex
_STATUS_OF_CODE = {"invalid_api_key": 401, "content_filter": 400, "content_policy_violation": 400}
_NEW_TOKEN_PARAM = "max_completion_tokens"
_REFUSES_MAX_TOKENS = re.compile(r"(?i)max_tokens\W? is not supported|unsupported parameter\W+max_tokens")
_UNREACHABLE = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_UNSENT = (httpx.WriteError, httpx.WriteTimeout, httpx.LocalProtocolError)


class OpenAIChat:
    def __init__(self, config: HostedConfig) -> None:
        self._config = config
        try:
            self._url = urlsplit(config.base_url or "")
            _ = self._url.port
        except ValueError:
            self._url = urlsplit("")
        host = self._url.netloc.rpartition("@")[2]
        self.endpoint = f"{self._url.scheme}://{host}{self._url.path.rstrip('/')}" if host else ""
        self.secrets = [value for name, value in parse_qsl(self._url.query) if name != "api-version"]
        self.secrets.append(self._url.password or "")
        self._headers = {"Content-Type": "application/json"}
        self._clients: dict[int, httpx.Client] = {}
        self._token_param = config.token_param
        self.proxy: Proxy | None = None

    def _require_settings(self, key: str) -> None:
        config = self._config
        needs = {
            config.api_key_env: bool(config.api_key_env and not key),
            config.base_url_env or "`base_url` in its YAML": not config.base_url,
            config.model_env or "`model` in its YAML": not config.model,
        }
        if missing := [str(name) for name, lacking in needs.items() if lacking]:
            raise WildlifeError(f"{config.id} needs {' and '.join(missing)}. Set variables in the shell or in .env.")

    def connect(self) -> None:
        config, key = self._config, read_key(self._config.api_key_env)
        self._require_settings(key)
        try:  # once, since parsing it takes a twentieth of a call's work
            self._target = httpx.URL(self._url._replace(path=self._url.path.rstrip("/") + _PATH).geturl())
        except httpx.InvalidURL:
            self._target = httpx.URL()
        if not (self._target.host and self.endpoint.startswith(("http://", "https://"))):
            raise WildlifeError(f"The base URL of {config.id} is no URL. Write it like https://api.openai.com/v1.")
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
            self.secrets.append(key)
        self._tls, self.proxy = httpx.create_ssl_context(), proxy_for(self.endpoint)
        self._client()  # so that a proxy setting that cannot be used is found now

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def send(self, prompt: Prompt) -> Exchange:
        """Sends a prompt. No name for the token limit suits every server, so the default gives way once it is refused.

        `max_tokens` goes first, because a server that knows only that one ignores the other and runs without a limit.
        """
        name = self._token_param
        exchange = self._post(prompt, name)
        if not (name == "max_tokens" and exchange.status == 400 and _REFUSES_MAX_TOKENS.search(exchange.error or "")):
            return exchange
        if "token_param" in self._config.model_fields_set:
            exchange.error = f"{exchange.error} Set `token_param: {_NEW_TOKEN_PARAM}` in the model's YAML."
            return exchange
        if self._token_param != _NEW_TOKEN_PARAM:
            self._token_param = _NEW_TOKEN_PARAM
            log.info("%s refuses max_tokens, so its `token_param` is now %s.", self._config.id, _NEW_TOKEN_PARAM)
        return self._post(prompt, _NEW_TOKEN_PARAM)

    def _post(self, prompt: Prompt, token_param: str) -> Exchange:
        parameters = self._parameters(token_param)
        system = [{"role": "system", "content": prompt.system}] if prompt.system else []
        messages = [*system, {"role": "user", "content": _content(prompt)}]
        request = {"model": self._config.model, "messages": messages, **parameters}
        body = json.dumps(request, sort_keys=True, separators=(",", ":")).encode()
        if media := prompt.image or prompt.audio:
            # Base64 needs no escaping, and the JSON encoder would hold the GIL while it found that out.
            before, _, after = body.partition(f'{_MEDIA}"'.encode())
            body = b"".join([before, b64encode(media), b'"', after])
        described = {"method": "POST", "endpoint": self.endpoint + _PATH, "request_json_sha256": sha256(body)}
        exchange = Exchange({"request": {**described, "parameters": parameters}})
        accepted = True
        try:
            with self._client().stream("POST", self._target, content=body, headers=self._headers) as response:
                accepted = response.is_success
                content = self._content(response)
        except httpx.HTTPError as error:
            sent = accepted and not isinstance(error, _UNSENT)
            return exchange.fail_in_transit(error, unreachable=isinstance(error, _UNREACHABLE), sent=sent)
        # A response and its stream refer to each other, which would keep the photo in memory until a full collection.
        response.stream = httpx.ByteStream(b"")
        if len(content) > REPLY_BYTES:
            return exchange.fail_as_too_large()
        return _read(exchange, response, content.decode(response.encoding or "utf-8", "replace"))

    def _content(self, response: httpx.Response) -> bytes:
        content, deadline = bytearray(), time.monotonic() + _TRICKLE * self._config.timeout_s
        for block in response.iter_bytes():
            content += block
            if len(content) > REPLY_BYTES:
                break
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout(f"the reply had not ended after {_TRICKLE} times timeout_s")
        return bytes(content)

    def _client(self) -> httpx.Client:
        # One a thread: a shared client's pool becomes the bottleneck at high concurrency.
        thread = threading.get_ident()
        if thread not in self._clients:
            config = self._config
            self._clients[thread] = client_for(self.endpoint, config.id, verify=self._tls, timeout=config.timeout_s)
        return self._clients[thread]

    def _parameters(self, token_param: str) -> Row:
        config = self._config
        parameters: Row = {token_param: config.max_output_tokens}
        if config.temperature is not None:
            parameters["temperature"] = config.temperature
        if config.reasoning_effort and config.reasoning_style == "nested":
            parameters["reasoning"] = {"effort": config.reasoning_effort}
        elif config.reasoning_effort:
            parameters["reasoning_effort"] = config.reasoning_effort
        return parameters


def _content(prompt: Prompt) -> str | list[Row]:
    parts: list[Row] = [{"type": "text", "text": prompt.text}]
    if prompt.image:
        parts.append({"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{_MEDIA}"}})
    if prompt.audio:
        parts.append({"type": "input_audio", "input_audio": {"data": _MEDIA, "format": "wav"}})
    return parts if len(parts) > 1 else prompt.text


def _read(exchange: Exchange, response: httpx.Response, text: str) -> Exchange:
    body = _unwrapped(exchange.receive(response.status_code, response.headers, text))
    if isinstance(usage := member(body, "usage"), dict):
        exchange.usage = usage
    choice, message = member(body, "choices", 0), member(body, "choices", 0, "message")
    exchange.model = member(body, "model")
    if response.is_success and (reason := _filtered(body, choice)):
        return exchange.end(_text(member(message, "content")), reason)
    error, finish_reason = member(body, "error") or member(choice, "error"), member(choice, "finish_reason")
    if not response.is_success or error or finish_reason == "error":
        return _failed(exchange, response, body, error)
    if not isinstance(message, dict) and not finish_reason:
        return exchange.fail("MalformedResponse", f"HTTP {response.status_code} without a chat completion", "retry")
    return exchange.end(*_reply(message, finish_reason))


def _unwrapped(body: Any) -> Any:
    return member(body, 0) if isinstance(body, list) else body  # Gemini wraps errors in an array


def _reply(message: Any, finish_reason: Any) -> tuple[str, Any]:
    """Returns a message's text and how it ended. A refusal comes in a field of its own."""
    content = member(message, "content")
    parts = content if isinstance(content, list) else []
    refusal = next(filter(None, (member(part, "refusal") for part in [message, *parts])), None)
    if refusal and not _text(content).strip():
        return str(refusal), "refusal"
    return _text(content), finish_reason


def _filtered(body: Any, choice: Any) -> str | None:
    """Returns a finish reason if a filter ended the reply, wherever the provider or a gateway says so."""
    for reason in (member(choice, "finish_reason"), member(choice, "native_finish_reason")):
        if isinstance(reason, str) and is_filter(reason):
            return reason
    blocked = member(body, "promptFeedback", "blockReason") or member(body, "prompt_feedback", "block_reason")
    return "content_filter" if blocked else None


def _text(content: Any) -> str:
    """Returns the text of a message's content, which may be a list of parts. Parts that hold thinking are left out."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, dict):
        is_text = content.get("type", "text") in ("text", "output_text") and not content.get("thought")
        return _text(content.get("text")) if is_text else ""
    return content if isinstance(content, str) else ""


def _failed(exchange: Exchange, response: httpx.Response, body: Any, error: Any) -> Exchange:
    status, heading = response.status_code, f"HTTP {response.status_code}"
    if response.is_success:
        code = str(member(error, "code"))
        status = int(code) if code.isdecimal() else _STATUS_OF_CODE.get(code, 502)
        heading += f" holding error {code}"
    text = exchange.provider["raw_response_text"]
    message = error_message({"error": error} if error else body, text) or response.reason_phrase
    remedy = exchange.remedy_for(status, json.dumps(error) if error else text)
    return exchange.fail("ProviderError", f"{heading}: {message}", remedy, status)
