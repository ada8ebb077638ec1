"""Makes a synthetic golden set and three small models. The gate passes one update and blocks another."""

from __future__ import annotations

import io

import numpy as np
import soundfile

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import write_atomic
from wildlife_assets.core.hashing import sha256
from wildlife_assets.demo import calls, training
from wildlife_assets.demo.configs import LABEL_SOURCE, configured, write_config
from wildlife_assets.tables.spreadsheet import csv_text

SUITE = "demo"
MODELS = {
    "demo-v1": ("passed", "the baseline, which never heard the warbler's high dialect"),
    "demo-v2": ("passed", "an update trained on both dialects"),
    "demo-v3": ("regressed", "an update whose training set lost the thrush"),
}
"""Each model's expected verdict, and what it is."""
_RECORDINGS_A_SPECIES = 20
"""With fewer, a single miss would take the baseline's warbler past the threshold."""


def write(workspace: Workspace) -> None:
    folder, rng = workspace.demo, np.random.RandomState(1)
    rows = []
    for species in calls.SPECIES:
        for number in range(_RECORDINGS_A_SPECIES):
            wav = io.BytesIO()
            soundfile.write(wav, calls.sing(species, number, 2, rng), calls.RATE, format="WAV", subtype="PCM_16")
            path = f"audio/{species.scientific.split()[1]}-{number}.wav"
            write_atomic(folder / path, wav.getvalue(), durable=False)
            names = {"scientific_name": species.scientific, "common_name": species.common}
            rows.append({"path": path, **names, "sha256": sha256(wav.getvalue()), "label_source": LABEL_SOURCE})
    write_atomic(folder / "manifest.csv", csv_text(rows, list(rows[0])))
    write_atomic(folder / "models/labels.txt", "".join(f"{label}\n" for label in training.LABELS))
    models = [
        training.train(dialects=1),
        training.train(dialects=2),
        training.train(dialects=2, without="Synthetic Thrush"),
    ]
    for (name, (_, notes)), weights in zip(MODELS.items(), models):
        write_atomic(folder / f"models/{name}.onnx", weights)
        path = configured(workspace, f"models/{name}.onnx")
        write_config(workspace, "models", name, adapter="onnx", path=path, sample_rate=calls.RATE, notes=notes)
    dataset = {"kind": "golden", "path": configured(workspace, "manifest.csv")}
    write_config(workspace, "suites", SUITE, dataset=dataset, models=list(MODELS), gate={"baseline": "demo-v1"})
