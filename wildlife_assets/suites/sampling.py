"""Makes seeded choices that are the same on any machine, in any Python and for any order of rows.

They rank by SHA-256, because `random` promises none of that.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from wildlife_assets.core.hashing import sha256
from wildlife_assets.suites.dataset import Item

T = TypeVar("T")
Pair = tuple[Item, Item]


def shuffled(items: Iterable[Item], salt: str) -> list[Item]:
    return sorted(items, key=lambda item: sha256(f"{salt}:{item.id}"))


def draw(pool: Sequence[T], count: int, salt: str) -> list[T]:
    rest = list(pool)
    return [rest.pop(int(sha256(f"{salt}:{turn}"), 16) % len(rest)) for turn in range(count)]


def by_class(items: Iterable[Item], salt: str) -> list[list[Item]]:
    """Returns a shuffled list for each class, the classes shuffled too."""
    classes = defaultdict(list)
    for item in shuffled(items, salt):
        classes[item.label].append(item)
    return [classes[name] for name in sorted(classes, key=lambda name: sha256(f"{salt}:{name}"))]


def in_turns(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """Yields one from each group, then a second from each, and so on."""
    active = [iter(group) for group in groups]
    while active:
        turn = [(group, value) for group in active for value in islice(group, 1)]
        yield from (value for _, value in turn)
        active = [group for group, _ in turn]


def at_most_per_person(items: Iterable[Item], most: int, seed: int) -> list[Item]:
    taken: Counter[str] = Counter()
    kept = []
    for item in shuffled(items, f"{seed}:person"):
        taken[item.person] += 1
        if not item.person or taken[item.person] <= most:
            kept.append(item)
    return kept


def stratified(items: Iterable[Item], seed: int, limit: int | None, per_class: int | None, at_once: int) -> list[Item]:
    """Samples with the classes taking turns, `at_once` items each, so that a small limit covers the most classes."""
    groups = [group[:per_class] for group in by_class(items, f"{seed}:sample")]
    turns = in_turns([group[start : start + at_once] for start in range(0, len(group), at_once)] for group in groups)
    return [item for turn in turns for item in turn][:limit]


def pairs(items: Sequence[Item], seed: int, count: int) -> tuple[list[Pair], list[Pair]]:
    """Picks up to `count` pairs of one class and as many of two, spread over the classes and the items."""
    salt = f"{seed}:pairs"
    same = in_turns(filter(_two_people, _ring(group)) for group in by_class(items, salt))
    different = (pair for pair in _ring(shuffled(items, salt)) if _two_people(pair) and _plainly_different(pair))
    return list(islice(same, count)), list(islice(different, count))


def _ring(items: Sequence[Item]) -> Iterator[Pair]:
    """Yields each unordered pair once: neighbours first, beginning with pairs that share no item."""
    size = len(items)
    for distance in range(1, size // 2 + 1):
        starts = range(size // 2 if distance * 2 == size else size)
        for start in sorted(starts, key=lambda start: start // distance % 2):
            yield items[start], items[(start + distance) % size]


def _two_people(pair: Pair) -> bool:
    return not pair[0].person or pair[0].person != pair[1].person


def _plainly_different(pair: Pair) -> bool:
    one, other = pair
    return one.label != other.label and one.label not in other.also_heard and other.label not in one.also_heard
