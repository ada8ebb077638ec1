"""The front end of sound classifiers, which cuts a recording into the windows that a network takes."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from wildlife_assets.config.model import ClassifierConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.media import audio
from wildlife_assets.media.faults import Faults
from wildlife_assets.media.mixing import Samples
from wildlife_assets.models.local.families import BIRDNET_2, Family, family_of
from wildlife_assets.models.local.front_end import OTHER_ADAPTER, Span, only_input, shown
from wildlife_assets.models.local.network import Network
from wildlife_assets.models.local.runtimes import Array, Tensor, quantized
from wildlife_assets.models.local.training_params import FULL_BAND_HZ, Treatment, read_treatment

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
        stated = config.model_fields_set
        usual = _usual_settings(family, network, config.is_encoder)
        self.config = config = config.model_copy(update={key: usual[key] for key in usual.keys() - stated})
        rate = config.sample_rate
        self._treatment = treatment = _treatment(config, family, network.path)
        self._length = _window_samples(config, fixed, network.path)
        # Padding changes every frame of an encoder's output, so it gets as little as it can run on.
        self._least = round(_ENCODER_FRAME_S * rate) if config.is_encoder and not fixed else self._length
        self.settings: Row = {
            **config.model_dump(include=_SETTINGS),
            **({} if treatment == Treatment() else {"treatment": asdict(treatment)}),
            **({"peak": config.peak} if config.peak else {}),
        }
        self.facts: Row = {
            "kind": family.name or None,
            "sample_rate": rate,
            "window_s": round(self._length / rate, 4),
            "input": _in_words(treatment, config.peak),
            "warnings": _doubts_of_rate(family, rate, "sample_rate" in stated, network.path.name),
            "stated": {"filter and level": _in_words(replace(treatment, speed=1), config.peak) or "as recorded"},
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
            samples = audio.padded(window, self._least)
            yield (
                span,
                quantized((_at_peak(samples, config.peak) if config.peak else samples).reshape(shape), self._input),
            )


def _at_peak(samples: Samples, peak: float) -> Samples:
    """Removes a window's mean and scales it, as Google's perch-hoplite does. Silence stays silent."""
    centred = samples - samples.mean(dtype=np.float64)
    return np.asarray(centred * (peak / (np.abs(centred).max() or 1)), np.float32)


def _usual_settings(family: Family, network: Network, is_encoder: bool) -> Row:
    usual: Row = {"sample_rate": family.sample_rate, "activation": family.activation, "peak": family.peak}
    wanted = family.embedding if is_encoder else family.scores
    if any(wanted in each.names for each in network.signature.outputs):
        usual["output"] = wanted
    return usual


def _treatment(config: ClassifierConfig, family: Family, weights: Path) -> Treatment:
    """Returns the speed and the filter of the model's training. The YAML's band-pass replaces that filter."""
    rate = config.sample_rate
    treatment = read_treatment(weights, rate)
    if treatment.speed != 1 and rate == round(family.sample_rate / treatment.speed):
        raise WildlifeError(
            f"{weights} was trained at an audio speed of {treatment.speed:g}, which is applied already. "
            "Remove `sample_rate` from the model's YAML."
        )
    if not config.bandpass_hz:
        return treatment
    low, high = config.bandpass_hz
    highest = FULL_BAND_HZ[1] if family.name == BIRDNET_2 else rate / 2
    if low >= highest:
        raise WildlifeError(f"{weights} hears nothing above {highest:g} Hz. Lower `bandpass_hz` in the model's YAML.")
    return replace(treatment, low_hz=low or None, high_hz=high if high < highest else None)


def _window_samples(config: ClassifierConfig, fixed: int | None, weights: Path) -> int:
    usual_s = _ENCODER_WINDOW_S if config.is_encoder else _DEFAULT_WINDOW_S
    asked = max(1, round((config.window_s or usual_s) * config.sample_rate))
    if config.window_s and fixed not in (None, asked):
        raise WildlifeError(
            f"{weights} takes {fixed} samples, but window_s and sample_rate give {asked}. "
            "Mend them in the model's YAML."
        )
    return fixed or asked


def _doubts_of_rate(family: Family, rate: int, is_stated: bool, name: str) -> list[str]:
    if not family.name and not is_stated:
        return [
            f"The sample rate of {name} is not known, so {rate} Hz was assumed. "
            "State it as `sample_rate` in a model YAML."
        ]
    if family.name and rate != family.sample_rate:
        return [
            f"{name} has the signature of {family.name}, which takes {family.sample_rate} Hz, but its "
            f"YAML says {rate}. Remove `sample_rate` unless that is meant."
        ]
    return []


def _axis_of_samples(tensor: Tensor, weights: Path, config: ClassifierConfig) -> tuple[int, int | None]:
    """Returns the axis that holds the samples, and their number if that is fixed."""
    shape, takes = tensor.shape, f"{weights} takes {shown(tensor)}, which is no waveform"
    axes = _long_axes(shape)
    samples = shape[axes[-1]] if axes else 1
    _refuse_planes(shape, takes)
    if samples == 3 or not axes:
        raise WildlifeError(
            f"{takes}. BirdNET's location model takes a place and a week like that: give its audio model as the model, "
            "and this one as `location.model`. "
            f"For any other: {OTHER_ADAPTER}"
        )
    if _is_few(samples) and not config.window_s:
        raise WildlifeError(
            f"{takes}: it looks like a detached head, which takes an embedding. Give the classifier that includes its "
            "encoder, or join the two with `adapter: python`. If it does take so few samples, set `window_s`."
        )
    if "int" in tensor.type and not tensor.quantization[0]:
        raise WildlifeError(f"{weights} takes {tensor.type} values, not a waveform from -1 to 1. {OTHER_ADAPTER}")
    return axes[-1], samples


def _long_axes(shape: list[int | None]) -> list[int]:
    """Returns the axes that may be longer than 1, apart from the batch's."""
    return [axis for axis, size in enumerate(shape) if size != 1 and (axis or len(shape) == 1)]


def _refuse_planes(shape: list[int | None], takes: str) -> None:
    """Fails for a photo, a spectrogram or several channels."""
    sizes = [shape[axis] for axis in _long_axes(shape)]
    if len(shape) == 4 and 3 in (shape[1], shape[3]):
        raise WildlifeError(
            f"{takes}. If it classifies photos, give it a model YAML with `image`. If not: {OTHER_ADAPTER}"
        )
    if len(sizes) > 1 and (any(sizes[:-1]) or _is_few(sizes[-1]) or (sizes[-1] or math.inf) < 1000):
        raise WildlifeError(f"{takes} but a spectrogram, or several channels. {OTHER_ADAPTER}")


def _is_few(samples: int | None) -> bool:
    return samples is not None and (samples < _FEWEST_SAMPLES or samples in _EMBEDDING_SIZES)


def _in_words(treatment: Treatment, peak: float | None) -> str | None:
    parts = {
        "audio speed {:g}": treatment.speed != 1 and treatment.speed,
        "above {:g} Hz": treatment.low_hz,
        "below {:g} Hz": treatment.high_hz,
        "each window at a peak of {:g}": peak,
    }
    return ", ".join(text.format(value) for text, value in parts.items() if value) or None
