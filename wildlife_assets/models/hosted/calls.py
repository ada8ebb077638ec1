"""This module makes a paid call, with its retries, timing and cost, whatever the protocol."""

from __future__ import annotations

import math
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.progress import log
from wildlife_assets.core.records import ANSWERED, FAILED, tokens
from wildlife_assets.models.base import Answer, Stopped
from wildlife_assets.models.hosted.bedrock import Bedrock
from wildlife_assets.models.hosted.credentials import scrub
from wildlife_assets.models.hosted.wire import Exchange, Prompt, Wire, member

_LONGEST_BACKOFF_S = 30.0
_LONGEST_RETRY_AFTER_S = 900.0
_RETRIES_IF_BILLED = 2
_LONGEST_ERROR = 500
_TRUNCATED = {"length", "max_tokens", "model_context_window_exceeded"}
_REFUSED = {"content_filter", "refusal", "content_filtered", "guardrail_intervened"}


class Hosted:
    """This is one hosted model's connection, which every thread of a run shares."""

    def __init__(self, config: HostedConfig) -> None:
        from wildlife_assets.models.hosted.openai_chat import (
            OpenAIChat,  # httpx is slow to import, and a classifier needs none
        )

        config = config.resolved()
        is_chat = config.adapter == "openai-compatible"
        if is_chat and config.reasoning_api == "none":
            config = config.model_copy(update={"reasoning_effort": None})
        self.config = config
        self.wire: Wire = OpenAIChat(config) if is_chat else Bedrock(config)
        self._reached = False
        self._pace = threading.Lock()
        self._next_call = 0.0

    @contextmanager
    def session(self) -> Iterator[None]:
        self.wire.connect()
        try:
            yield
        finally:
            self.wire.close()

    def check(self) -> None:
        with self.session():
            pass

    def call(self, prompt: Prompt, described: Row, stop: threading.Event) -> Answer:
        """Asks, and retries while that can help.

        `described` is what the record says of the request, in place of its media.
        """
        started, clock = now(), time.perf_counter()
        attempts: list[Row] = []
        billed, retries, maybe_billed = 0.0, 0, 0
        while True:
            if not self._take_turn(stop):
                raise Stopped("The run was stopped.", billed)
            exchange, attempt = self._attempt(prompt, described, len(attempts) + 1)
            attempts.append(attempt)
            if exchange.error is None or exchange.remedy == "refused":
                break
            billed += self._cost(exchange.usage)[0] if exchange.usage else 0.0
            unlimited = exchange.status == 429 and self.config.wait_out_rate_limits
            retries += not unlimited
            maybe_billed += exchange.maybe_billed
            again = exchange.remedy == "retry" and retries <= self.config.retries and maybe_billed <= _RETRIES_IF_BILLED
            if reason := self._reason_to_stop(exchange, again=again, unlimited=unlimited):
                raise Stopped(reason, billed)
            if not again:
                break
            attempt["backoff_s"] = wait = self._backoff_s(exchange, len(attempts))
            log.warning("%s: %s; trying again in %.1f s.", self.config.id, exchange.error, wait)
            stop.wait(wait)
        timing = {"started_at_utc": started, "ended_at_utc": now(), "latency_s": round(time.perf_counter() - clock, 6)}
        fields = {**self._outcome(exchange), **timing, "attempts": len(attempts), "attempts_detail": attempts}
        if billed:
            fields["failed_attempts_cost_usd"] = billed
        # A daily quota looks like any rate limit, until the retries run out.
        denied = exchange.remedy == "denied" or exchange.status in (402, 429)
        return Answer(fields, self._stop_message(exchange) if denied else None)

    def _take_turn(self, stop: threading.Event) -> bool:
        with self._pace:
            stopped = stop.wait(max(0.0, self._next_call - time.monotonic()))
            self._next_call = time.monotonic() + self.config.delay_s
        return not stopped

    def _attempt(self, prompt: Prompt, described: Row, number: int) -> tuple[Exchange, Row]:
        started, clock = now(), time.perf_counter()
        exchange = self.wire.send(prompt)
        times, duration = {"started_at_utc": started, "ended_at_utc": now()}, round(time.perf_counter() - clock, 6)
        self._reached |= not exchange.unreachable
        exchange.provider["request"].update(described, model=self.config.model, system_prompt=prompt.system)
        exchange.provider = scrub({**exchange.provider, **times, "api_latency_s": duration}, self.wire.secrets)
        exchange.text = scrub(exchange.text, self.wire.secrets)
        attempt: Row = {"attempt": number, **times, "duration_s": duration, "outcome": "response"}
        if exchange.error is not None:
            exchange.error = " ".join(scrub(exchange.error, self.wire.secrets).split())[:_LONGEST_ERROR]
            attempt.update(
                outcome="error",
                error_type=exchange.error_type,
                error=exchange.error,
                transient=exchange.remedy == "retry",
                provider=exchange.provider,
            )
        return exchange, attempt

    def _reason_to_stop(self, exchange: Exchange, *, again: bool, unlimited: bool) -> str | None:
        if exchange.remedy == "stop":
            return self._stop_message(exchange)
        if not again and not self._reached:
            return f"{self.config.id} cannot be reached ({exchange.error}). Check its base URL and the network."
        if again and not unlimited and (wait := exchange.retry_after_s or 0) > _LONGEST_RETRY_AFTER_S:
            return f"The provider of {self.config.id} asks for a wait of {wait / 60:.0f} minutes. Run again after that."
        return None

    def _stop_message(self, exchange: Exchange) -> str:
        key = self.config.api_key_env or "its credentials"
        return (
            f"The provider of {self.config.id} turned the request down ({exchange.error}). Check {key}, the account's "
            "quota, the model's name and its URL, then run the same command again. "
            "Nothing was counted against the model."
        )

    def _backoff_s(self, exchange: Exchange, failures: int) -> float:
        if (asked := exchange.retry_after_s) is not None:
            return round(asked + random.uniform(0.001, 0.05 + min(asked / 5, 2)), 3)
        ceiling = min(_LONGEST_BACKOFF_S, self.config.backoff_s * 2.0 ** min(failures - 1, 20))
        return round(ceiling * random.uniform(0.5, 1), 3)

    def _outcome(self, exchange: Exchange) -> Row:
        if exchange.error and exchange.remedy != "refused":
            return {
                "status": FAILED,
                "error": exchange.error,
                "predictions": [],
                "usage": {},
                "provider": exchange.provider,
            }
        finish_reason = "content_filter" if exchange.error else exchange.finish_reason
        cost, source = self._cost(exchange.usage)
        shared = {"usage": exchange.usage, "finish_reason": finish_reason, "estimated_cost_usd": cost}
        return {
            **shared,
            "status": _status(finish_reason, exchange.text),
            "error": exchange.error,
            "predictions": [{"score": 1.0, "taxon": exchange.text}],
            "provider": {
                **exchange.provider,
                **shared,
                "model": exchange.model or self.config.model,
                "cost_source": source,
            },
        }

    def _cost(self, usage: Row) -> tuple[float, str]:
        config, charge = self.config, usage.get("cost")
        if config.cost_source == "provider" and type(charge) in (int, float) and 0 <= usage["cost"] < math.inf:
            return float(usage["cost"]), "provider"
        cached = tokens(member(usage, "prompt_tokens_details"), "cached_tokens") or 0
        total = (
            config.price_per_1k_requests
            + max((tokens(usage, "prompt_tokens") or 0) - cached, 0) * config.price_input_1k_tokens
            + cached * config.cached_price
            + (tokens(usage, "completion_tokens") or 0) * config.price_output_1k_tokens
        )
        return total / 1000, "estimate"


def _status(finish_reason: str | None, text: str) -> str:
    if finish_reason in _TRUNCATED:
        return "truncated"
    if finish_reason in _REFUSED:
        return "refused"
    return ANSWERED if text.strip() else "empty"
