"""Makes the cards of a verdict's page: a photo, or a spectrogram with its annotations and a player."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Callable
from urllib.parse import unquote

from wildlife_assets.core.files import Row
from wildlife_assets.media import preview
from wildlife_assets.reports.previews import Clip, Previews

_MOST_FRAMES = 10
_SIDES = ("left", "top", "width", "height")
_TOP_HZ = preview.CLIP_RATE / 2
_NUMBER_SIZE = 6.0, 10.0
"""The width and height of a box's number, in percent of the spectrogram."""


class Players:
    """The photos and recordings of one page. Without `previews` they are switched off.

    `link` gives a preview's address. A page that holds them itself has room for `most_bytes` of them.
    """

    def __init__(self, previews: Previews | None, link: Callable[[Path], str], most_bytes: int | None = None) -> None:
        self._previews, self._link, self._most_bytes = previews, link, most_bytes
        self._without_room: set[int] = set()

    @property
    def are_on(self) -> bool:
        return self._previews is not None

    @property
    def ran_out_of_room(self) -> bool:
        return bool(self._without_room)

    def prepare(self, groups: Sequence[Sequence[Row]]) -> None:
        """Makes the previews of all the page's rows, and shares out the room."""
        if self._previews:
            sources = ((row, *file[:2]) for group in groups for row in group for file in _shown(row))
            self._previews.make(
                (_clip(row, sha256), unquote(source, errors="surrogateescape")) for row, sha256, source in sources
            )
        if self._most_bytes:
            self._share_out(groups, self._most_bytes)

    def _share_out(self, groups: Sequence[Sequence[Row]], room: int) -> None:
        """Gives each group room for a row in turn. A group's first row always has its media."""
        turns = [(turn, row) for group in groups for turn, row in enumerate(group)]
        for turn, row in sorted(turns, key=lambda entry: entry[0]):
            room -= sum(path.stat().st_size for file in _shown(row) for path in self._paths(row, file[0]))
            if turn and room < 0:
                self._without_room.add(id(row))

    def _paths(self, row: Row, sha256: str) -> list[Path]:
        return self._previews.of(_clip(row, sha256)) if self._previews else []

    def cards(self, rows: Sequence[Row]) -> list[Row]:
        return list(map(self._card, rows))

    def _card(self, row: Row) -> Row:
        has_room = id(row) not in self._without_room
        media = [
            {
                "links": list(map(self._link, self._paths(row, sha256))) if has_room else [],
                "credit": credit,
                "found": list(map(_found, boxes[0])) if boxes else [],
            }
            for sha256, _, credit, *boxes in _shown(row)
        ]
        others = list(dict.fromkeys(name for name, is_own, *_ in row["boxes"] if not is_own))
        shown = {"media": media, "has_room": has_room, "boxes": _boxes(row, others), "others": others}
        return {"baseline_score": None, **row, **shown, "files": len(row["media"])}


def _shown(row: Row) -> list[list[Any]]:
    """Returns a row's files. Of a long burst it takes the frames with boxes first, in their order."""
    files = row["media"]
    first = sorted(range(len(files)), key=lambda at: not any(files[at][3:]))[:_MOST_FRAMES]
    return [files[at] for at in sorted(first)]


def _found(box: list[Any]) -> Row:
    """Places a model's box on its photo, in percent."""
    name, score, *sides = box
    return {"name": name, "score": score, **{side: 100 * share for side, share in zip(_SIDES, sides)}}


def _clip(row: Row, sha256: str) -> Clip:
    return Clip(sha256, row["modality"], None if row["start_s"] is None else (row["start_s"], row["end_s"]))


def _boxes(row: Row, others: list[str]) -> list[Row]:
    """Places each annotation on the spectrogram, in percent. Other species' are numbered, and its own lie on top."""
    numbers, boxes = Labels(*_NUMBER_SIZE), []
    for name, is_own, begins, ends, low, high in sorted(row["boxes"], key=lambda box: box[1]):
        start, length = row["start_s"], min(row["end_s"] - row["start_s"], preview.CLIP_S)
        left, right = (100 * min(max((second - start) / length, 0), 1) for second in (begins, ends))
        top, bottom = (100 * max(1 - hertz / _TOP_HZ, 0) for hertz in (high or _TOP_HZ, low or 0))
        box = {"name": name, "own": is_own, "left": left, "width": right - left, "top": top, "height": bottom - top}
        if not is_own:
            corner = min(left, 100 - numbers.width), max(top - numbers.height, 0)
            box.update(number=others.index(name) + 1, label=numbers.place(*corner, step=(1 if left < 70 else -1, 0)))
        boxes.append(box)
    return boxes


class Labels:
    """Places labels of one size on a picture, so that none covers another."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._placed: list[tuple[float, float]] = []

    def has_room(self, x: float, y: float) -> bool:
        return all(abs(x - at_x) >= self.width or abs(y - at_y) >= self.height for at_x, at_y in self._placed)

    def place(self, x: float, y: float, step: tuple[int, int]) -> tuple[float, float]:
        """Takes the first free place from this one on, in the direction of `step`."""
        while not self.has_room(x, y):
            x, y = x + step[0], y + step[1]
        self._placed.append((x, y))
        return round(x, 1), round(y, 1)
