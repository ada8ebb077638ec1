"""Finds the proxy that the environment sets for a URL, so that its faults are not laid on a model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from wildlife_assets.core.errors import WildlifeError

if TYPE_CHECKING:
    import httpx


@dataclass(frozen=True)
class Proxy:
    """A proxy that the environment sets. Only its variable's name is kept, since its URL may hold a password."""

    variable: str
    is_socks: bool
    reads_calls: bool
    """Whether the calls are unencrypted, so that it can answer in the provider's place."""

    def unusable(self, caller: str, mend: str = "") -> WildlifeError:
        what = "a SOCKS proxy" if self.is_socks else "no valid proxy URL"
        return WildlifeError(
            f"{self.variable} is set to {what}, which the calls to {caller} cannot use. Give an http:// proxy, "
            f"{mend}or unset it. Nothing was counted against the model."
        )


def proxy_for(url: str, *, falls_back: bool = True) -> Proxy | None:
    """Returns the proxy for a URL, if any. httpx `falls_back` on ALL_PROXY, and boto3 does not."""
    from urllib.request import getproxies, proxy_bypass

    parts, proxies = urlsplit(url), getproxies()
    scheme = next((each for each in (parts.scheme, *["all"] * falls_back) if proxies.get(each)), None)
    if scheme is None or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return Proxy(f"{scheme.upper()}_PROXY", proxies[scheme].lower().startswith("socks"), parts.scheme == "http")


def client_for(url: str, caller: str, **settings: Any) -> httpx.Client:
    """Makes an HTTP client for a URL. httpx refuses any proxy setting that it cannot use, even one for other URLs."""
    from urllib.request import getproxies

    import httpx

    try:
        return httpx.Client(**settings)
    except (ImportError, ValueError, httpx.InvalidURL):
        if (proxy := proxy_for(url)) is None:
            return httpx.Client(**{"verify": httpx.create_ssl_context(), **settings}, trust_env=False)
    given = getproxies()[proxy.variable.partition("_")[0].lower()]
    try:
        return httpx.Client(**settings, proxy=given if "://" in given else f"http://{given}")
    except (ImportError, ValueError, httpx.InvalidURL):
        raise proxy.unusable(caller, "install `httpx[socks]` for a socks5:// one, " * proxy.is_socks) from None
