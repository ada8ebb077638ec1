"""Writes and reads .npz archives of arrays."""

from __future__ import annotations

import io
import threading
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

# NumPy parses an array's header with `ast`, which in some releases of Python 3.11 and 3.12 raises a SystemError
# if another thread is parsing too.
_READING = threading.RLock()


@contextmanager
def open_arrays(source: Path | BinaryIO) -> Iterator[Mapping[str, NDArray[Any]]]:
    """Opens an archive, whose arrays are read when they are asked for. Only one thread reads at a time."""
    with _READING, np.load(source) as stored:
        yield stored


def add_arrays(archive: zipfile.ZipFile, arrays: Mapping[str, ArrayLike]) -> None:
    """Adds arrays to an .npz archive. Its entries carry no time, so equal values give equal bytes."""
    for name, values in arrays.items():
        with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
            np.save(member, values)


def packed(arrays: Mapping[str, ArrayLike]) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        add_arrays(archive, arrays)
    return data.getvalue()
