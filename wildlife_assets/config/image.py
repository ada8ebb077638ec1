"""The keys under a model's `image`, which say how a photo becomes its input."""

from __future__ import annotations

from fractions import Fraction
from typing import Any, Literal, Optional

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from wildlife_assets.config.loading import Config


class ImageConfig(Config):
    """These keys repeat the preprocessing that an image classifier was trained with."""

    size: Optional[tuple[PositiveInt, PositiveInt]] = None
    """Height and width; by default those of the model's input."""
    crop: Optional[PositiveFloat] = None
    """The centre that is kept: in pixels after scaling to `size`, or as a share, in which case it has that size."""
    mean: Optional[list[float]] = Field(default=None, min_length=1, max_length=3)
    std: Optional[list[PositiveFloat]] = Field(default=None, min_length=1, max_length=3)
    layout: Optional[Literal["nchw", "nhwc"]] = None
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "bilinear"

    @field_validator("size", mode="before")
    @classmethod
    def _square(cls, given: Any) -> Any:
        return given if given is None or isinstance(given, (list, tuple)) else (given, given)

    @field_validator("crop", mode="before")
    @classmethod
    def _switch(cls, given: Any) -> Any:
        return {"true": 1, "center": 1, "centre": 1, "false": None, "none": None}.get(str(given).lower(), given)

    @field_validator("mean", "std", mode="before")
    @classmethod
    def _for_each_channel(cls, given: Any) -> Any:
        try:
            return (
                given
                if given is None
                else [float(Fraction(str(x))) for x in (given if isinstance(given, list) else [given])]
            )
        except (ValueError, ZeroDivisionError):
            raise ValueError("give one number, or one for each of red, green and blue") from None

    @field_validator("layout", mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> Any:
        return given and "n" + str(given).lower().removeprefix("n")

    @model_validator(mode="after")
    def _crop_fits(self) -> ImageConfig:
        if self.crop and self.crop > 1 and not (self.size and self.crop.is_integer() and self.crop <= min(self.size)):
            raise ValueError("a `crop` in pixels is cut from `size`, as in size: 256 and crop: 224. Or give a share")
        return self
