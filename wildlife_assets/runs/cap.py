"""Remembers the `--max-cost` of a model's latest attempt, for its later steps and for its advice."""

from __future__ import annotations

import math
from contextlib import suppress
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import read_json, write_json

RAISE_THE_CAP = (
    "The replies are saved. Raise `max_cost` in the suite or its schedule, or pass a higher --max-cost, and run again."
)
_FILE = "cap.json"


def keep_cap(folder: Path, max_cost: float | None) -> None:
    """Notes an attempt's own cap in the folder that holds the model's runs. With None, the suite's cap applies."""
    if max_cost is None or not 0 <= max_cost < math.inf:
        (folder / _FILE).unlink(missing_ok=True)
    else:
        write_json(folder / _FILE, {"max_cost": max_cost})


def kept_cap(folder: Path) -> float | None:
    with suppress(WildlifeError, KeyError, TypeError, ValueError):
        return float(read_json(folder / _FILE)["max_cost"])
    return None
