"""Lists a set's recordings or photos, and accounts for every other file in its folder. No labels are needed."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.tasks import Modality
from wildlife_assets.core.text import as_unicode
from wildlife_assets.media import kinds
from wildlife_assets.suites.golden.location import GoldenLocation

_NO_DATA = {".md", ".html", ".json", ".yaml", ".yml", ".dvc", ".lock", ".onnx", ".tflite"}
"""Reports, baselines, configs and weights. They come and go beside a set, and are no part of it."""
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class MediaFiles:
    paths: list[str]
    """From the set's folder, sorted."""
    modality: Modality
    left_out: Counter[str]
    """How many other files there are, by reason."""


def media_files(place: GoldenLocation, without: Collection[str] = ()) -> MediaFiles:
    """Finds the recordings below a folder, or else its photos. Files that are lost or cannot be read stop the run.

    `without` has the files and folders in it that are no part of the set.
    """
    place.refuse_if_not_pulled()
    apart = tuple(f"{name}/" for name in without)
    names = [name for name in place.files() if not f"{name}/".startswith(apart)]
    sounds, photos = _of_type(names, kinds.AUDIO_SUFFIXES), _of_type(names, kinds.PHOTO_SUFFIXES)
    modality: Modality = "image" if _is_of_photos(sounds, photos) else "audio"
    paths = photos if modality == "image" else sounds
    read = {posixpath.splitext(name)[0] for name in paths}
    unread = _of_type(names, kinds.UNREAD_SUFFIXES[modality])
    unconverted = [name for name in unread if posixpath.splitext(name)[0] not in read]
    if unconverted:
        raise WildlifeError(
            f"{place.folder} holds files of a type that is not read: {some(unconverted, 10)}. "
            f"Convert them to {'JPEG' if modality == 'image' else 'WAV or FLAC'}, or move them out of the folder."
        )
    return MediaFiles(paths, modality, left_out(sorted(set(names) - set(paths)), modality, {}))


def left_out(names: Iterable[str], modality: Modality, reasons: Mapping[str, str]) -> Counter[str]:
    """Counts files by why they are not judged, and names the first few. `reasons` has those that are known already."""
    by_reason = defaultdict(list)
    for name in names:
        if name in reasons or kinds.suffix_of(name) not in _NO_DATA:
            by_reason[reasons.get(name) or _reason(name, modality)].append(as_unicode(name))
    return Counter({f"{reason} ({some(files, _NAMES_SHOWN)})": len(files) for reason, files in by_reason.items()})


def _reason(name: str, modality: Modality) -> str:
    if of_modality([name], modality):
        return "files that the labels do not name"
    if kinds.suffix_of(name) in kinds.VIDEO_SUFFIXES:
        return "videos"
    return "files of other types"


def _of_type(names: Iterable[str], suffixes: set[str]) -> list[str]:
    return [name for name in names if kinds.suffix_of(name) in suffixes]


def _is_of_photos(sounds: Sequence[str], photos: Sequence[str]) -> bool:
    """Tells photos with a few videos from recordings with their spectrograms, which are PNG or named after them."""
    stems = {_stem(name) for name in sounds}
    own = [name for name in photos if _stem(name) not in stems]
    recordings = [name for name in sounds if kinds.suffix_of(name) not in kinds.VIDEO_SUFFIXES]
    if recordings:
        return len(_from_a_camera(own)) > len(recordings)
    # A camera may save a photo and a video under one name.
    return len(own) > len(sounds) or len(_from_a_camera(photos)) > 1


def _from_a_camera(photos: Sequence[str]) -> list[str]:
    return [name for name in photos if kinds.suffix_of(name) != ".png"]


def _stem(name: str) -> str:
    return posixpath.basename(name).partition(".")[0]


def of_modality(names: Iterable[str], modality: Modality) -> list[str]:
    return _of_type(names, kinds.PHOTO_SUFFIXES if modality == "image" else kinds.AUDIO_SUFFIXES)
