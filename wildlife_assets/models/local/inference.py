"""This module computes a network's pooled output for a recording, cached by weights, settings and audio hash."""

from __future__ import annotations

import io
import queue
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np

from wildlife_assets.config.model import ClassifierConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import write_atomic
from wildlife_assets.core.hashing import sha256_file, sha256_json
from wildlife_assets.core.pointers import awaits_dvc, refuse_pointer
from wildlife_assets.core.pool import cores
from wildlife_assets.core.records import Media
from wildlife_assets.media import audio
from wildlife_assets.media.audio import Samples
from wildlife_assets.media.store import MediaStore, blamed
from wildlife_assets.models.base import revision
from wildlife_assets.models.local.runtimes import RUNTIMES, Runtime, onnx_data_files

METHOD_REVISION = 1
"""Raise it when a change to decoding, windows or pooling alters the outputs, so that no cached one is reused."""
Span = tuple[float, float]
"""A start and an end, in seconds."""
_WINDOWS_ALONE, _AHEAD_A_CORE = 2, 4
_DEFAULT_WINDOW_S = 3.0
_ENCODER_WINDOW_S = 30.0
"""Attention's memory grows with the square of the length."""
_ENCODER_FRAME_S = 0.025
"""AVES fails on less than this."""
_SETTINGS = {"adapter", "sample_rate", "window_s", "hop_s", "min_window_s", "pooling", "output"}


class Inference:
    """Keeps one interpreter a core. Callers outnumber them, so some decode while the others infer."""

    def __init__(self, config: ClassifierConfig, weights: Path, media: MediaStore, cache: Path) -> None:
        self._config, self._weights, self._media = config, weights, media
        self.settings = {**config.model_dump(include=_SETTINGS), "weights_sha256": self._hash_weights()}
        self.settings.update(revision(METHOD_REVISION))
        if config.is_encoder:
            self.settings["encoder"] = True
        self.cache = cache / sha256_json(self.settings)[:24]
        self.workers = cores() + -(-cores() // 2)
        self._pool = ThreadPoolExecutor(cores())
        self._idle: queue.LifoQueue[Runtime | None] = queue.LifoQueue()
        for _ in range(cores()):
            self._idle.put(None)

    def _hash_weights(self) -> str:
        try:
            with self._weights.open("rb") as file:
                start = file.read(1024)
            refuse_pointer(start)
            if not start:
                raise WildlifeError("is an empty file. Download or export the model again.")
        except OSError as error:
            cause = awaits_dvc(self._weights) or f"cannot be read ({error.strerror}). Check its path."
            raise WildlifeError(f"The model file {self._weights} {cause}") from None
        except WildlifeError as error:
            raise WildlifeError(f"The model file {self._weights} {error}") from None
        extra = onnx_data_files(self._weights) if self._config.adapter == "onnx" else []
        return "+".join(sha256_file(path) for path in [self._weights, *extra])

    def outputs(self, media: Media) -> tuple[Samples, float]:
        """Returns shape [classes], or an encoder's [features], and the seconds that the model took to compute it."""
        cached = self.cache / f"{media.sha256}.npz"
        with suppress(Exception), np.load(cached) as stored:  # damage shows as errors of many classes
            return stored["outputs"], float(stored["seconds"])
        with self._media.opened(media) as path:
            pooled, seconds = self._infer(path, media)
        if np.isnan(pooled).any():
            raise WildlifeError(f"{self._weights} gives NaN for {media.name}. Export the model again.")
        buffer = io.BytesIO()
        np.savez(buffer, outputs=pooled, seconds=seconds)
        # The archive has checksums, so one that a power cut damaged is inferred again.
        write_atomic(cached, buffer.getvalue(), durable=False)
        return pooled, seconds

    def _infer(self, path: Path, media: Media) -> tuple[Samples, float]:
        by_max = self._config.pooling == "max"
        pooled = np.array(-np.inf if by_max else 0.0)
        count, seconds = 0, 0.0
        for _, rows, took_s in self.windows(path, media):
            pooled = reduce(np.maximum, rows, pooled) if by_max else pooled + rows.sum(axis=0, dtype=np.float64)
            count, seconds = count + len(rows), seconds + took_s
        return (pooled if by_max else pooled / count).astype(np.float32), seconds

    def windows(self, path: Path, media: Media) -> Iterator[tuple[Span, Samples, float]]:
        """Yields each window's span, output and seconds of inference, in order. One recording keeps every core busy."""

        def run(span: Span, window: Samples) -> tuple[Span, Samples, float]:
            with self._runtime() as runtime:
                clock = time.perf_counter()
                return span, self._run(runtime, window), time.perf_counter() - clock

        ahead: deque[Future[tuple[Span, Samples, float]]] = deque()
        cut = self._windows(path, media)
        # A clip's few windows are not worth handing over, since other clips keep the other cores busy.
        yield from (run(*each) for each in islice(cut, _WINDOWS_ALONE))
        for each in cut:
            ahead.append(self._pool.submit(run, *each))
            if len(ahead) > _AHEAD_A_CORE * cores():
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)

    def _windows(self, path: Path, media: Media) -> Iterator[tuple[Span, Samples]]:
        config, rate = self._config, self._config.sample_rate
        with self._runtime() as runtime:
            fixed = runtime.window
        asked = max(
            1, round((config.window_s or (_ENCODER_WINDOW_S if config.is_encoder else _DEFAULT_WINDOW_S)) * rate)
        )
        if config.window_s and fixed not in (None, asked):
            raise WildlifeError(
                f"{self._weights} takes {fixed} samples, but window_s and sample_rate give {asked}. "
                "Mend them in the model's YAML."
            )
        length = fixed or asked
        hop = max(1, round(config.hop_s * rate)) if config.hop_s else length
        # Padding changes every frame of an encoder's output, so it gets as little as it can run on.
        least = round(_ENCODER_FRAME_S * rate) if config.is_encoder and not fixed else length
        with blamed(media):
            cut = audio.windows(audio.stream(path, rate), length, hop, round(config.min_window_s * rate))
            for number, window in enumerate(cut):
                yield (number * hop / rate, (number * hop + len(window)) / rate), audio.padded(window, least)

    def _run(self, runtime: Runtime, window: Samples) -> Samples:
        """Runs one window. The result has shape [1, classes], or an encoder's [frames, features]."""
        try:
            output = runtime.run(window)
        except Exception as error:  # each runtime has its own unrelated error classes
            raise self._unusable(error) from None
        if not output.ndim or not output.size or (output.size != output.shape[-1] and not self._config.is_encoder):
            raise self._unusable(
                f"its output has shape {list(output.shape)}, not one score a class. An encoder such as AVES needs "
                "`head` or `train` in a model YAML; otherwise see `output`"
            )
        return output.reshape(-1, output.shape[-1])

    @contextmanager
    def _runtime(self) -> Iterator[Runtime]:
        runtime = self._idle.get()
        try:
            if runtime is None:
                try:
                    runtime = RUNTIMES[self._config.adapter](self._weights, self._config.output)
                except Exception as error:
                    raise self._unusable(error) from None
            yield runtime
        finally:
            self._idle.put(runtime)

    def _unusable(self, cause: object) -> WildlifeError:
        return WildlifeError(
            f"{self._weights} cannot be loaded and run as {self._config.adapter}: "
            f"{' '.join(str(cause).split())[:400]}. "
            "Download or export it again, as a model from a float32 waveform to one score a class."
        )
