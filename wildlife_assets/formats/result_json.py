"""What the readers of results in JSON share: numbers that are checked, and one error for a file of another shape."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.formats.entry import Recognised


@contextmanager
def as_written_by(tool: str, file: Recognised[Any]) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise WildlifeError(f"{file.file.name} is not as {tool} writes it: {cause}. Run {tool} again.") from None


def finite(value: Any) -> float:
    """Returns a number. Python's own parser lets NaN and Infinity through."""
    if isinstance(value, bool) or not math.isfinite(float(value)):
        raise ValueError(f"it has {value} in place of a number")
    return float(value)
