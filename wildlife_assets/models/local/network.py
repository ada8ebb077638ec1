"""Loads a weights file, and runs it on as many interpreters as there are cores."""

from __future__ import annotations

import queue
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import json_text, read_json, write_atomic
from wildlife_assets.core.pinned import PinnedFiles
from wildlife_assets.core.pointers import awaits_dvc, refuse_pointer
from wildlife_assets.core.pool import cores
from wildlife_assets.media.mixing import Samples
from wildlife_assets.models.local.runtimes import RUNTIMES, Array, Runtime, Signature, Tensor, onnx_data_files, real

_ZIP_FOLDERS = ("", "*/", "*/*/")


def find_weights(path: Path) -> Path:
    """Returns a model's file. A BirdNET release that is absent is also looked for as its makers' zip unpacks."""
    if path.exists() or not (release := re.fullmatch(r"BirdNET_GLOBAL_\w+_V(2\.\d)_Model_FP32\.tflite", path.name)):
        return path
    patterns = [folder + path.name for folder in _ZIP_FOLDERS]
    if release[1] == "2.4":  # the only release whose zip has this layout
        patterns += ["BirdNET_v2.4_tflite/audio-model.tflite", "audio-model.tflite"]
    return next((found for pattern in patterns for found in sorted(path.parent.glob(pattern))), path)


def weights_files(path: Path, adapter: str) -> list[Path]:
    """Lists the files that make up a model, and refuses one that holds no weights."""
    try:
        with path.open("rb") as file:
            start = file.read(1024)
        refuse_pointer(start)
        if not start:
            raise WildlifeError("is an empty file. Download or export the model again.")
    except OSError as error:
        cause = awaits_dvc(path) or f"cannot be read ({error.strerror}). Check its path."
        raise WildlifeError(f"The model file {path} {cause}") from None
    except WildlifeError as error:
        raise WildlifeError(f"The model file {path} {error}") from None
    return [path, *(onnx_data_files(path) if adapter == "onnx" else [])]


class Network:
    """A network is a model's weights. They are loaded only to infer, or to learn the signature of a new file."""

    def __init__(self, path: Path, adapter: str, cache: Path) -> None:
        self.path, self._adapter = path, adapter
        self.files = PinnedFiles(weights_files(path, adapter))
        self.sha256 = "+".join(self.files.hashes)
        self._idle: queue.LifoQueue[Runtime | None] = queue.LifoQueue()
        for _ in range(cores()):
            self._idle.put(None)
        self.signature = self._signature(cache / "signatures" / f"{self.files.hashes[0]}.{adapter}.json")

    def _signature(self, kept: Path) -> Signature:
        with suppress(WildlifeError, KeyError, TypeError):
            sides = read_json(kept)
            return Signature(*([Tensor(*each) for each in sides[side]] for side in Signature._fields))
        with self._runtime() as runtime:
            write_atomic(kept, json_text(runtime.signature._asdict()), durable=False)
            return runtime.signature

    def run(self, batch: Array, output: int) -> tuple[Samples, float]:
        """Returns one of the outputs for a batch of one, and the seconds that it took."""
        with self._runtime() as runtime:
            runtime.output, clock = output, time.perf_counter()
            try:
                return real(runtime.run(batch), self.signature.outputs[output]), time.perf_counter() - clock
            except Exception as error:  # each runtime has its own unrelated error classes
                raise self.unusable(error) from None

    @contextmanager
    def _runtime(self) -> Iterator[Runtime]:
        runtime = self._idle.get()
        try:
            if runtime is None:
                try:
                    loaded = RUNTIMES[self._adapter](self.path)
                except Exception as error:
                    raise self.unusable(error) from None
                finally:
                    self.files.verify()
                runtime = loaded
            yield runtime
        finally:
            self._idle.put(runtime)

    def unusable(self, cause: object) -> WildlifeError:
        return WildlifeError(
            f"{self.path} cannot be loaded and run as {self._adapter}: {' '.join(str(cause).split())[:400]}. "
            "Download or export it again, as a model from a waveform or a photo to one score a class."
        )
