"""Gives an update the saved baseline's cut-off, sensitivity and species list, where it states none of its own."""

from __future__ import annotations

from pathlib import Path

from wildlife_assets.config.defaults import DEFAULT_MIN_CONFIDENCE
from wildlife_assets.config.model import ModelConfig, ScoringConfig
from wildlife_assets.core.files import Row, write_atomic
from wildlife_assets.core.hashing import sha256
from wildlife_assets.runs.baseline import AnswerSheet

_USUAL = {"min_confidence": DEFAULT_MIN_CONFIDENCE, "species_list": None}
_SCALE = ("sensitivity", "software")
"""These give the scale of the station's scores, and are taken only together."""


def inherited(config: ModelConfig, baseline: AnswerSheet | None, cache: Path) -> Row:
    """Returns the keys that a config takes from a baseline. A table or a list is written out as a file of the cache."""
    if not (baseline and isinstance(config, ScoringConfig)):
        return {}
    unstated = [key for key in _USUAL if key not in config.model_fields_set]
    saved = {key: baseline.settings[key] for key in unstated if baseline.settings.get(key, _USUAL[key]) != _USUAL[key]}
    taken = {key: _as_file(key, baseline, cache) if isinstance(value, str) else value for key, value in saved.items()}
    if config.model_fields_set.isdisjoint(_SCALE):
        taken.update((key, baseline.settings.get(key)) for key in _SCALE)
    return {key: value for key, value in taken.items() if value}


def _as_file(key: str, baseline: AnswerSheet, cache: Path) -> str | None:
    lines = baseline.facts.get("setting_lines", {}).get(key)
    if not lines:  # an earlier release kept only the file's hash, and the verdict says that the settings differ
        return None
    text = "".join(f"{line}\n" for line in lines)
    name = Path(Path(baseline.setting(key)).name).with_suffix(".csv" if key == "min_confidence" else ".txt")
    path = cache / "inherited" / sha256(text)[:16] / name
    write_atomic(path, text, durable=False)
    return str(path)
