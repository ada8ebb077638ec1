"""Turns the usage that a provider reports into a charge, and guesses at one before any is reported."""

from __future__ import annotations

from typing import Any

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.core.files import Row
from wildlife_assets.core.predictions import output_tokens, tokens
from wildlife_assets.models.hosted.wire import member

MEDIA_TOKENS = 1000
"""What a photo or a recording is taken for until a call has been measured."""
SHORT_REPLY_TOKENS = 300
_CHARACTERS_A_TOKEN = 4
_DEAREST_CALL_USD = 1e6


def price(config: HostedConfig, usage: Row) -> tuple[float | None, str]:
    """Returns a call's cost and where it comes from. The cost is None if the usage is too little to tell."""
    if config.cost_source != "provider" or (fee := _amount(usage.get("cost"))) is None:
        return _from_tokens(config, usage), "estimate"
    # With the user's own provider key, OpenRouter's `cost` is only its fee. On other calls it includes the upstream's.
    upstream = _amount(member(usage, "cost_details", "upstream_inference_cost"))
    if not usage.get("is_byok", upstream and not fee):
        return fee, "provider"
    if upstream:
        return fee + upstream, "provider"
    estimate = _from_tokens(config, usage)
    return None if estimate is None else fee + estimate, "estimate"


def input_tokens(text: str, media: int) -> int:
    """Guesses the tokens of a request with this text and so many photos or recordings."""
    return len(text) // _CHARACTERS_A_TOKEN + media * MEDIA_TOKENS


def guess_usd(config: HostedConfig, sent_tokens: int, reply_tokens: int = SHORT_REPLY_TOKENS) -> float:
    usage = {"prompt_tokens": sent_tokens, "completion_tokens": min(reply_tokens, config.max_output_tokens)}
    return _from_tokens(config, usage) or 0.0


def _amount(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < _DEAREST_CALL_USD else None


def _from_tokens(config: HostedConfig, usage: Row) -> float | None:
    sent, received = tokens(usage, "prompt_tokens"), output_tokens(usage)
    if not (config.price_input_1k_tokens or config.price_output_1k_tokens):
        # A charge that the provider left out cannot be made up from prices that the config lacks.
        is_known = config.price_per_1k_requests or config.cost_source == "estimate"
        return config.price_per_1k_requests / 1000 if is_known else None
    if not sent or received is None:
        return None
    details = member(usage, "prompt_tokens_details")
    read = tokens(details, "cached_tokens") or 0
    written = tokens(details, "cache_write_tokens") or tokens(usage, "cache_creation_input_tokens") or 0
    total = (
        config.price_per_1k_requests
        + max(sent - read - written, 0) * config.price_input_1k_tokens
        + read * config.cached_price
        + written * config.cache_write_price
        + received * config.price_output_1k_tokens
    )
    return total / 1000
