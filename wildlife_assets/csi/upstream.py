"""Fetches files of the public Wildlife CSI repository, on first use and at a fixed commit."""

from __future__ import annotations

from pathlib import Path

from wildlife_assets.config.environment import env
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import read_json, write_atomic
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.progress import log
from wildlife_assets.models.external.recorded import COMPANIONS, PREDICTIONS
from wildlife_assets.models.hosted.proxy import client_for

COMMIT = "1ccd326ab8bfdfd86af9316c7db56720785d21a1"
SOURCE = f"https://raw.githubusercontent.com/qforge-dev/wildlife-CSI-bench/{COMMIT}"
OFFICIAL_TASKS_HASH = "b1d0ee38219c2f63542ef6d39249ab2735b976287bb775101f5eba73cd877b42"


def download(name: str) -> bytes:
    """Fetches one file. `name` is a path in the repository. WILDLIFE_CSI_REPO may name a clone or a mirror."""
    import httpx

    source = env("WILDLIFE_CSI_REPO") or SOURCE
    log.info("Fetching %s", name)
    try:
        if not source.startswith(("http://", "https://")):
            return (Path(source).expanduser() / name).read_bytes()
        with client_for(source, "the benchmark's repository", follow_redirects=True, timeout=120) as client:
            response = client.get(f"{source.rstrip('/')}/{name}")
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


def published_run(run: str, workspace: Workspace) -> Path:
    """Returns the folder of a published run, downloaded and verified."""
    folder = workspace.cache / "published" / run
    fetch_missing(f"runs/{run}/publication.json", folder / "publication.json")
    hashes = read_json(folder / "publication.json").get("published_files_sha256", {})
    wanted = [name for name in (*PREDICTIONS, *COMPANIONS) if name in hashes]
    for name in wanted:
        if (folder / name).exists() and sha256_file(folder / name) != hashes[name]:
            (folder / name).unlink()
        fetch_missing(f"runs/{run}/{name}", folder / name)
    if wrong := [name for name in wanted if sha256_file(folder / name) != hashes[name]]:
        heading = f"Files of the published run {run} do not match its publication.json. Delete {folder} and try again:"
        raise WildlifeError(listing(heading, wrong))
    return folder
