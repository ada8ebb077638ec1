"""Invents animals and their taxonomy, and draws their traces."""

from __future__ import annotations

import io
import random
from itertools import product

from PIL import Image, ImageDraw

from wildlife_assets.core.labels import Taxon

_STEMS = [
    "canis",
    "lepus",
    "meles",
    "cervus",
    "strix",
    "larus",
    "lutra",
    "corvus",
    "felis",
    "ursus",
    "grus",
    "sorex",
    "pica",
    "ovis",
    "mus",
    "testudo",
]
_PREFIXES = ["Ficto", "Simuli", "Somnio", "Fabulo", "Umbro", "Mimo"]
_EPITHETS = [
    "alba",
    "minor",
    "borealis",
    "nigra",
    "major",
    "gracilis",
    "rufa",
    "montana",
    "velox",
    "grisea",
    "nana",
    "tarda",
    "flava",
    "vaga",
    "pulla",
    "lenta",
]
_SIZE = (240, 180)


def invent(families: int, genera: int, species: int) -> list[Taxon]:
    """Invents a taxonomy with `genera` in each family and `species` in each genus, up to 16, 6 and 16."""
    return [
        Taxon(id, f"{_PREFIXES[genus]}{_STEMS[family]} {_EPITHETS[epithet]}", "species", id, id // 100, id // 10_000)
        for family, genus, epithet in product(range(families), range(genera), range(species))
        for id in [10_000 * (family + 1) + 100 * (genus + 1) + epithet + 1]
    ]


def draw_trace(clue: str, rng: random.Random) -> bytes:
    """Draws a trace as a JPEG. It is an illustration: no simulated model looks at it."""
    soil = rng.randrange(150, 200)
    image = Image.new("RGB", _SIZE, (soil + 20, soil, soil - 40))
    pen = ImageDraw.Draw(image)
    for _ in range(150):
        pen.circle(
            (rng.randrange(_SIZE[0]), rng.randrange(_SIZE[1])), rng.uniform(0.5, 2), (soil - 10, soil - 30, soil - 65)
        )
    x, y, size = 120 + rng.uniform(-20, 20), 90 + rng.uniform(-10, 10), rng.uniform(36, 54)
    if clue == "egg":
        pen.ellipse((x - size, y - size * 0.72, x + size, y + size * 0.72), rng.choice(["#dfeeea", "#f4ecdc"]))
    elif clue == "bone":
        pen.line((x - size, y, x + size, y), "#f3eee0", 16)
        for across, down in product((-size, size), (-9, 9)):
            pen.circle((x + across, y + down), 12, "#f3eee0")
    elif clue == "feather":
        pen.ellipse((x - size * 1.3, y - size * 0.35, x + size * 1.6, y + size * 0.35), "#4b5563")
        pen.line((x - size * 1.8, y, x + size * 1.5, y), "#f3eee0", 2)
    elif clue == "footprint":
        pen.circle((x, y + size * 0.4), size * 0.5, "#5c4630")
        for across, up in ((-0.75, 0.2), (-0.3, 0.65), (0.3, 0.65), (0.75, 0.2)):
            pen.circle((x + size * across, y - size * up), size * 0.22, "#5c4630")
    else:
        for _ in range(7):
            pen.circle((x + rng.uniform(-size, size), y + rng.uniform(-size, size) / 2), 11, "#3f3020")
    pen.text((6, _SIZE[1] - 16), "synthetic", "#2b2116")
    encoded = io.BytesIO()
    image.save(encoded, "JPEG")
    return encoded.getvalue()
