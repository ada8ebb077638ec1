"""Makes a paid call, with its retries, timing and cost, whatever the protocol."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.core.files import Row, now
from wildlife_assets.core.predictions import FAILED, tokens
from wildlife_assets.core.progress import log
from wildlife_assets.models.base import Answer, Meter, Stopped
from wildlife_assets.models.hosted import pricing
from wildlife_assets.models.hosted.bedrock import Bedrock
from wildlife_assets.models.hosted.credentials import scrub
from wildlife_assets.models.hosted.responses import status_of
from wildlife_assets.models.hosted.wire import Exchange, Prompt, Wire
from wildlife_assets.runs.bill import Charge

_LONGEST_BACKOFF_S = 30.0
_LONGEST_RETRY_AFTER_S = 900.0
_RETRIES_IF_BILLED = 2
_LONGEST_ERROR = 500


class _Retries:
    """Counts one call's failures, and decides whether to try again."""

    def __init__(self, config: HostedConfig) -> None:
        self._config, self._failures, self._maybe_billed = config, 0, 0

    def is_free(self, exchange: Exchange) -> bool:
        return exchange.status == 429 and self._config.wait_out_rate_limits

    def allow(self, failed: Exchange) -> bool:
        self._failures += not self.is_free(failed)
        self._maybe_billed += failed.maybe_billed
        has_tries_left = self._failures <= self._config.retries and self._maybe_billed <= _RETRIES_IF_BILLED
        return failed.remedy == "retry" and has_tries_left


class Hosted:
    """One hosted model's connection, which every thread of a run shares."""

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

    def call(self, prompt: Prompt, described: Row, stop: threading.Event, meter: Meter | None = None) -> Answer:
        """Asks, and retries while that can help.

        `described` is what the record says of the request, in place of its media.
        """
        started, clock = now(), time.perf_counter()
        attempts: list[Row] = []
        failed, reply, retries = Charge(), None, _Retries(self.config)
        while True:
            exchange, charge = self._metered_attempt(prompt, described, attempts, stop, meter)
            if exchange.error is None or exchange.remedy == "refused":
                reply = charge
                break
            failed += charge
            again = retries.allow(exchange)
            if reason := self._reason_to_stop(exchange, again=again, unlimited=retries.is_free(exchange)):
                raise Stopped(reason)
            if not again:
                break
            attempts[-1]["backoff_s"] = wait = self._backoff_s(exchange, len(attempts))
            log.warning("%s: %s; trying again in %.1f s.", self.config.id, exchange.error, wait)
            stop.wait(wait)
        timing = {"started_at_utc": started, "ended_at_utc": now(), "latency_s": round(time.perf_counter() - clock, 6)}
        fields = {**self._outcome(exchange, reply), **failed.fields(reply), **timing}
        fields.update(attempts=len(attempts), attempts_detail=attempts)
        # A daily quota looks like any rate limit, until the retries run out.
        denied = exchange.remedy == "denied" or exchange.status in (402, 429)
        return Answer(fields, self._stop_message(exchange) if denied else None)

    def _metered_attempt(
        self, prompt: Prompt, described: Row, attempts: list[Row], stop: threading.Event, meter: Meter | None
    ) -> tuple[Exchange, Charge]:
        """Makes one attempt within the budget, adds its record to `attempts`, and returns it with its charge."""
        if_lost = self._unmetered(prompt)
        if not self._take_turn(stop) or (meter and not meter.begin(if_lost)):
            raise Stopped("The run was stopped.")
        exchange, attempt = self._attempt(prompt, described, len(attempts) + 1)
        attempts.append(attempt)
        charge = self._charge(exchange, if_lost)
        if meter:
            # A filter's error that came with no usage says nothing of what replies cost.
            is_reply = exchange.error is None or (exchange.remedy == "refused" and exchange.usage)
            (meter.replied if is_reply else meter.failed)(charge)
        return exchange, charge

    def _take_turn(self, stop: threading.Event) -> bool:
        with self._pace:
            stopped = stop.wait(max(0.0, self._next_call - time.monotonic()))
            self._next_call = time.monotonic() + self.config.delay_s
        return not stopped

    def _attempt(self, prompt: Prompt, described: Row, number: int) -> tuple[Exchange, Row]:
        started, clock = now(), time.perf_counter()
        exchange = self.wire.send(prompt)
        times, duration = {"started_at_utc": started, "ended_at_utc": now()}, round(time.perf_counter() - clock, 6)
        exchange.provider["request"].update(described, model=self.config.model, system_prompt=prompt.system)
        exchange.provider = scrub({**exchange.provider, **times, "api_latency_s": duration}, self.wire.secrets)
        exchange.text, exchange.model = scrub([exchange.text, exchange.model], self.wire.secrets)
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
        if reason := self._proxy_fault(exchange, again=again):
            return reason
        if exchange.remedy == "stop":
            return self._stop_message(exchange)
        if not again and exchange.unreachable:
            return f"{self.config.id} cannot be reached ({exchange.error}). Check its base URL and the network."
        if again and not unlimited and (wait := exchange.retry_after_s or 0) > _LONGEST_RETRY_AFTER_S:
            return f"The provider of {self.config.id} asks for a wait of {wait / 60:.0f} minutes. Run again after that."
        return None

    def _proxy_fault(self, exchange: Exchange, *, again: bool) -> str | None:
        """Says why the run stops, if a failure is the proxy's: at once for a refusal, else when no retry is left."""
        proxy = self.wire.proxy
        is_the_proxys = proxy and (exchange.unreachable or (proxy.reads_calls and exchange.is_page))
        if not (exchange.status == 407 or is_the_proxys) or exchange.status == 413:
            return None
        if again and not exchange.is_refused_by_proxy:
            return None
        return (
            f"The proxy{f' in {proxy.variable}' if proxy else ''} did not get the call to {self.config.id} through "
            f"({exchange.error}). Check its address, password and rules, or list the provider's host in NO_PROXY. "
            "Nothing was counted against the model."
        )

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

    def _outcome(self, exchange: Exchange, reply: Charge | None) -> Row:
        if reply is None:
            return {
                "status": FAILED,
                "error": exchange.error,
                # The request itself was turned down, so it fails again for as long as it is the same.
                **({"is_final": True} if exchange.remedy == "final" else {}),
                "predictions": [],
                "usage": {},
                "provider": exchange.provider,
            }
        finish_reason = "content_filter" if exchange.error else exchange.finish_reason
        shared = {"usage": exchange.usage, "finish_reason": finish_reason, "estimated_cost_usd": reply.usd}
        return {
            **shared,
            "status": status_of(finish_reason, exchange.text, exchange.usage),
            "error": exchange.error,
            "predictions": [{"score": 1.0, "taxon": exchange.text}],
            "provider": {
                **exchange.provider,
                **shared,
                "model": exchange.model or self.config.model,
                "cost_source": pricing.price(self.config, exchange.usage)[1],
            },
        }

    def _unmetered(self, prompt: Prompt) -> Charge:
        """Returns the charge for an attempt that may be billed and reports no usage."""
        sent = pricing.input_tokens(prompt.system + prompt.text, bool(prompt.image or prompt.audio))
        return Charge(unmetered=1, guess_usd=pricing.guess_usd(self.config, sent)) if self.config.priced else Charge()

    def _charge(self, exchange: Exchange, unmetered: Charge) -> Charge:
        may_be_billed = exchange.error is None or exchange.maybe_billed
        if (exchange.usage or not exchange.error) and (
            cost := pricing.price(self.config, exchange.usage)[0]
        ) is not None:
            return Charge(cost)
        # A server that gives no text and counts no tokens has said that it did no work.
        if not may_be_billed or (tokens(exchange.usage, "prompt_tokens") == 0 and not exchange.text):
            return Charge()
        return replace(unmetered, timed_out=unmetered.unmetered * exchange.timed_out)
