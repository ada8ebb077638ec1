"""This module finds the media of the examples, and keeps small copies of them in the cache."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from wildlife_assets.config.environment import env
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, write_atomic
from wildlife_assets.core.pool import cores, each
from wildlife_assets.core.records import Media
from wildlife_assets.media import preview
from wildlife_assets.media.store import MediaStore
from wildlife_assets.reports.site.suite import Suite, grouped
from wildlife_assets.stages.catalog import load_tasks

MEDIA_VARIABLE = "WILDLIFE_REPORT_MEDIA"
_SWITCH = {**dict.fromkeys(("", "on", "1", "true", "yes"), True), **dict.fromkeys(("off", "0", "false", "no"), False)}


def media_wanted() -> bool:
    """Reads the switch for media. A misspelt `off` must not publish anything, so it is an error."""
    value = env(MEDIA_VARIABLE)
    if value.lower() not in _SWITCH:
        raise WildlifeError(f"{MEDIA_VARIABLE} is {value!r}. Set it to `on` or `off`, in the shell or in .env.")
    return _SWITCH[value.lower()]


class Previews:
    def __init__(self, suite: Suite) -> None:
        self._suite, self._cache = suite, suite.workspace.cache / "previews"
        self._store = MediaStore(suite.workspace.cache / "media")
        self.unreadable = False
        """Whether a local file was missing or changed. It may be back by the next build."""

    def of(self, tasks: list[Row]) -> dict[str, list[Path]]:
        """Returns a thumbnail, or a spectrogram and an excerpt, by SHA-256. Nothing is downloaded."""
        wanted = {
            digest: [
                self._cache / f"{digest}.{end}" for end in (["jpg", "mp3"] if task["modality"] == "audio" else ["jpg"])
            ]
            for task in tasks
            for digest in filter(None, task["media_sha256"])
        }
        lacking = [digest for digest, paths in wanted.items() if not all(map(Path.exists, paths))]
        sources = self._sources(lacking) if lacking else {}
        each("Making previews", list(sources), lambda sha: self._make(sha, sources[sha], wanted[sha]), cores())
        return {digest: paths for digest, paths in wanted.items() if all(map(Path.exists, paths))}

    def _sources(self, hashes: list[str]) -> dict[str, list[str]]:
        verified = grouped(self._suite.warehouse.query("media", hashes=hashes), "sha256")
        sources = {digest: [row["source"] for row in rows] for digest, rows in verified.items()}
        if unknown := set(hashes) - sources.keys():
            # Recorded runs verify no media, but a local dataset still says where they lie.
            with suppress(WildlifeError):
                config = self._suite.workspace.suite(self._suite.id)
                files = load_tasks(config, self._suite.workspace).media if config.dataset.path else []
                sources.update({media.sha256: [media.source] for media in files if media.sha256 in unknown})
        return sources

    def _make(self, digest: str, sources: list[str], paths: list[Path]) -> None:
        for media in (Media(digest, source, digest, self._suite.id) for source in sources):
            try:
                data = self._store.read(media)
                if len(paths) == 1:
                    contents = [preview.thumbnail(data)]
                else:
                    samples = preview.excerpt(data)
                    contents = [preview.spectrogram(samples), preview.mp3(samples)]
            except (WildlifeError, RuntimeError):  # the latter from a libsndfile that cannot write MP3
                self.unreadable |= not media.remote
                continue
            for path, content in zip(paths, contents):
                write_atomic(path, content, durable=False)
            return
