"""The keys that every model's YAML file has."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Optional, TypeVar

from pydantic import Field

from wildlife_assets.config.loading import ID_PATTERN, Config

_Self = TypeVar("_Self", bound="Named")


class Named(Config):
    id: str = Field(pattern=ID_PATTERN)
    display_name: Optional[str] = None
    notes: Optional[str] = None

    @property
    def paths(self) -> dict[str, str]:
        """The paths that it gives, by key."""
        keys = ("path", "labels", "head", "train", "min_confidence", "species_list")
        return {key: given for key in keys if isinstance(given := getattr(self, key, None), str) and given}

    def with_paths(self: _Self, paths: Mapping[str, str]) -> _Self:
        """Returns a copy in which some of its `paths` are replaced."""
        return self.model_copy(update=paths)
