"""Keeps small copies of recordings and photos in the cache, for pages to show. It downloads nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wildlife_assets.config.environment import env
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import write_atomic
from wildlife_assets.core.pool import cores, each
from wildlife_assets.core.tasks import Media
from wildlife_assets.media import preview
from wildlife_assets.media.mixing import Samples
from wildlife_assets.media.store import MediaStore

MEDIA_VARIABLE = "WILDLIFE_REPORT_MEDIA"
_REVISION = "2"
"""Raise it when previews are made differently, so that the cached ones are made again."""
_SWITCH = {**dict.fromkeys(("", "on", "1", "true", "yes"), True), **dict.fromkeys(("off", "0", "false", "no"), False)}


def media_wanted() -> bool:
    """Reads the switch for media. A misspelt `off` must not publish anything, so it is an error."""
    value = env(MEDIA_VARIABLE)
    if value.lower() not in _SWITCH:
        raise WildlifeError(f"{MEDIA_VARIABLE} is {value!r}. Set it to `on` or `off`, in the shell or in .env.")
    return _SWITCH[value.lower()]


class Clip(NamedTuple):
    """A photo, the start of a recording, or the seconds of a recording that `span` gives."""

    sha256: str
    modality: str
    span: tuple[float, float] | None = None


class Previews:
    """The cache of previews: a thumbnail for a photo, and a spectrogram and an excerpt for a recording."""

    def __init__(self, cache: Path) -> None:
        self._folder, self._store = cache / "previews" / _REVISION, MediaStore(cache / "media")
        self.unreadable = False
        """Whether a local file was missing or changed. It may be back by the next build."""

    def of(self, clip: Clip) -> list[Path]:
        """Returns the clip's previews, or nothing if they have not been made."""
        paths = self._paths(clip)
        return paths if all(map(Path.exists, paths)) else []

    def make(self, sourced: Iterable[tuple[Clip, str]]) -> None:
        """Makes the previews that the cache lacks, from a source for each clip. An unreadable file gets none."""
        wanted: dict[Media, set[Clip]] = defaultdict(set)
        for clip, source in sourced:
            if clip.sha256 and not self.of(clip):
                wanted[Media(clip.sha256, source, clip.sha256, "")].add(clip)

        def make(media: Media) -> None:
            # The RuntimeError is from a libsndfile that cannot write MP3.
            with suppress(WildlifeError, RuntimeError), self._store.opened(media) as file:
                for clip, contents in _drawn(file, wanted[media]):
                    for path, content in zip(self._paths(clip), contents):
                        write_atomic(path, content, durable=False)

        if wanted:
            each("Making previews", list(wanted), make, cores())
        self.unreadable |= any(not (m.remote or self.of(clip)) for m, clips in wanted.items() for clip in clips)

    def _paths(self, clip: Clip) -> list[Path]:
        name = f"{clip.sha256[:32]}-{clip.span[0]:g}-{clip.span[1]:g}" if clip.span else clip.sha256
        name += "-mended" * (clip.modality == "audio" and self._store.facts.of(clip.sha256).was_misread)
        return [self._folder / f"{name}.{end}" for end in (["jpg", "mp3"] if clip.modality == "audio" else ["jpg"])]


def _drawn(file: Path, clips: set[Clip]) -> Iterator[tuple[Clip, list[bytes]]]:
    def heard(samples: Samples) -> list[bytes]:
        return [preview.spectrogram(samples), preview.mp3(samples)]

    for clip in (clip for clip in clips if not clip.span):
        yield clip, heard(preview.excerpt(file)) if clip.modality == "audio" else [preview.thumbnail(file.read_bytes())]
    if by_span := {clip.span: clip for clip in clips if clip.span}:
        yield from ((by_span[span], heard(samples)) for span, samples in preview.excerpts(file, by_span))
