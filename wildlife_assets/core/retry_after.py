"""The Retry-After header."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from a number or an HTTP date. Header names must be lower-case."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        if (date := parsedate_tz(value)) is None:
            return None
        seconds = mktime_tz(date) - time.time()
    return max(0.0, seconds) if math.isfinite(seconds) else None
