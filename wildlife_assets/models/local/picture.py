"""This module is the front end of image classifiers: it scales, crops and normalizes a photo as torchvision does."""

from __future__ import annotations

from collections.abc import Iterator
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
from wildlife_assets.models.local.runtimes import Array, quantized


class Picture:
    """A picture front end gives one input for a photo, which counts as one window."""

    def __init__(self, config: ClassifierConfig, image: ImageConfig, network: Network) -> None:
        self.config, self._image, self._input = config, image, only_input(network)
        shape, takes = self._input.shape[-3:], f"{network.path} takes {shown(self._input)}"
        fitting = [
            name for name, axis in (("nchw", 0), ("nhwc", -1)) if len(shape) == 3 and shape[axis] in (1, 3, None)
        ]
        fitting.sort(key=lambda name: shape[0 if name == "nchw" else -1] is None)
        if not fitting or (image.layout and image.layout not in fitting):
            cure = (
                "Remove `image.layout`."
                if fitting
                else f"Remove `image` if it classifies sound. If not: {OTHER_ADAPTER}"
            )
            raise WildlifeError(f"{takes}, which is no {image.layout or 'RGB'} photo. {cure}")
        self._channels_first = (image.layout or fitting[0]) == "nchw"
        channels, *fixed = shape if self._channels_first else (shape[-1], *shape[:-1])
        self._mode = "L" if channels == 1 else "RGB"

        in_pixels = image.crop and image.crop > 1
        given = (int(image.crop or 0),) * 2 if in_pixels else image.size or fixed
        height, width = (side or 0 for side in given)
        if not (height and width):
            raise WildlifeError(f"{takes}, which leaves the size open. Give it as `image.size`.")
        if any(own not in (None, side) for own, side in zip(fixed, given)):
            raise WildlifeError(f"{takes}, but `image` gives {height} by {width}. Mend its `size` or `crop`.")
        self._kept = height, width
        self._scaled = (
            image.size if in_pixels and image.size else tuple(int(side / (image.crop or 1)) for side in self._kept)
        )
        if any(len(values) not in (1, len(self._mode)) for values in (image.mean, image.std) if values):
            raise WildlifeError(f"{takes}. Give `image.mean` and `image.std` one number, or one for each channel.")
        if "int" in self._input.type and not self._input.quantization[0] and (image.mean or image.std):
            raise WildlifeError(
                f"{takes} of {self._input.type}, which are pixels as they are. Remove `mean` and `std`."
            )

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
