"""Finds and reads the file that names a classifier's outputs."""

from __future__ import annotations

import re
from pathlib import Path

from wildlife_assets.core.errors import WildlifeError


def find_labels(weights: Path) -> Path:
    stems = dict.fromkeys([weights.stem, re.sub(r"_Model(_\w+)?$|_(FP|INT)\d+$", "", weights.stem)])
    endings = ("_Labels.txt", "_labels.txt", ".labels.txt", ".txt", "_Labels.csv", "_labels.csv")
    # BirdNET's own download keeps them in labels/, and Perch's in assets/.
    names = [*(stem + ending for stem in stems for ending in endings), "labels.txt", "labels/en_us.txt"]
    names += ["labels.csv", "assets/labels.csv"]
    for name in names:
        if (weights.parent / name).is_file():
            return weights.parent / name
    raise WildlifeError(
        f"No labels lie beside {weights}. Save them, one a line in the order of the outputs, as "
        f"{list(stems)[-1]}_Labels.txt or labels.txt, or name the file with `labels` in a model YAML. "
        "An encoder such as AVES needs a YAML with `head` or `train`."
    )
