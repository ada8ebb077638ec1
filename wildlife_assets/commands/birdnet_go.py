"""Writes cut-offs as the part of BirdNET-Go's config.yaml that holds them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

import yaml

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import editing, read_text, write_atomic
from wildlife_assets.core.hashing import sha256
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.models.sensitivity import Sensitivity
from wildlife_assets.stages.sheets import stored_sheet
from wildlife_assets.taxonomy.keys import parse_label


def write_station_config(
    path: Path, grading: Detection, cut_offs: Mapping[str, float], fitted: Collection[str]
) -> list[str]:
    """Writes each class's cut-off in BirdNET-Go's scale, and returns what to tell the user."""
    own = _sensitivity_of(grading)
    station = own if own.software == "birdnet-go" else Sensitivity("birdnet-go")

    def in_its_scale(cut_off: float) -> float:
        return cut_off if station == own or cut_off == 1 else float(f"{own.undone(cut_off):.4g}")

    ((common, _),) = Counter(grading.cut_offs.values()).most_common(1)
    classes = grading.matrix.classes
    by_species = {
        _key_of(label): {"threshold": in_its_scale(cut_offs[name])}
        for name, label in zip(classes["classes"], classes["own_labels"])
        if name in fitted or cut_offs[name] != common
    }
    config = {
        "birdnet": {"sensitivity": station.value, "threshold": in_its_scale(common)},
        "realtime": {"species": {"config": by_species}},
    }
    _write_unless_edited(path, yaml.safe_dump(config, allow_unicode=True))
    converted = f"The file has them in BirdNET-Go's scale, and not at a sensitivity of {own}." * (station != own)
    return [
        *filter(None, [converted]),
        "BirdNET-Go knows a species by its common name in the station's language, and reports a listed one even where "
        "its range filter would not.",
        f"Wrote {path}. Merge its keys into the station's config.yaml.",
    ]


def _sensitivity_of(grading: Detection) -> Sensitivity:
    settings = grading.run.settings()
    if "sensitivity" in settings:
        return Sensitivity(settings["software"], settings["sensitivity"])
    stated = stored_sheet(grading).facts.get("stated", {}).get("sensitivity", "1")
    if stated != "1":
        raise WildlifeError(
            f"The results were made at a sensitivity of {stated}, by a formula that they do not name, so their "
            "cut-offs cannot be put in BirdNET-Go's scale. Export them at a sensitivity of 1, or run the weights."
        )
    return Sensitivity("birdnet-go")


def _key_of(line: str) -> str:
    label = parse_label(line)
    return (label.common or label.name).lower()


def _heading(body: str) -> str:
    return f"# Cut-offs for BirdNET-Go, from `wildlife thresholds`. Checksum: {sha256(body)[:12]}"


def _write_unless_edited(path: Path, body: str) -> None:
    with editing(path) as target:
        heading, _, earlier = (read_text(target) if target.exists() else "").partition("\n")
        if (heading or earlier) and heading != _heading(earlier):
            raise WildlifeError(
                f"{path} was edited, or not written by this command, and is not replaced. Give another --out."
            )
        write_atomic(target, f"{_heading(body)}\n{body}")
