"""This module makes Dagster's own commands treat .env as the other commands do."""

import os
from pathlib import Path

from dotenv import dotenv_values


def restore_shell_variables() -> None:
    """Puts back the shell's variables, over which `dagster` loads ./.env before it imports any definitions.

    On Linux the process's original environment can still be read. So a CI secret is not replaced by a blank or
    an old key from that file.
    """
    try:
        original = Path("/proc/self/environ").read_bytes().split(b"\0")
        from_file = dotenv_values(".env") if Path(".env").is_file() else {}
    except (OSError, UnicodeDecodeError):
        return
    for entry in original:
        name, _, value = os.fsdecode(entry).partition("=")
        if name in from_file and os.environ.get(name) == from_file[name]:
            os.environ[name] = value
