"""Access to verified media. Local files are read in place; remote ones are cached by SHA-256."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Callable, TypeVar

from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.core.files import Row, write_atomic
from wildlife_assets.core.hashing import SHA256_PATTERN, file_stamp, known_hash, sha256, sha256_file, sha256_json
from wildlife_assets.core.pointers import awaits_dvc, refuse_pointer
from wildlife_assets.core.pool import cores, each
from wildlife_assets.core.reads import kept_hashes
from wildlife_assets.core.tasks import Media, Modality, TaskSet
from wildlife_assets.media import s3
from wildlife_assets.media.facts import Facts, FactStore
from wildlife_assets.media.faults import Faults, was_misread

T = TypeVar("T")

_DOWNLOADS_AT_ONCE = 8


class BadMedia(WildlifeError):
    """One file cannot be used. The message names it and its row."""


class MediaStore:
    """Fetches files, and checks each against the hash that its task names."""

    def __init__(self, cache: Path, public_client: Callable[[], Any] | None = None) -> None:
        """Opens the cache. `public_client` fetches frozen media; a user's own bucket gets the user's credentials."""
        self._cache = cache
        self.facts = FactStore(cache)
        self._public_client = public_client or (lambda: s3.client(signed=False, region="us-east-1"))
        self._own_client: Any = None
        self._lock = threading.Lock()

    @property
    def own_client(self) -> Any:
        with self._lock:
            self._own_client = self._own_client or s3.client(signed=None)
        return self._own_client

    def prepare(self, tasks: TaskSet, *, decode: bool = True) -> list[Row]:
        """Fetches and checks every file before any call is paid for. Returns a row for each."""
        self._download(tasks.media, tasks.frozen_media)
        # Frozen media are sent as they are, so their hash is all that matters.
        decode_as = None if tasks.frozen_media else tasks.modality
        if (decode or self.problems(tasks.media, None)) and (problems := self.problems(tasks.media, decode_as)):
            raise WildlifeError(listing(f"{plural(len(problems), 'media file')} cannot be used:", problems))
        if decode_as == "image":
            each("Checking photos", tasks.media, self._note_if_cut_short, cores())
        return [{"name": m.name, "sha256": m.sha256, "source": m.source, "bytes": self.size(m)} for m in tasks.media]

    def _note_if_cut_short(self, media: Media) -> None:
        from wildlife_assets.media import photo

        with blamed(media):
            if photo.is_cut_short(self._file(media)):
                self.facts.keep_cut_short(media.sha256)

    def stamps(self, tasks: TaskSet) -> str | None:
        """Hashes each file's expected content, size and times, without reading it. None if a file is absent."""
        with suppress(OSError, ValueError):
            return sha256_json([[media.sha256, file_stamp(self._file(media))] for media in tasks.media])
        return None

    def local_hashes(self, paths: Sequence[str]) -> dict[str, str]:
        """Hashes files on every core, and keeps the hashes. A file that cannot be read gets an empty text."""
        hashes = dict.fromkeys(paths, "")

        def learn(path: str) -> None:
            with suppress(OSError, ValueError):
                hashes[path] = sha256_file(path)

        with kept_hashes(self._cache.parent):
            # A known file is only asked for its stamp, for which threads would wait on each other.
            hashes.update(zip(paths, map(known_hash, paths)))
            each("Hashing", [path for path in hashes if not hashes[path]], learn, cores())
        return hashes

    def durations(self, files: Sequence[Media]) -> dict[Media, float]:
        """Measures each recording, once for each content. One error lists all that cannot be read."""
        return self._learn("Measuring recordings", files, lambda facts: facts.seconds, self._measure)

    def faults(self, files: Sequence[Media]) -> dict[Media, Faults]:
        """Returns what is odd about each recording. Only those that nothing has decoded yet are read."""
        return self._learn("Checking recordings", files, lambda facts: facts.faults, self._examine)

    def was_misread(self, media: Media) -> bool:
        """Tells whether what an earlier release made of a recording must not be used."""
        return was_misread(self.faults([media])[media])

    def _learn(
        self, label: str, files: Sequence[Media], recall: Callable[[Facts], T | None], find: Callable[[Media], T]
    ) -> dict[Media, T]:
        """Returns one fact of each file: from the record if `recall` has it, and otherwise by `find`."""
        recalled = {media: recall(self.facts.of(media.sha256)) for media in files}
        found = {media: fact for media, fact in recalled.items() if fact is not None}
        lacking = [media for media in files if media not in found]
        if not lacking:
            return found
        problems: list[str] = []

        def learn(media: Media) -> None:
            try:
                found[media] = find(media)
            except BadMedia as error:
                problems.append(str(error))

        self._download(lacking, public=False)
        if len(lacking) == 1:  # the caller may be one of many threads, under a progress bar of its own
            learn(lacking[0])
        else:
            each(label, lacking, learn, cores())
        if problems:
            raise WildlifeError(listing(f"{plural(len(problems), 'media file')} cannot be used:", sorted(problems)))
        return found

    def _measure(self, media: Media) -> float:
        from wildlife_assets.media import audio

        faults: Faults = set()
        with self.opened(media) as path, blamed(media):
            seconds = audio.seconds(path, faults, self.facts.of(media.sha256).header_seconds)
        self.facts.keep_measured(media.sha256, seconds, faults)
        return seconds

    def _examine(self, media: Media, *, decode: bool = False) -> Faults:
        from wildlife_assets.media import audio

        with self.opened(media) as path, blamed(media):
            unheard = None if decode else audio.faults_unheard(path)
            faults = audio.check(path) if unheard is None else unheard
        self.facts.keep_heard(media.sha256, faults)
        if unheard is None:
            self.facts.keep_decoded(media.sha256, "audio")
        return faults

    def size(self, media: Media) -> int:
        return os.path.getsize(self._file(media))

    def problems(self, files: Sequence[Media], decode_as: Modality | None) -> list[str]:
        found: dict[Media, str] = {}

        def check(media: Media) -> None:
            try:
                self._check(media, decode_as)
            except BadMedia as error:
                found[media] = str(error)

        each("Checking media", files, check, cores())
        return [found[media] for media in files if media in found]

    def read(self, media: Media) -> bytes:
        """Reads a file and hashes it, so that no model is ever shown other bytes than the task names."""
        with blamed(media):
            data = self._path(media).read_bytes()
            _verify(media, data, sha256(data))
        return data

    @contextmanager
    def opened(self, media: Media) -> Iterator[Path]:
        """Yields the path of a verified file that may not fit in memory. It is verified again afterwards."""
        self._verify_in_place(media)
        yield self._path(media)
        if not self._intact(media):
            self._verify_in_place(media)

    def remote_hashes(self, uris: Sequence[str]) -> dict[str, str]:
        """Finds the hashes of objects that the manifest gives none for. Only new or changed ones are downloaded."""
        hashes: dict[str, str] = {}

        def learn(uri: str) -> None:
            with suppress(s3.Absent):
                note = self._cache / "versions" / sha256(s3.version(self.own_client, uri))
                digest = note.read_text("ascii", "replace") if note.exists() else ""
                if not re.fullmatch(SHA256_PATTERN, digest) or not self._intact(Media(uri, uri, digest, "")):
                    digest = s3.download(self.own_client, uri, self._cache, self._cached)
                    write_atomic(note, digest, durable=False)
                hashes[uri] = digest

        each("Checking the bucket", uris, learn, _DOWNLOADS_AT_ONCE)
        return hashes

    def local_copy(self, uri: str) -> Path:
        """Downloads a manifest or a baseline. Those may change, so they are fetched every time."""
        name = re.sub(r"[^\w.-]|^\.", "_", uri.rpartition("/")[2])[-100:] or "file"
        folder = self._cache / "copies"
        return folder / s3.download(self.own_client, uri, folder, lambda digest: folder / digest / name) / name

    def _cached(self, digest: str) -> Path:
        return self._cache / digest[:2] / digest

    def _path(self, media: Media) -> Path:
        if media.remote and not media.sha256:
            raise FileNotFoundError(media.source)
        return self._cached(media.sha256) if media.remote else Path(media.source)

    def _file(self, media: Media) -> Path | str:
        """Returns the same place as `_path`. Making a `Path` takes longer than asking for a file's size."""
        return self._path(media) if media.remote else media.source

    def _intact(self, media: Media) -> bool:
        try:
            return sha256_file(self._file(media)) == media.sha256
        except OSError:
            return False

    def _verify_in_place(self, media: Media) -> None:
        with blamed(media), open(self._file(media), "rb", buffering=0) as file:
            _verify(media, file.read(1024), sha256_file(self._file(media)))

    def _check(self, media: Media, decode_as: Modality | None) -> None:
        if not self._intact(media):
            self._verify_in_place(media)
        if decode_as is None:
            return
        facts = self.facts.of(media.sha256)
        is_decoded = decode_as in facts.decoded_as
        if decode_as == "audio":
            if not is_decoded or facts.faults is None:
                self._examine(media, decode=not is_decoded)
        elif not is_decoded:
            from wildlife_assets.media import photo

            with self.opened(media) as path, blamed(media):
                photo.normalize(path.read_bytes())
            self.facts.keep_decoded(media.sha256, decode_as)

    def _download(self, files: Sequence[Media], public: bool) -> None:
        wanted = [media for media in files if media.remote and media.sha256 and not self._intact(media)]
        client = wanted and (self._public_client() if public else self.own_client)
        way_out = "Restore the object, or update its sha256 if the change is meant."
        if public:
            way_out = "The bucket does not hold the suite's photo: tell its host, or use a local folder of images."

        def fetch(media: Media) -> None:
            def target(actual: str) -> Path:
                if actual != media.sha256:
                    raise WildlifeError(
                        f"{media.place}: {media.source} has SHA-256 {actual}, not the expected {media.sha256}. "
                        + way_out
                    )
                return self._cached(actual)

            try:
                s3.download(client, media.source, self._cache, target)
            except s3.Absent:
                if public:  # otherwise the check lists it with every other bad row
                    raise

        each("Downloading media", wanted, fetch, _DOWNLOADS_AT_ONCE)


def _verify(media: Media, start: bytes, actual: str) -> None:
    refuse_pointer(start)
    if not start:
        raise WildlifeError("is an empty file. Replace it or leave it out.")
    if actual != media.sha256:
        raise WildlifeError(
            f"has SHA-256 {actual}, not the expected {media.sha256}. "
            "Restore the file, or update its sha256 if the change is meant."
        )


@contextmanager
def blamed(media: Media) -> Iterator[None]:
    """Puts the file's row and name before an error in reading or decoding it."""
    try:
        yield
        return
    except FileNotFoundError:
        pull = None if media.remote else awaits_dvc(Path(media.source))
        problem = pull or f"is missing (looked for {media.source}). Restore it or leave it out."
    except OSError as error:
        problem = f"cannot be read ({error.strerror}). Check the path and its permissions."
    except WildlifeError as error:
        problem = str(error)
    raise BadMedia(f"{media.place}: {media.name} {problem}")
