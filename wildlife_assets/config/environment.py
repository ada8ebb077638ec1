"""Reads settings from the shell and from a workspace's .env file."""

from __future__ import annotations

import io
import os
from pathlib import Path

from dotenv import dotenv_values

from wildlife_assets.core.files import read_text


def env(name: str | None) -> str:
    return os.environ.get(name, "").strip() if name else ""


def env_file(folder: Path) -> dict[str, str]:
    path = folder / ".env"
    values = dotenv_values(stream=io.StringIO(read_text(path))) if path.is_file() else {}
    return {name: value for name, value in values.items() if value}


def load_env(folder: Path) -> None:
    for name, value in env_file(folder).items():
        os.environ.setdefault(name, value)
