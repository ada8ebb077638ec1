"""A classifier's pooled outputs for a recording, cached by weights, settings and audio hash."""

from __future__ import annotations

import io
import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import refuse_lfs_pointer, write_atomic
from wildlife_assets.core.hashing import sha256_file, sha256_json
from wildlife_assets.core.model_config import ClassifierConfig
from wildlife_assets.core.pool import cores
from wildlife_assets.core.records import Media
from wildlife_assets.media import audio
from wildlife_assets.media.audio import Samples
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.runtimes import RUNTIMES, Runtime, onnx_data_files

_DEFAULT_WINDOW_S = 3.0
_SETTINGS = {"adapter", "sample_rate", "window_s", "hop_s", "min_window_s", "pooling", "output"}


class Inference:
    """Keeps one interpreter a core. Callers outnumber them, so some decode while the others infer."""

    def __init__(self, config: ClassifierConfig, weights: Path, media: MediaStore, cache: Path) -> None:
        self._config, self._weights, self._media = config, weights, media
        self.settings = {**config.model_dump(include=_SETTINGS), "weights_sha256": self._hash_weights()}
        self._cache = cache / sha256_json(self.settings)[:24]
        self._idle: queue.LifoQueue[Runtime | None] = queue.LifoQueue()
        for _ in range(cores()):
            self._idle.put(None)

    def _hash_weights(self) -> str:
        try:
            with self._weights.open("rb") as file:
                start = file.read(64)
            refuse_lfs_pointer(start)
            if not start:
                raise WildlifeError("is an empty file. Download or export the model again.")
        except OSError as error:
            raise WildlifeError(
                f"The model file {self._weights} cannot be read ({error.strerror}). Check its path."
            ) from None
        except WildlifeError as error:
            raise WildlifeError(f"The model file {self._weights} {error}") from None
        extra = onnx_data_files(self._weights) if self._config.adapter == "onnx" else []
        return "+".join(sha256_file(path) for path in [self._weights, *extra])

    def outputs(self, media: Media) -> tuple[Samples, float]:
        """The outputs, shape [classes], and the seconds that the model took when it computed them."""
        cached = self._cache / f"{media.sha256}.npz"
        with suppress(OSError, ValueError, EOFError, KeyError, BadZipFile), np.load(cached) as stored:
            return stored["outputs"], float(stored["seconds"])
        samples = audio.load(self._media.read(media), self._config.sample_rate)
        with self._runtime() as runtime:
            clock = time.perf_counter()
            per_window = np.stack([self._run(runtime, window) for window in self._windows(runtime, samples)])
            seconds = time.perf_counter() - clock
        pooled: Samples = per_window.max(axis=0) if self._config.pooling == "max" else per_window.mean(axis=0)
        if np.isnan(pooled).any():
            raise WildlifeError(f"{self._weights} gives NaN for {media.name}. Export the model again.")
        buffer = io.BytesIO()
        np.savez(buffer, outputs=pooled, seconds=seconds)
        write_atomic(cached, buffer.getvalue())
        return pooled, seconds

    def _windows(self, runtime: Runtime, samples: Samples) -> Iterator[Samples]:
        config, rate = self._config, self._config.sample_rate
        asked = round((config.window_s or _DEFAULT_WINDOW_S) * rate)
        if config.window_s and runtime.window not in (None, asked):
            raise WildlifeError(
                f"{self._weights} takes {runtime.window} samples, but window_s and sample_rate give {asked}. "
                "Mend them in the model's YAML."
            )
        length = runtime.window or asked
        hop = max(1, round(config.hop_s * rate)) if config.hop_s else length
        return audio.windows(samples, length, hop, round(config.min_window_s * rate))

    def _run(self, runtime: Runtime, window: Samples) -> Samples:
        try:
            output = runtime.run(window)
        except Exception as error:  # each runtime has its own unrelated error classes
            raise self._unusable(error) from None
        if output.size != output.shape[-1]:
            raise self._unusable(f"its output has shape {list(output.shape)}, not one score a class; see `output`")
        return output.reshape(-1)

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
