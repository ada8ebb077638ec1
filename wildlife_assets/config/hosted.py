"""The keys of a hosted model's YAML file, which are Wildlife CSI's with a few more."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Literal, Optional

from pydantic import Field, field_validator

from wildlife_assets.config.environment import env
from wildlife_assets.config.loading import suggestion, validate
from wildlife_assets.config.named import Named
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log
from wildlife_assets.core.tasks import Modality

_CACHE_WRITE_FACTOR = 1.25


class HostedConfig(Named):
    """These keys describe a chat model behind an API: how to reach it, and what it costs."""

    adapter: Literal["openai-compatible", "bedrock-converse"] = "openai-compatible"
    model: Optional[str] = None
    model_env: Optional[str] = None
    base_url: Optional[str] = None
    base_url_env: Optional[str] = None
    region: str = "us-east-1"
    region_env: Optional[str] = None
    api_key_env: Optional[str] = None
    max_output_tokens: int = Field(default=16_000, gt=0)
    token_param: str = "max_tokens"
    temperature: Optional[float] = None
    reasoning_effort: Optional[str] = None
    reasoning_api: str = "openai"
    reasoning_style: Literal["flat", "nested"] = "flat"
    timeout_s: float = Field(default=120.0, gt=0)
    cost_source: Literal["estimate", "provider"] = "estimate"
    price_per_1k_requests: float = Field(default=0.0, ge=0)
    price_input_1k_tokens: float = Field(default=0.0, ge=0)
    price_output_1k_tokens: float = Field(default=0.0, ge=0)
    price_cached_1k_tokens: Optional[float] = Field(default=None, ge=0)
    price_cache_write_1k_tokens: Optional[float] = Field(default=None, ge=0)
    inputs: list[Modality] = Field(default=["image", "audio"])
    retries: int = Field(default=10, ge=0)
    backoff_s: float = Field(default=1.0, ge=0)
    delay_s: float = Field(default=0.0, ge=0)
    wait_out_rate_limits: bool = False
    normalize_audio: bool = False
    max_audio_s: Optional[float] = Field(default=None, gt=0)

    @field_validator("model_env", "base_url_env", "region_env", "api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        # The name appears in messages, so whatever looks like a pasted key must not pass for one.
        looks_like_a_key = name and len(name) >= 20 and not name.isupper() and re.search(r"\d", name)
        if looks_like_a_key or (name and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)):
            raise ValueError("must be the name of an environment variable, not its value")
        return name

    def resolved(self) -> HostedConfig:
        """Returns a copy in which non-empty environment variables override their settings."""
        variables = {"model": self.model_env, "base_url": self.base_url_env, "region": self.region_env}
        return self.model_copy(update={key: env(name) for key, name in variables.items() if env(name)})

    @property
    def priced(self) -> bool:
        """Whether its calls report a cost, so that a cap can hold."""
        prices = (self.price_per_1k_requests, self.price_input_1k_tokens, self.price_output_1k_tokens)
        return self.cost_source == "provider" or any(prices)

    @property
    def cached_price(self) -> float:
        return self.price_input_1k_tokens if self.price_cached_1k_tokens is None else self.price_cached_1k_tokens

    @property
    def cache_write_price(self) -> float:
        given = self.price_cache_write_1k_tokens
        return _CACHE_WRITE_FACTOR * self.price_input_1k_tokens if given is None else given


_WITHOUT_EFFECT = {"structured_output", "api_version"}
_OF_A_SUITE = re.compile(r"(?i)\w*prompts?(_\w+)?|system(_message)?|messages|instructions?|repeats?|epochs")


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def hosted_config(values: Row, path: Path) -> HostedConfig:
    """Makes the config from a file's values. An unknown key gets only a warning, as in Wildlife CSI.

    One that tries to set up an experiment is refused, or a whole run would be paid for without it.
    """
    known = HostedConfig.model_fields
    for key in sorted(map(str, values.keys() - known.keys() - _WITHOUT_EFFECT)):
        if _OF_A_SUITE.fullmatch(key) and not key.startswith(("price", "max")):
            raise WildlifeError(
                f"{path}: a model's YAML takes no `{key}`, since all models of a suite are asked alike. Remove it, "
                "and set `prompt`, `system_prompt` or `repeats` in the suite's YAML; see docs/hosted-models.md."
            )
        _warn_once(f"{path}: unknown key `{key}` is ignored. {suggestion(key, list(known))}")
    return validate(
        HostedConfig, {key: value for key, value in values.items() if key in known and value is not None}, path
    )
