"""Recognises the field's sound models by their signatures, since a file does not state its sample rate."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from wildlife_assets.models.local.runtimes import Signature

BIRDNET_2 = "BirdNET 2"
_PERCH_PEAK = 0.25
_BIRDNET_2_SAMPLES, _BIRDNET_3_SAMPLES, _PERCH_SAMPLES = 144_000, 96_000, 160_000


@dataclass(frozen=True)
class Family:
    """A family is the models that share a sample rate and a kind of output."""

    name: str
    """Empty for a model that was not recognized, whose rate is a guess."""
    sample_rate: int
    activation: str = "sigmoid"
    scores: str = ""
    embedding: str = ""
    """The names of these two outputs."""
    peak: float | None = None
    """The level that its makers scale each window to."""


def family_of(samples: int | None, signature: Signature, label_header: Collection[str], is_encoder: bool) -> Family:
    """Recognises a model by the length of its input, its outputs' names and the first line of its label file."""
    outputs = {name for each in signature.outputs for name in each.names}
    if samples == _BIRDNET_2_SAMPLES:
        return Family(BIRDNET_2, 48_000)
    if samples == _PERCH_SAMPLES:
        return _perch(outputs, len(signature.outputs), label_header, is_encoder)
    is_birdnet = {"predictions", "embeddings"} <= outputs or {"sci_name", "com_name"} <= set(label_header)
    if samples in (None, _BIRDNET_3_SAMPLES) and is_birdnet:
        return Family("BirdNET 3", 32_000, "none", "predictions", "embeddings")
    return Family("", 16_000 if is_encoder else 48_000)


def _perch(outputs: set[str], count: int, label_header: Collection[str], is_encoder: bool) -> Family:
    """Perch 1 has outputs for higher taxa too, and eBird's codes as labels. It was trained with a sigmoid."""
    if {"label", "genus", "family"} <= outputs or "ebird2021" in label_header:
        return Family("Perch 1", 32_000, "sigmoid", "label", "embedding", _PERCH_PEAK)
    if {"label", "embedding"} <= outputs or count == 4 or "inat2024_fsd50k" in label_header:
        return Family("Perch 2", 32_000, "softmax", "label", "embedding", _PERCH_PEAK)
    return Family("", 16_000 if is_encoder else 32_000)
