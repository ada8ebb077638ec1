"""Files of the public Wildlife CSI repository, fetched on first use at a fixed commit."""

from __future__ import annotations

from pathlib import Path

from wildlife_assets.core.defaults import CSI_SUITE_FOLDER
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import write_atomic
from wildlife_assets.core.model_config import env
from wildlife_assets.core.progress import log

COMMIT = "1ccd326ab8bfdfd86af9316c7db56720785d21a1"
SOURCE = f"https://raw.githubusercontent.com/qforge-dev/wildlife-CSI-bench/{COMMIT}"
SUITE_FOLDER = CSI_SUITE_FOLDER
OFFICIAL_TASKS_HASH = "b1d0ee38219c2f63542ef6d39249ab2735b976287bb775101f5eba73cd877b42"


def download(name: str) -> bytes:
    """`name` is a path in the repository. WILDLIFE_CSI_REPO may name a clone or a mirror."""
    import httpx

    source = env("WILDLIFE_CSI_REPO") or SOURCE
    log.info("Fetching %s", name)
    try:
        if not source.startswith(("http://", "https://")):
            return (Path(source).expanduser() / name).read_bytes()
        response = httpx.get(f"{source.rstrip('/')}/{name}", follow_redirects=True, timeout=120)
        if response.is_success:
            return response.content
        cause = f"HTTP {response.status_code}"
    except (httpx.HTTPError, OSError) as error:
        cause = str(error) or type(error).__name__
    raise WildlifeError(
        f"Could not fetch {name} of qforge-dev/wildlife-CSI-bench ({cause}). Try again, or set WILDLIFE_CSI_REPO "
        f"to a clone of that repository at commit {COMMIT[:8]}."
    )


def fetch_missing(name: str, target: Path) -> None:
    if not target.exists():
        write_atomic(target, download(name))
