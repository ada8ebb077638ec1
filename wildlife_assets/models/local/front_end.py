"""The part of a local model that turns a file into the network's inputs."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from wildlife_assets.config.model import ClassifierConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.media.faults import Faults
from wildlife_assets.models.local.network import Network
from wildlife_assets.models.local.runtimes import Array, Tensor

Span = tuple[float, float]
"""A start and an end, in seconds."""
OTHER_ADAPTER = "Wrap it in a function that prepares its input, and use `adapter: python`."


class FrontEnd(Protocol):
    """A front end knows what its network takes, and fills in what the model's YAML leaves unsaid."""

    config: ClassifierConfig
    settings: Row
    """What its inputs depend on. It is part of the run's identity."""
    facts: Row
    """What reports say of its input, with any `warnings`."""

    def inputs(self, path: Path, faults: Faults | None = None) -> Iterator[tuple[Span, Array]]:
        """Yields a batch of one for each window of a file, and adds what was odd about a recording to `faults`."""


def only_input(network: Network) -> Tensor:
    inputs = network.signature.inputs
    if len(inputs) != 1:
        raise WildlifeError(f"{network.path} takes {len(inputs)} inputs, but it must take one input. {OTHER_ADAPTER}")
    return inputs[0]


def shown(tensor: Tensor) -> str:
    return f"[{', '.join(str(size or 'any') for size in tensor.shape)}]"
