"""Makes a synthetic field set, whose verdict waits for a person's answers."""

from __future__ import annotations

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import write_atomic
from wildlife_assets.demo import calls, soundscapes
from wildlife_assets.demo.configs import configured, write_config

SUITE = "demo-field"
KEY = f"{SUITE}/{soundscapes.UPDATE}"
GUIDE = "The invented birds sing pulsed tones: " + ", ".join(
    f"the {species.common} at {species.pitches_hz[0] / 1000:g} kHz" for species in calls.SPECIES
)
_STATIONS = ("meadow", "wood")


def write(workspace: Workspace) -> dict[str, str]:
    """Copies the soundscapes without their annotations, and returns each key's verdict before any answer."""
    for number, path in enumerate(sorted((workspace.demo / "soundscapes").glob("*.wav"))):
        station = _STATIONS[number % len(_STATIONS)]
        write_atomic(workspace.demo / "field" / station / path.name, path.read_bytes(), durable=False)
    paths = {"path": configured(workspace, "field"), "verifications": configured(workspace, "verified.csv")}
    gated = {"models": [soundscapes.UPDATE], "gate": {"baseline": soundscapes.BASELINE}}
    write_config(
        workspace, "suites", SUITE, dataset={"kind": "field", **paths}, ignore=["Noise"], slices=["folder"], **gated
    )
    return {f"{SUITE}/{soundscapes.BASELINE}": "passed", KEY: "incomplete"}
