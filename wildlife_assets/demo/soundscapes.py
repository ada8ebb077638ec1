"""Makes synthetic soundscapes with Raven tables, and an update that passes naming but is blocked there."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
import soundfile

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import write_atomic
from wildlife_assets.demo import calls, training
from wildlife_assets.demo.configs import configured, write_config

SUITE = "demo-soundscapes"
UPDATE = "demo-v4"
UPDATE_STORY = "demo-v2 with lower scores, which names every clip alike but misses faint calls at its cut-off"
NAMING_SUITE = "demo-clips"
BASELINE = "demo-v2"
_RECORDINGS, _SEGMENTS, _SEGMENT_S = 12, 6, 3
_FAR_BIRDS, _FAR, _NEAR = ("Synthetic Warbler", "Synthetic Kinglet"), (0.3, 0.4), (0.55, 0.65)
_HEADER = ("Selection", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)", "Species")


def write(workspace: Workspace) -> dict[str, str]:
    """Returns the verdict that each `<suite>/<model>` is meant to get."""
    rng, folder = np.random.RandomState(2), workspace.demo / "soundscapes"
    for number in range(_RECORDINGS):
        samples, rows = calls.noise(_SEGMENTS * _SEGMENT_S, rng), list[Sequence[object]]([_HEADER])
        # Every bird sings in every recording, since the recording is what the noise test counts.
        for segment, species in sorted(zip(rng.permutation(_SEGMENTS).tolist(), calls.SPECIES)):
            start = segment * _SEGMENT_S + rng.randint(2)
            level = _FAR if species.common in _FAR_BIRDS else _NEAR
            samples[start * calls.RATE : (start + 2) * calls.RATE] = calls.sing(species, 0, 2, rng, level)
            band = (species.pitches_hz[0] - 300, species.pitches_hz[0] + 300)
            rows.append((len(rows), start, start + 2, *band, f"{species.scientific}_{species.common}"))
        wav = io.BytesIO()
        soundfile.write(wav, samples, calls.RATE, format="WAV", subtype="PCM_16")
        write_atomic(folder / f"dawn-{number}.wav", wav.getvalue(), durable=False)
        table = "".join("\t".join(map(str, row)) + "\n" for row in rows)
        write_atomic(folder / f"dawn-{number}.Table.1.selections.txt", table, durable=False)

    write_atomic(workspace.demo / f"models/{UPDATE}.onnx", training.train(dialects=2, shift=-4))
    path = configured(workspace, f"models/{UPDATE}.onnx")
    write_config(workspace, "models", UPDATE, adapter="onnx", path=path, sample_rate=calls.RATE, notes=UPDATE_STORY)
    gated = {"models": [UPDATE], "gate": {"baseline": BASELINE}}
    clips, dawn = ({"kind": "golden", "path": configured(workspace, name)} for name in ("manifest.csv", "soundscapes"))
    write_config(workspace, "suites", NAMING_SUITE, dataset=clips, **gated)
    write_config(workspace, "suites", SUITE, dataset=dawn, task="detection", ignore=["Noise"], **gated)
    passed = [f"{NAMING_SUITE}/{BASELINE}", f"{NAMING_SUITE}/{UPDATE}", f"{SUITE}/{BASELINE}"]
    return {**dict.fromkeys(passed, "passed"), f"{SUITE}/{UPDATE}": "regressed"}
