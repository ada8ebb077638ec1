"""Computes a network's output for a file, cached by weights, settings and the file's hash."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any, Callable

import numpy as np

from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.files import Row
from wildlife_assets.core.pool import cores
from wildlife_assets.core.tasks import Media
from wildlife_assets.media.faults import READER, READER_KEY, Faults
from wildlife_assets.media.mixing import Samples
from wildlife_assets.media.store import MediaStore, blamed
from wildlife_assets.models.base import revision
from wildlife_assets.models.cache import OutputCache
from wildlife_assets.models.local.front_end import FrontEnd, Span
from wildlife_assets.models.local.network import Network
from wildlife_assets.models.local.runtimes import Array
from wildlife_assets.models.scoring import Timing

METHOD_REVISION = 1
"""Raise it when a change to decoding, windows or pooling alters the outputs, so that no cached one is reused."""

_WINDOWS_ALONE, _AHEAD_A_CORE = 2, 4


class Inference:
    """Inference joins a front end to its network. Callers outnumber the cores, so some decode while others infer."""

    def __init__(
        self, network: Network, front_end: FrontEnd, classes: int | None, media: MediaStore, cache: Path
    ) -> None:
        self.network, self._front_end, self._media = network, front_end, media
        self._config = config = front_end.config
        self._output = _output(network, config.output, classes)
        self.settings = {
            **config.model_dump(include={"adapter", "pooling", "output"}),
            **front_end.settings,
            "weights_sha256": network.sha256,
            **revision(METHOD_REVISION),
            **({"encoder": True} if config.is_encoder else {}),
            **({"output": str(self._output)} if self._output and config.output is None else {}),
        }
        self.cache = OutputCache(cache, self.settings)
        self.workers = cores() + -(-cores() // 2)
        self._pool = ThreadPoolExecutor(cores())

    def outputs(self, media: Media) -> tuple[Samples, Timing]:
        """Returns shape [classes], or an encoder's [features], and how long the model took to compute it."""
        (pooled, seconds), is_cached = self.cache.get(
            media.sha256,
            lambda stored: (self.trusted(stored, media)["outputs"], float(stored["seconds"])),
            lambda: self._infer(media),
        )
        return pooled, Timing(seconds, is_cached)

    def trusted(self, stored: Any, media: Media) -> Any:
        """Returns a cached entry, and fails if it is what an earlier release made of a recording that it misread."""
        if not (self._config.image or READER_KEY in stored) and self._media.was_misread(media):
            raise ValueError("the recording was misread")
        return stored

    def gives_shares(self, probes: Callable[[], Sequence[Array]]) -> bool:
        """Tells whether the network's outputs lie from 0 to 1 for all of some inputs, as no logits would."""

        def probe() -> Row:
            outputs = [self.network.run(batch, self._output)[0] for batch in probes()]
            self.network.files.verify()
            return {"are_shares": np.min(outputs) >= 0 and np.max(outputs) <= 1 + 1e-3}

        return self.cache.get("range", lambda stored: bool(stored["are_shares"]), probe)[0]

    def _infer(self, media: Media) -> Row:
        by_max = self._config.pooling == "max"
        pooled = np.array(-np.inf if by_max else 0.0)
        count, seconds = 0, 0.0
        for _, rows, took_s in self.windows(media):
            pooled = reduce(np.maximum, rows, pooled) if by_max else pooled + rows.sum(axis=0, dtype=np.float64)
            count, seconds = count + len(rows), seconds + took_s
        outputs = (pooled if by_max else pooled / count).astype(np.float32)
        return {"outputs": outputs, "seconds": seconds, READER_KEY: READER}

    def windows(self, media: Media) -> Iterator[tuple[Span, Samples, float]]:
        """Yields each window's span, output and seconds of inference, in order. One recording keeps every core busy."""
        ahead: deque[Future[tuple[Span, Samples, float]]] = deque()
        cut = self._inputs(media)
        # A clip's few windows are not worth handing over, since other clips keep the other cores busy.
        yield from (self._run(*each, media) for each in islice(cut, _WINDOWS_ALONE))
        for each in cut:
            ahead.append(self._pool.submit(self._run, *each, media))
            if len(ahead) > _AHEAD_A_CORE * cores():
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
        self.network.files.verify()  # a runtime may map its file, and so see it being overwritten

    def first_window(self, media: Media) -> Array:
        return next(self._inputs(media))[1]

    def _inputs(self, media: Media) -> Iterator[tuple[Span, Array]]:
        faults: Faults = set()
        with self._media.opened(media) as path, blamed(media):
            yield from self._front_end.inputs(path, faults)
        if not self._config.image:
            self._media.facts.keep_heard(media.sha256, faults)
            self._media.facts.keep_if_too_high(media.sha256, faults, self._config.sample_rate)

    def _run(self, span: Span, batch: Array, media: Media) -> tuple[Span, Samples, float]:
        """Runs one window. The output has shape [1, classes], or an encoder's [frames, features]."""
        output, seconds = self.network.run(batch, self._output)
        if self._config.image and output.ndim == 4 and output.shape[2:] == (1, 1):
            output = output[..., 0, 0]
        if not output.ndim or not output.size or (output.size != output.shape[-1] and not self._config.is_encoder):
            raise self.network.unusable(
                f"its output has shape {list(output.shape)}, not one score a class. An encoder such as AVES needs "
                "`head` or `train` in a model YAML; otherwise see `output`"
            )
        if np.isnan(output).any():
            raise WildlifeError(f"{self.network.path} gives NaN for {media.name}. Export the model again.")
        return span, output.reshape(-1, output.shape[-1]), seconds


def _output(network: Network, wanted: str | None, classes: int | None) -> int:
    """Finds the output by its name or position. By default it is the first with one value for each class."""
    outputs = network.signature.outputs
    if wanted is None:
        widths = [each.shape[-1:] for each in outputs]
        return widths.index([classes]) if classes and [classes] in widths else 0
    return _named_output(network, wanted)


def _named_output(network: Network, wanted: str) -> int:
    outputs = network.signature.outputs
    named = [at for at, each in enumerate(outputs) if wanted in each.names]
    if named or (wanted.isdecimal() and int(wanted) < len(outputs)):
        return named[0] if named else int(wanted)
    raise network.unusable(f"it has no output {wanted}; `output` may be one of {some([o.names[0] for o in outputs])}")
