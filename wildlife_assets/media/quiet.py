"""Keeps the remarks that decoders and runtimes print from C off the terminal."""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from contextlib import suppress
from functools import cached_property


class _Quiet:
    """Within this context, C's `stderr` points at the null device. Any number of threads may be inside.

    File descriptor 2 is left alone, so Python's own messages from other threads still get through. Only glibc and
    macOS let the pointer be set; elsewhere this does nothing.
    """

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0
        self._usual: int | None = None

    @cached_property
    def _streams(self) -> tuple[ctypes.c_void_p, int] | None:
        with suppress(AttributeError, OSError, ValueError):
            if sys.platform == "darwin" or os.confstr("CS_GNU_LIBC_VERSION"):
                libc = ctypes.CDLL(None)
                pointer = ctypes.c_void_p.in_dll(libc, "__stderrp" if sys.platform == "darwin" else "stderr")
                libc.fopen.restype = ctypes.c_void_p
                if null := libc.fopen(os.fsencode(os.devnull), b"we"):
                    return pointer, null
        return None

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside and self._streams:
                pointer, null = self._streams
                self._usual, pointer.value = pointer.value, null
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside and self._streams:
                self._streams[0].value = self._usual


quiet = _Quiet()
