"""Verified media. Local files are read in place; remote ones are cached by SHA-256."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Callable

from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.core.files import Row, refuse_lfs_pointer, write_atomic
from wildlife_assets.core.hashing import sha256, sha256_file
from wildlife_assets.core.pool import cores, each
from wildlife_assets.core.records import Media, Modality, TaskSet
from wildlife_assets.media import audio, photo, s3

_DOWNLOADS_AT_ONCE = 8


class MediaStore:
    def __init__(self, cache: Path, s3_client: Callable[[], Any] | None = None) -> None:
        self._cache = cache
        self._s3_client = s3_client or (lambda: s3.client(signed=False, region="us-east-1"))

    def prepare(self, tasks: TaskSet) -> list[Row]:
        """Fetches and checks every file before any call is paid for. Returns a row for each."""
        self._download([media for media in tasks.media if media.remote])
        # Photos in Wildlife CSI's format are sent as they are, so their hash is all that matters.
        if problems := self.problems(tasks.media, None if tasks.manifest else tasks.modality):
            raise WildlifeError(listing(f"{plural(len(problems), 'media file')} cannot be used:", problems))
        return [
            {"name": m.name, "sha256": m.sha256, "source": m.source, "bytes": self._path(m).stat().st_size}
            for m in tasks.media
        ]

    def problems(self, files: Sequence[Media], decode_as: Modality | None) -> list[str]:
        found: dict[Media, str] = {}

        def check(media: Media) -> None:
            try:
                self._check(media, decode_as)
            except WildlifeError as error:
                found[media] = str(error)

        each("Checking media", files, check, cores())
        return [found[media] for media in files if media in found]

    def read(self, media: Media) -> bytes:
        """Hashed on every read, so no model is ever shown other bytes than the task names."""
        try:
            data = self._path(media).read_bytes()
            refuse_lfs_pointer(data)
            if not data:
                raise WildlifeError("is an empty file. Replace it or leave it out.")
            if (actual := sha256(data)) != media.sha256:
                raise WildlifeError(
                    f"has SHA-256 {actual}, not the expected {media.sha256}. "
                    "Restore the file, or update its sha256 if the change is meant."
                )
        except FileNotFoundError:
            raise _at(media, f"is missing (looked for {media.source}). Restore it or leave it out.") from None
        except OSError as error:
            raise _at(media, f"cannot be read ({error.strerror}). Check the path and its permissions.") from None
        except WildlifeError as error:
            raise _at(media, str(error)) from None
        return data

    def _path(self, media: Media) -> Path:
        return self._cache / media.sha256[:2] / media.sha256 if media.remote else Path(media.source)

    def _intact(self, media: Media) -> bool:
        try:
            return sha256_file(self._path(media)) == media.sha256
        except OSError:
            return False

    def _check(self, media: Media, decode_as: Modality | None) -> None:
        decoded = self._cache / "decodable" / f"{media.sha256}.{decode_as}"
        if self._intact(media) and (decode_as is None or decoded.exists()):
            return
        data = self.read(media)
        if decode_as:
            try:
                (audio.decode if decode_as == "audio" else photo.normalize)(data)
            except WildlifeError as error:
                raise _at(media, str(error)) from None
            write_atomic(decoded, b"", durable=False)

    def _download(self, files: list[Media]) -> None:
        wanted = [media for media in files if not self._intact(media)]
        client = self._s3_client() if wanted else None

        def fetch(media: Media) -> None:
            data = s3.get(client, media.source)
            if (actual := sha256(data)) != media.sha256:
                raise WildlifeError(
                    f"{media.source} has SHA-256 {actual}, not the expected {media.sha256}. "
                    "The bucket does not hold the suite's photo: tell its host, or use a local folder of images."
                )
            write_atomic(self._path(media), data, durable=False)

        each("Downloading photos", wanted, fetch, _DOWNLOADS_AT_ONCE)


def _at(media: Media, problem: str) -> WildlifeError:
    return WildlifeError(f"{media.place}: {media.name} {problem}")
