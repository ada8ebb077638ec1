"""Tells a run's report what was odd about its recordings or photos, and finds answers that rest on a misreading."""

from __future__ import annotations

from collections.abc import Iterator

from wildlife_assets.core.errors import plural
from wildlife_assets.core.files import Row
from wildlife_assets.core.tasks import Media, TaskSet
from wildlife_assets.media.facts import Facts
from wildlife_assets.media.faults import Fault, Faults, named, notes, was_misread
from wildlife_assets.media.kinds import CHAT_RATE
from wildlife_assets.media.store import MediaStore
from wildlife_assets.runs.baseline import is_decoded_here

_DIGITS = 16


def media_facts(tasks: TaskSet, settings: Row, store: MediaStore) -> Row:
    """Returns a sheet's `media_warnings`, and as `mended` the files that earlier releases misread."""
    if tasks.modality != "audio":
        return _unless_empty(media_warnings=list(_of_photos(tasks, store)))
    facts = {media: store.facts.of(media.sha256) for media in tasks.media}
    if is_decoded_here(settings):
        found = _faults_heard(facts, settings.get("sample_rate", CHAT_RATE), store)
        misread = [media for media, faults in found.items() if was_misread(faults)]
    else:
        found = {task.media[0]: facts[task.media[0]].container_faults for task in tasks.tasks if task.segments}
        misread = [media for media in facts if facts[media].was_misread]
    return _unless_empty(media_warnings=notes(found), mended=_short_hashes(misread))


def _of_photos(tasks: TaskSet, store: MediaStore) -> Iterator[str]:
    known = store.facts.photos_cut_short()
    cut = [media.name for media in tasks.media if media.sha256 in known]
    if cut:
        yield f"In {plural(len(cut), 'photo')} the file is cut short, so the last rows are missing: {named(cut)}."
    if tasks.has_sequence_labels and not tasks.per_sequence:
        yield (
            "The labels are of whole sequences, but each photo is judged, so a frame that the animal has left counts "
            "as a miss. Set `per: sequence` in the suite, or give `--per sequence`."
        )


def _short_hashes(files: list[Media]) -> list[str]:
    return sorted({media.sha256[:_DIGITS] for media in files})


def _unless_empty(**lists: list[str]) -> Row:
    return {name: values for name, values in lists.items() if values}


def _faults_heard(facts: dict[Media, Facts], rate: int, store: MediaStore) -> dict[Media, Faults]:
    """Returns each recording's faults as a model with this sample rate meets them."""
    examined = store.faults([media for media, known in facts.items() if known.faults is None])
    found = {}
    for media, known in facts.items():
        found[media] = set(examined[media] if known.faults is None else known.faults)
        if rate in known.too_high_for:
            found[media].add(Fault.TOO_HIGH)
    return found
