"""BirdNET's location filter: a second model, which says what species to expect at a place in a week."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wildlife_assets.config.model import LocationConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.models.local.front_end import only_input, shown
from wildlife_assets.models.local.network import Network


class LocationFilter:
    """The location model has the classifier's classes, in the same order."""

    def __init__(self, config: LocationConfig, classes: int, workspace: Workspace) -> None:
        path = workspace.path(config.model)
        self._config, self._classes = config, classes
        self._network = Network(path, "onnx" if path.suffix.lower() == ".onnx" else "tflite", workspace.cache)
        takes = only_input(self._network)
        if takes.shape[-1:] != [3]:
            raise WildlifeError(
                f"{path} takes {shown(takes)}, not a latitude, a longitude and a week. As `location.model`, give "
                "BirdNET's location model, which has MData or meta in its name."
            )
        self.settings: Row = {**config.model_dump(exclude={"model"}), "weights_sha256": self._network.sha256}

    @cached_property
    def allowed(self) -> NDArray[np.bool_]:
        """Whether each of the classifier's classes may be reported."""
        config, path = self._config, self._network.path
        scores, _ = self._network.run(np.array([[config.latitude, config.longitude, config.week]], np.float32), 0)
        if scores.size != self._classes:
            raise WildlifeError(
                f"{path} scores {scores.size:,} species, but the classifier has {self._classes:,} classes. Give the "
                "location model of the same release of BirdNET, or a `species_list`."
            )
        allowed = np.asarray(scores.ravel() >= config.threshold)
        if not allowed.any():
            raise WildlifeError(f"{path} expects no species at {self}. Check the place, or lower `location.threshold`.")
        return allowed

    def __str__(self) -> str:
        config = self._config
        week = "all year" if config.week == -1 else f"week {config.week}"
        return f"{config.latitude:g}, {config.longitude:g}, {week}, threshold {config.threshold:g}"
