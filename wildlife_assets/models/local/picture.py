"""The front end of image classifiers: it scales, crops and normalizes a photo as torchvision does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

from wildlife_assets.config.image import ImageConfig
from wildlife_assets.config.model import ClassifierConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.media import photo
from wildlife_assets.media.faults import Faults
from wildlife_assets.media.kinds import PHOTO_S
from wildlife_assets.models.local.front_end import OTHER_ADAPTER, Span, only_input, shown
from wildlife_assets.models.local.network import Network
from wildlife_assets.models.local.runtimes import Array, Tensor, quantized


class Picture:
    """A picture front end gives one input for a photo, which counts as one window."""

    def __init__(self, config: ClassifierConfig, image: ImageConfig, network: Network) -> None:
        self.config, self._image, self._input = config, image, only_input(network)
        shape, takes = self._input.shape[-3:], f"{network.path} takes {shown(self._input)}"
        self._channels_first = _layout(shape, image, takes) == "nchw"
        channels, *fixed = shape if self._channels_first else (shape[-1], *shape[:-1])
        self._mode = "L" if channels == 1 else "RGB"
        self._kept = height, width = _kept_size(fixed, image, takes)
        self._scaled = _scaled_size(self._kept, image)
        _refuse_bad_normalizing(self._input, len(self._mode), image, takes)
        self.settings: Row = {"image": image.model_dump(mode="json")}
        self.facts: Row = {"input": f"{height} × {width} pixels"}

    def inputs(self, path: Path, faults: Faults | None = None) -> Iterator[tuple[Span, Array]]:
        pixels = np.atleast_3d(np.asarray(self._fitted(photo.upright(path.read_bytes()).convert(self._mode))))
        yield (0, PHOTO_S), self._batch(pixels)

    def probes(self) -> list[Array]:
        """Returns inputs that are far apart, which show the range of the network's outputs: noise, and flat colours."""
        shape = (*self._kept, len(self._mode))
        colours = [np.broadcast_to(colour[: shape[-1]], shape) for colour in product((0, 255), repeat=3)]
        return [
            self._batch(pixels.astype(np.uint8))
            for pixels in (np.random.RandomState(0).randint(0, 256, shape), *colours)
        ]

    def _batch(self, pixels: Array) -> Array:
        values = self._normalized(pixels)
        values = values.transpose(2, 0, 1) if self._channels_first else values
        return np.ascontiguousarray(values[None] if len(self._input.shape) == 4 else values)

    def _fitted(self, image: Image.Image) -> Image.Image:
        resampling, (height, width) = Image.Resampling[self._image.interpolation.upper()], self._kept
        if not self._image.crop:
            return image.resize((width, height), resampling)
        scale = max(Fraction(self._scaled[0], image.height), Fraction(self._scaled[1], image.width))
        image = image.resize((int(image.width * scale), int(image.height * scale)), resampling)
        left, top = round((image.width - width) / 2), round((image.height - height) / 2)
        return image.crop((left, top, left + width, top + height))

    def _normalized(self, pixels: Array) -> Array:
        image, kind = self._image, self._input.type
        if "int" in kind and not (image.mean or image.std):
            # Such a model's own scale turns the whole range of pixels into what it was trained on.
            return (pixels.astype(np.int16) - (128 if kind == "int8" else 0)).astype(kind)
        mean, std = (np.array(values, np.float32) for values in (image.mean or [0], image.std or [1]))
        white = 1 if max(*mean, *std) > 1 else 255
        return quantized((pixels.astype(np.float32) / white - mean) / std, self._input)


def _layout(shape: Sequence[int | None], image: ImageConfig, takes: str) -> str:
    """Returns the stated layout, or else the one whose axis of channels has a fitting size."""
    channels = {"nchw": shape[0], "nhwc": shape[-1]} if len(shape) == 3 else {}
    fitting = [name for name, size in channels.items() if size in (1, 3, None)]
    if not fitting:
        raise WildlifeError(
            f"{takes}, which is no {image.layout or 'RGB'} photo. "
            f"Remove `image` if it classifies sound. If not: {OTHER_ADAPTER}"
        )
    if image.layout and image.layout not in fitting:
        raise WildlifeError(f"{takes}, which is no {image.layout} photo. Remove `image.layout`.")
    return image.layout or min(fitting, key=lambda name: channels[name] is None)


def _kept_size(fixed: Sequence[int | None], image: ImageConfig, takes: str) -> tuple[int, int]:
    """Returns the height and width of the network's input."""
    height, width = (int(image.crop),) * 2 if image.crop and image.crop > 1 else image.size or fixed
    if not (height and width):
        raise WildlifeError(f"{takes}, which leaves the size open. Give it as `image.size`.")
    if any(own not in (None, side) for own, side in zip(fixed, (height, width))):
        raise WildlifeError(f"{takes}, but `image` gives {height} by {width}. Mend its `size` or `crop`.")
    return height, width


def _scaled_size(kept: tuple[int, int], image: ImageConfig) -> Sequence[int]:
    """Returns the size that a photo is scaled to before its centre is cut out."""
    crop = image.crop or 1
    return image.size if crop > 1 and image.size else [int(side / crop) for side in kept]


def _refuse_bad_normalizing(tensor: Tensor, channels: int, image: ImageConfig, takes: str) -> None:
    given = [values for values in (image.mean, image.std) if values]
    if any(len(values) not in (1, channels) for values in given):
        raise WildlifeError(f"{takes}. Give `image.mean` and `image.std` one number, or one for each channel.")
    if given and "int" in tensor.type and not tensor.quantization[0]:
        raise WildlifeError(f"{takes} of {tensor.type}, which are pixels as they are. Remove `mean` and `std`.")
