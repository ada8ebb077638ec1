"""This module recognizes the field's sound models by their signatures, since a file does not state its sample rate."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from wildlife_assets.models.local.runtimes import Signature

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


def family_of(samples: int | None, signature: Signature, label_header: Collection[str], is_encoder: bool) -> Family:
    """Recognizes a model by the length of its input, its outputs' names and the first line of its label file."""
    outputs = {name for each in signature.outputs for name in each.names}
    if samples == _BIRDNET_2_SAMPLES:
        return Family("BirdNET 2", 48_000)
    if samples == _PERCH_SAMPLES:
        is_perch = {"label", "embedding"} <= outputs or len(signature.outputs) == 4 or "inat2024_fsd50k" in label_header
        return (
            Family("Perch 2", 32_000, "softmax", "label", "embedding")
            if is_perch
            else Family("", 16_000 if is_encoder else 32_000)
        )
    is_birdnet = {"predictions", "embeddings"} <= outputs or {"sci_name", "com_name"} <= set(label_header)
    if samples in (None, _BIRDNET_3_SAMPLES) and is_birdnet:
        return Family("BirdNET 3", 32_000, "none", "predictions", "embeddings")
    return Family("", 16_000 if is_encoder else 48_000)
