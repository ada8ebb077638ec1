"""Makes Dagster's own commands treat .env as the other commands do."""

import os
from pathlib import Path

from dotenv import dotenv_values

from wildlife_assets.config.environment import env_file
from wildlife_assets.config.workspace import Workspace


def open_workspace(root: Path) -> Workspace:
    """Opens a workspace for a run or a tick.

    `dagster dev` copies .env over the shell's variables once, as it starts. Each run and tick does that again, or
    a key that has since been corrected would be ignored.
    """
    if os.environ.get("DAGSTER_IS_DEV_CLI"):
        os.environ.update(env_file(root))
    return Workspace.open(root)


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
