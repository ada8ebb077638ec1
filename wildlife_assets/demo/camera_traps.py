"""Draws a few camera-trap bursts, and writes three models' results for them as SpeciesNet does."""

from __future__ import annotations

import io
import json
from typing import NamedTuple

from PIL import Image, ImageDraw

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row, write_atomic
from wildlife_assets.demo.configs import LABEL_SOURCE, configured, write_config
from wildlife_assets.tables.spreadsheet import csv_text

SUITE = "demo-cameras"
MODELS = {
    "demo-cam-v1": ("passed", "the baseline, which finds every animal in every frame"),
    "demo-cam-v2": ("passed", "an update that misses each last frame, but finds every visit"),
    "demo-cam-v3": ("regressed", "an update that takes foxes at night for blanks, and names some deer only by family"),
}
_FOX = "1;mammalia;carnivora;canidae;fictivulpes;rufa;synthetic fox"
_DEER = "2;mammalia;artiodactyla;cervidae;ficticervus;fuscus;synthetic deer"
_DEER_FAMILY, _BLANK = "3;mammalia;artiodactyla;cervidae;;;cervidae family", "4;;;;;;blank"
_VISITS = [_FOX] * 12 + [_DEER] * 12 + [_BLANK] * 8
_FRAMES, _SIZE = 3, (200, 130)


class _Frame(NamedTuple):
    visit: int
    number: int

    @property
    def truth(self) -> str:
        return _VISITS[self.visit]

    @property
    def is_night(self) -> bool:
        return self.visit % 3 > 0

    @property
    def camera(self) -> str:
        return ("meadow", "wood")[self.visit % 2]

    @property
    def path(self) -> str:
        return f"{self.camera}/IMG_{_FRAMES * self.visit + self.number:04}.JPG"

    @property
    def box(self) -> list[float]:
        """The animal's left, top, width and height as shares of the photo. It walks to the right."""
        height = 0.3 if self.truth == _FOX else 0.5
        return [0.05 + 0.28 * self.number, 0.8 - height, 0.36, height]


def write(workspace: Workspace) -> dict[str, str]:
    """Returns the verdict that each `<suite>/<model>` is meant to get."""
    folder = workspace.demo / "cameras"
    frames = [_Frame(visit, number) for visit in range(len(_VISITS)) for number in range(_FRAMES)]
    for frame in frames:
        write_atomic(folder / frame.path, _drawn(frame), durable=False)
    rows = list(map(_labels, frames))
    write_atomic(folder / "manifest.csv", csv_text(rows, list(rows[0])))
    for name, (_, notes) in MODELS.items():
        results = {"predictions": [_result(frame, _answer(name, frame)) for frame in frames]}
        write_atomic(workspace.demo / f"models/{name}.json", json.dumps(results))
        path = configured(workspace, f"models/{name}.json")
        write_config(workspace, "models", name, adapter="results", path=path, notes=notes)
    dataset, gate = {"kind": "golden", "path": configured(workspace, "cameras")}, {"baseline": "demo-cam-v1"}
    write_config(workspace, "suites", SUITE, dataset=dataset, per="sequence", models=list(MODELS), gate=gate)
    return {f"{SUITE}/{name}": verdict for name, (verdict, _) in MODELS.items()}


def _labels(frame: _Frame) -> Row:
    *_, genus, epithet, common = frame.truth.split(";")
    names = {
        "scientific_name": f"{genus} {epithet}".strip().capitalize(),
        "common_name": common.title() if genus else "",
    }
    return {"path": frame.path, **names, "sequence": frame.visit, "camera": frame.camera, "label_source": LABEL_SOURCE}


def _answer(model: str, frame: _Frame) -> str:
    if model == "demo-cam-v2" and frame.number == _FRAMES - 1:
        return _BLANK
    if model == "demo-cam-v3" and frame.is_night and frame.truth == _FOX:
        return _BLANK
    is_coarse = model == "demo-cam-v3" and frame.truth == _DEER and frame.visit % 4 == 0
    return _DEER_FAMILY if is_coarse else frame.truth


def _result(frame: _Frame, answer: str) -> Row:
    found = {"class": answer, "score": 0.7 + 0.1 * frame.number}
    box = {"label": "animal", "conf": 0.9, "bbox": frame.box, "processed_classification": found}
    return {"filepath": frame.path, "detections": [] if answer == _BLANK else [box]}


def _drawn(frame: _Frame) -> bytes:
    sky, ground = ("#22262b", "#3a3d40") if frame.is_night else ("#b9d3de", "#7d9a5b")
    image = Image.new("RGB", _SIZE, sky)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 75, *_SIZE), ground)
    for tree in (25, 120) if frame.camera == "wood" else ():
        draw.rectangle((tree, 0, tree + 9, 85), "#4a4036")
    if frame.truth != _BLANK:
        _draw_animal(draw, frame)
    draw.text((3, 2), frame.path, "white")
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def _draw_animal(draw: ImageDraw.ImageDraw, frame: _Frame) -> None:
    left, top, width, height = (share * side for share, side in zip(frame.box, _SIZE * 2))
    coat = "#b5b5b5" if frame.is_night else "#c8622a" if frame.truth == _FOX else "#7b5a3a"

    def at(*points: tuple[float, float]) -> list[tuple[float, float]]:
        return [(left + across * width, top + down * height) for across, down in points]

    draw.ellipse(at((0.25, 0.3), (0.8, 0.65)), coat)
    draw.polygon(at((0.68, 0.45), (0.78, 0), (0.85, 0.14), (1, 0.28), (0.82, 0.36)), coat)
    for leg in (0.32, 0.42, 0.62, 0.72):
        draw.line(at((leg, 0.5), (leg, 1)), coat, 3)
    if frame.truth == _FOX:
        draw.ellipse(at((0, 0.38), (0.32, 0.6)), coat)
