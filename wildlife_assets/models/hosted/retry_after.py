"""This module reads the Retry-After header."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """Returns the seconds to wait, from a number or an HTTP date. Header names must be lower-case."""
    from urllib3.exceptions import InvalidHeader
    from urllib3.util import Retry

    # The standard allows only whole seconds. Some gateways send a fraction, which is rounded up.
    whole, _, fraction = headers.get("retry-after", "").partition(".")
    with suppress(InvalidHeader, ValueError, OverflowError):
        return float(Retry().parse_retry_after(whole)) + bool(fraction.strip("0"))
    return None
