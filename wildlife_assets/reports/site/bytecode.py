"""This module keeps the site's compiled templates between runs, since compiling takes longer than drawing."""

from __future__ import annotations

from contextlib import suppress

from jinja2 import FileSystemBytecodeCache
from jinja2.bccache import Bucket


class _Optional(FileSystemBytecodeCache):
    """A cache whose faults, such as a full disk, only cost compiling again."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def bytecode_cache(settings: str) -> FileSystemBytecodeCache | None:
    """Opens Jinja's private folder for this user. Code is not kept in the workspace, which people share.

    Jinja notices a changed template. `settings` must change with whatever else it compiles in, such as escaping.
    """
    with suppress(OSError, RuntimeError):
        return _Optional(pattern=f"wildlife-{settings}-%s.cache")
    return None
