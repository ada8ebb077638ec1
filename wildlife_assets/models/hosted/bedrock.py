"""Calls Bedrock Converse over boto3, with the SDK's retries off."""

from __future__ import annotations

from typing import Any
from urllib.parse import urlsplit

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.limits import REPLY_BYTES
from wildlife_assets.core.predictions import tokens
from wildlife_assets.models.hosted.credentials import read_key
from wildlife_assets.models.hosted.proxy import Proxy, proxy_for
from wildlife_assets.models.hosted.wire import Exchange, Prompt, error_message, member

SHARED_TOKEN = "AWS_BEARER_TOKEN_BEDROCK"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class _Received(Exception):
    """Carries the raw response past botocore's parser, which would drop the body's unknown parts."""

    def __init__(self, response: Row) -> None:
        self.response = response


def _intercept(response_dict: Row, **_: Any) -> None:
    raise _Received(response_dict)


class Bedrock:
    def __init__(self, config: HostedConfig) -> None:
        self._config = config
        self.endpoint = f"aws-bedrock:{config.region}"
        self.secrets: list[str] = []
        self._client: Any = None
        self.proxy: Proxy | None = None

    def connect(self) -> None:
        import boto3
        from botocore import UNSIGNED
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError, ClientError

        config = self._config
        if not config.model:
            raise WildlifeError(f"{config.id} needs {config.model_env or '`model` in its YAML'}.")
        token = read_key(SHARED_TOKEN) or read_key(config.api_key_env)
        settings = Config(
            signature_version=UNSIGNED if token else "v4",
            retries={"total_max_attempts": 1},
            read_timeout=config.timeout_s,
            connect_timeout=min(config.timeout_s, 30),
            max_pool_connections=256,
        )
        try:
            session = boto3.session.Session(region_name=config.region)
            if not token:
                self._require_aws_credentials(session)
            self._client = session.client("bedrock-runtime", config=settings)
        except (BotoCoreError, ClientError, ValueError) as error:
            raise WildlifeError(f"{config.id} cannot use AWS ({error}). Check its region and credentials.") from None
        self.proxy = proxy_for(self._client.meta.endpoint_url, falls_back=False)
        if self.proxy and self.proxy.is_socks:
            raise self.proxy.unusable(config.id)
        self._client.meta.events.register("before-parse.bedrock-runtime.Converse", _intercept)
        if token:
            self._use_token(token)

    def _require_aws_credentials(self, session: Any) -> None:
        credentials = session.get_credentials()
        if credentials is None:
            variables = " or ".join(filter(None, [self._config.api_key_env, SHARED_TOKEN]))
            raise WildlifeError(f"{self._config.id} needs {variables} in the shell or in .env, or AWS credentials.")
        frozen = credentials.get_frozen_credentials()
        self.secrets += [frozen.access_key, frozen.secret_key, frozen.token or ""]

    def _use_token(self, token: str) -> None:
        # On this client alone: through the environment, one model's key would serve every later model.
        url = urlsplit(self._client.meta.endpoint_url)
        if url.scheme != "https" and url.hostname not in _LOOPBACK:
            raise WildlifeError(f"{self._config.id} would send its token unencrypted. Make AWS_ENDPOINT_URL https.")

        def authorize(request: Any, **_: Any) -> None:
            request.headers["Authorization"] = f"Bearer {token}"

        self.secrets.append(token)
        self._client.meta.events.register("before-send.bedrock-runtime.Converse", authorize)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def send(self, prompt: Prompt) -> Exchange:
        from botocore import exceptions

        config = self._config
        content: list[Row] = [{"text": prompt.text}]
        if prompt.image:
            content.append({"image": {"format": "jpeg", "source": {"bytes": prompt.image}}})
        request: Row = {
            "modelId": config.model,
            **({"system": [{"text": prompt.system}]} if prompt.system else {}),
            "messages": [{"role": "user", "content": content}],
            "inferenceConfig": {"maxTokens": config.max_output_tokens},
        }
        if effort := config.reasoning_effort:
            request["additionalModelRequestFields"] = {
                "thinking": {"type": "adaptive"},
                "output_config": {"effort": effort},
            }
        exchange = Exchange(
            {"request": {"parameters": {"maxTokens": config.max_output_tokens, "reasoning_effort": effort}}}
        )
        try:
            self._client.converse(**request)
        except _Received as received:
            return _read(exchange, received.response)
        except (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError) as error:
            return exchange.fail_in_transit(error, unreachable=isinstance(error, exceptions.ConnectionError))
        except (exceptions.BotoCoreError, exceptions.ClientError) as error:
            return exchange.fail(type(error).__name__, str(error), "stop")
        raise WildlifeError("This release of botocore does not hand over Bedrock's response. Install the pinned one.")


def _read(exchange: Exchange, response: Row) -> Exchange:
    if len(response["body"]) > REPLY_BYTES:
        return exchange.fail_as_too_large()
    status, text = response["status_code"], response["body"].decode("utf-8", "replace")
    body = exchange.receive(status, response["headers"], text)
    if status >= 300:
        kind = exchange.provider["response_headers"].get("x-amzn-errortype", "ProviderError").split(":")[0]
        detail = f"{kind}: {error_message(body, text) or 'no message'}"
        return exchange.fail(kind, f"HTTP {status} {detail}", exchange.remedy_for(status, detail), status)
    if isinstance(usage := member(body, "usage"), dict):
        exchange.usage = _as_chat_usage(usage)
    blocks, stop_reason = member(body, "output", "message", "content"), member(body, "stopReason")
    if not isinstance(blocks, list) and not stop_reason:
        return exchange.fail("MalformedResponse", f"HTTP {status} without a Converse reply", "retry")
    return exchange.end(_text(blocks), stop_reason)


def _text(blocks: Any) -> str:
    texts = [member(block, "text") for block in blocks] if isinstance(blocks, list) else []
    return "\n".join(text for text in texts if isinstance(text, str))


def _as_chat_usage(usage: Row) -> Row:
    """Bedrock leaves cached tokens out of its input, and the chat format counts them in."""
    kinds = ("input", "output", "cacheReadInput", "cacheWriteInput")
    sent, received, read, written = (tokens(usage, f"{kind}Tokens") for kind in kinds)
    return {
        "prompt_tokens": None if sent is None else sent + (read or 0) + (written or 0),
        "completion_tokens": received,
        "prompt_tokens_details": {"cached_tokens": read or 0, **({"cache_write_tokens": written} if written else {})},
        "provider_usage": usage,
    }
