"""The checks that every golden set must pass, whatever its task and the format of its labels."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from wildlife_assets.core.errors import WildlifeError, listing, plural
from wildlife_assets.core.hashing import SHA256_PATTERN
from wildlife_assets.core.tasks import Modality
from wildlife_assets.media.kinds import PHOTO_SUFFIXES
from wildlife_assets.suites.dataset import Dataset, Item
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.taxonomy.keys import name_key


def add_checked(dataset: Dataset, items: Sequence[Item], place: GoldenLocation, excluded: Collection[str]) -> None:
    """Gives a dataset its items, each with its file's hash. One refusal lists every bad row and file."""
    problems, sound = _by_row(items, dataset.attribute)
    dataset.modality = modality_of(sound)
    dataset.items = _hashed(sound, place, excluded)
    used = [item for item in dataset.items if item.id not in excluded]
    problems += _contradictions(used, place, dataset.modality)
    if problems:
        problems += place.media.problems([item.media() for item in used if not item.uri], dataset.modality)
        raise WildlifeError(listing(f"{dataset.source} has {plural(len(problems), 'bad row')}:", problems))


def modality_of(items: Sequence[Item]) -> Modality:
    return "image" if 2 * sum(item.path.suffix.lower() in PHOTO_SUFFIXES for item in items) > len(items) else "audio"


def _by_row(items: Sequence[Item], attribute: str) -> tuple[list[str], list[Item]]:
    """Returns what is wrong with single rows, and the items of the other rows."""
    problems, sound = [], []
    by_id: dict[str, Item] = {}
    for item in items:
        problem = _problem(item, attribute, by_id.get(item.id))
        if problem:
            problems.append(f"{item.place}: {problem}")
        else:
            sound.append(item)
        by_id.setdefault(item.id, item)
    return problems, sound


def _problem(item: Item, attribute: str, earlier: Item | None) -> str | None:
    if not item.id:
        return "the path is empty. Fill it in or delete the row."
    if not name_key(item.label) and item.annotations is None:
        return f"{item.id} has no {attribute} label. Fill it in or delete the row."
    if attribute == "worrying" and item.label not in ("yes", "no", "unknown"):
        return f"{item.id} has `{item.label}` for worrying. Write yes or no."
    if item.sha256 and not re.fullmatch(SHA256_PATTERN, item.sha256):
        return f"the sha256 of {item.id} is not 64 hexadecimal digits. Mend it or leave it empty."
    return _repeated(item, earlier) if earlier else None


def _repeated(item: Item, earlier: Item) -> str:
    where = f" in row {earlier.row}" if earlier.row else ""
    labels = f" as {earlier.label}, and here as {item.label}" if earlier.label != item.label else ""
    return f"{item.id} is already listed{where}{labels}. Delete one of the rows."


def _hashed(items: Sequence[Item], place: GoldenLocation, excluded: Collection[str]) -> list[Item]:
    unknown = {item.id: item.uri or str(item.path) for item in items if not (item.sha256 or item.id in excluded)}
    hashes = place.hashes_at(list(unknown.values()))
    return [replace(item, sha256=hashes[unknown[item.id]]) if item.id in unknown else item for item in items]


def _contradictions(items: Sequence[Item], place: GoldenLocation, modality: Modality) -> Iterator[str]:
    """Finds one content that is labelled in two ways, under one path or two."""
    by_content = defaultdict(list)
    for item in items:
        by_content[item.sha256 or item.id].append(item)
    for copies in by_content.values():
        found = [*_denied_and_heard(copies), *_labelled_otherwise(copies)]
        # Empty files and pointers are alike too, and the media check has the right words for those.
        if found and (copies[0].uri or not place.media.problems([copies[0].media()], modality)):
            yield from found


def _labelled_otherwise(copies: Sequence[Item]) -> Iterator[str]:
    """Compares the copies whose labels are complete. A verification leaves room for other species."""
    complete = [item for item in copies if item.denied is None and not item.not_heard]
    for item in complete[1:]:
        first = complete[0]
        if _truth(item) != _truth(first):
            other = "at other times" if item.label == first.label else first.label
            yield (
                f"{item.place}: {item.id} is labelled {item.label}, but it is the same file as {first.id}, which is "
                f"labelled {other}. Mend a label or delete a row."
            )


def _truth(item: Item) -> object:
    if item.annotations is None:
        return item.label
    return {(each.label, each.start_s, each.end_s) for each in item.annotations if each.label}


def _denied_and_heard(copies: Sequence[Item]) -> Iterator[str]:
    heard = {each[:3]: item.id for item in copies for each in item.annotations or ()}
    for item in copies:
        denied = [each[:3] for each in item.denied or ()] + [(name, None, None) for name in sorted(item.not_heard)]
        for label, start, end in filter(heard.__contains__, denied):
            when = "" if start is None else f" at {start:g} s"
            where = dict.fromkeys([item.id, heard[label, start, end]])
            yield f"{item.place}: {label} is both absent and present{when} in {' and its copy '.join(where)}. Keep one."
