"""This module is the front end of sound classifiers: it cuts a recording into the windows that a network takes."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import asdict
from pathlib import Path

from wildlife_assets.config.model import ClassifierConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.media import audio
from wildlife_assets.media.faults import Faults
from wildlife_assets.models.local.families import family_of
from wildlife_assets.models.local.front_end import OTHER_ADAPTER, Span, only_input, shown
from wildlife_assets.models.local.network import Network
from wildlife_assets.models.local.runtimes import Array, Tensor, quantized
from wildlife_assets.models.local.training_params import Treatment, read_treatment

_DEFAULT_WINDOW_S = 3.0
_ENCODER_WINDOW_S = 30.0
"""Attention's memory grows with the square of the length."""
_ENCODER_FRAME_S = 0.025
"""AVES fails on less than this."""
_EMBEDDING_SIZES = {128, 256, 320, 384, 512, 768, 1024, 1280, 1536, 2048}
_FEWEST_SAMPLES = 100
_SETTINGS = {"sample_rate", "window_s", "hop_s", "min_window_s"}


class Waveform:
    """A waveform front end resamples a recording to the model's rate. It refuses a network that takes no sound."""

    def __init__(self, config: ClassifierConfig, network: Network, label_header: Collection[str]) -> None:
        self._input = only_input(network)
        self._axis, fixed = _axis_of_samples(self._input, network.path, config)
        family = family_of(fixed, network.signature, label_header, config.is_encoder)
        usual: Row = {"sample_rate": family.sample_rate, "activation": family.activation}
        wanted = family.embedding if config.is_encoder else family.scores
        if any(wanted in each.names for each in network.signature.outputs):
            usual["output"] = wanted
        stated = config.model_fields_set
        self.config = config = config.model_copy(update={k: v for k, v in usual.items() if k not in stated})
        rate = config.sample_rate
        self._treatment = treatment = read_treatment(network.path, rate)
        if treatment.speed != 1 and rate == round(family.sample_rate / treatment.speed):
            raise WildlifeError(
                f"{network.path} was trained at an audio speed of {treatment.speed:g}, which is applied already. "
                "Remove `sample_rate` from the model's YAML."
            )

        usual_s = _ENCODER_WINDOW_S if config.is_encoder else _DEFAULT_WINDOW_S
        asked = max(1, round((config.window_s or usual_s) * rate))
        if config.window_s and fixed not in (None, asked):
            raise WildlifeError(
                f"{network.path} takes {fixed} samples, but window_s and sample_rate give {asked}. "
                "Mend them in the model's YAML."
            )
        self._length = fixed or asked
        # Padding changes every frame of an encoder's output, so it gets as little as it can run on.
        self._least = round(_ENCODER_FRAME_S * rate) if config.is_encoder and not fixed else self._length

        treated = {} if treatment == Treatment() else {"treatment": asdict(treatment)}
        self.settings: Row = {**config.model_dump(include=_SETTINGS), **treated}
        warnings = []
        if not family.name and "sample_rate" not in stated:
            warnings.append(
                f"The sample rate of {network.path.name} is not known, so {rate} Hz was assumed. "
                "State it as `sample_rate` in a model YAML."
            )
        elif family.name and rate != family.sample_rate:
            warnings.append(
                f"{network.path.name} has the signature of {family.name}, which takes {family.sample_rate} Hz, but its "
                f"YAML says {rate}. Remove `sample_rate` unless that is meant."
            )
        self.facts: Row = {
            "kind": family.name or None,
            "sample_rate": rate,
            "window_s": round(self._length / rate, 4),
            "input": _in_words(treatment),
            "warnings": warnings,
        }

    def inputs(self, path: Path, faults: Faults | None = None) -> Iterator[tuple[Span, Array]]:
        config, rate = self.config, self.config.sample_rate
        # Sound that is played slower is sound that is sampled more densely.
        heard_at = round(rate / self._treatment.speed)
        hop = max(1, round(config.hop_s * rate)) if config.hop_s else self._length
        blocks = self._treatment.filtered(audio.stream(path, heard_at, faults=faults), rate)
        shape = [-1 if axis == self._axis else 1 for axis in range(len(self._input.shape))]
        for number, window in enumerate(audio.windows(blocks, self._length, hop, round(config.min_window_s * rate))):
            span = number * hop / heard_at, (number * hop + len(window)) / heard_at
            yield span, quantized(audio.padded(window, self._least).reshape(shape), self._input)


def _axis_of_samples(tensor: Tensor, weights: Path, config: ClassifierConfig) -> tuple[int, int | None]:
    """Returns the axis that holds the samples, and their number if that is fixed."""
    shape, takes = tensor.shape, f"{weights} takes {shown(tensor)}, which is no waveform"
    axes = [axis for axis, size in enumerate(shape) if size != 1 and (axis or len(shape) == 1)]
    samples = shape[axes[-1]] if axes else 1
    if len(shape) == 4 and 3 in (shape[1], shape[3]):
        raise WildlifeError(
            f"{takes}. If it classifies photos, give it a model YAML with `image`. If not: {OTHER_ADAPTER}"
        )
    is_few = samples is not None and (samples < _FEWEST_SAMPLES or samples in _EMBEDDING_SIZES)
    if len(axes) > 1 and (any(shape[axis] for axis in axes[:-1]) or is_few or (samples or math.inf) < 1000):
        raise WildlifeError(f"{takes} but a spectrogram, or several channels. {OTHER_ADAPTER}")
    if samples == 3 or not axes:
        raise WildlifeError(
            f"{takes}. BirdNET's location model takes a place and a week like that: give its audio model instead. "
            f"For any other: {OTHER_ADAPTER}"
        )
    if is_few and not config.window_s:
        raise WildlifeError(
            f"{takes}: it looks like a detached head, which takes an embedding. Give the classifier that includes its "
            "encoder, or join the two with `adapter: python`. If it does take so few samples, set `window_s`."
        )
    if "int" in tensor.type and not tensor.quantization[0]:
        raise WildlifeError(f"{weights} takes {tensor.type} values, not a waveform from -1 to 1. {OTHER_ADAPTER}")
    return axes[-1], samples


def _in_words(treatment: Treatment) -> str | None:
    parts = {
        "audio speed {:g}": treatment.speed != 1 and treatment.speed,
        "above {:g} Hz": treatment.low_hz,
        "below {:g} Hz": treatment.high_hz,
    }
    return ", ".join(text.format(value) for text, value in parts.items() if value) or None
