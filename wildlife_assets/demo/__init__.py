"""Writes synthetic suites and models under data/demo, where they run like any others."""

from __future__ import annotations

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.untracked import make_untracked
from wildlife_assets.demo import camera_traps, fauna, field, gate, listeners, soundscapes, traces
from wildlife_assets.demo.simulated import Simulated

STORY = {
    gate.SUITE: "five invented birds, and three small ONNX models trained on their calls",
    soundscapes.NAMING_SUITE: f"those calls again, for {soundscapes.UPDATE}: {soundscapes.UPDATE_STORY}",
    soundscapes.SUITE: "the same birds in annotated soundscapes, where every detection counts",
    field.SUITE: "those soundscapes with no labels, where your own answers give the verdict",
    camera_traps.SUITE: "drawn bursts of two camera traps, judged by the sequence from three models' result files",
    "demo-choice": "the same calls as multiple choice, for one of those models and two simulated chat models",
    "demo-traces": "drawings of the traces of 48 invented animals, for five simulated vision models",
}
_LISTENERS = [Simulated("demo-audio-large", 0.75, 0.004, 3.1), Simulated("demo-audio-small", 0.45, 0.0003, 0.9)]
_VIEWERS = [
    Simulated("demo-vision-xl", 0.62, 0.031, 11.0),
    Simulated("demo-vision-l", 0.58, 0.0052, 6.5),
    Simulated("demo-vision-m", 0.44, 0.009, 4.2),
    Simulated("demo-vision-s", 0.36, 0.0011, 2.4),
    Simulated("demo-vision-xs", 0.2, 0.0002, 1.1),
]


def write_demo(workspace: Workspace) -> dict[str, str]:
    """Returns the verdict that each `<suite>/<model>` is meant to get."""
    make_untracked(workspace.demo)
    gate.write(workspace)
    ungated = listeners.write(workspace, "demo-choice", _LISTENERS)
    ungated += traces.write(workspace, "demo-traces", fauna.invent(8, 2, 3), 400, _VIEWERS)
    gated = {f"{gate.SUITE}/{model}": verdict for model, (verdict, _) in gate.MODELS.items()}
    gated.update(camera_traps.write(workspace))
    return {**gated, **soundscapes.write(workspace), **field.write(workspace), **dict.fromkeys(ungated, "ungated")}
