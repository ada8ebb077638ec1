"""The blocking checks. They run inside their assets, so they cannot be deselected."""

from typing import Any

import dagster as dg

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.graph.failures import with_ui_advice
from wildlife_assets.graph.metadata import present
from wildlife_assets.stages.verdicts import has_finding, ways_out_in

TASKS_HASH = "tasks_hash"
TASKS_SHAPE = "tasks_shape"
MEDIA_HASHES = "media_sha256"
F1_GATE = "f1_gate"
FLOOR = "below_the_floor"
"""The one blocking finding that `accept` cannot excuse."""

_CHECKS = {
    "task_manifest": {
        TASKS_HASH: "The dataset can be read, and its files and tasks match every hash that is pinned for them.",
        TASKS_SHAPE: "Great Expectations: ids are unique, nothing is blank, and the truth is among the options.",
    },
    "cached_media": {MEDIA_HASHES: "Each recording or photo is there, has its SHA-256, and can be decoded."},
    "regression_verdicts": {
        F1_GATE: "Passes if no species' F1 fell past the threshold, and nothing that the gate needs is missing. "
        "It is skipped where the suite has no gate."
    },
}


def specs(asset: str, partitions: dg.StaticPartitionsDefinition) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(name, asset=asset, description=description, blocking=True, partitions_def=partitions)
        for name, description in _CHECKS.get(asset, {}).items()
    ]


def passed(name: str, description: str, **metadata: Any) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(check_name=name, passed=True, description=description, metadata=metadata)


def failed(name: str, cause: WildlifeError | str, **metadata: Any) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=name, passed=False, severity=dg.AssetCheckSeverity.ERROR, description=str(cause), metadata=metadata
    )


def f1_gate(judged: Row) -> Row | None:
    """Returns the gate's check for a stored verdict, as arguments. Where no gate ran, it has no result."""
    if judged["verdict"] == "ungated":
        return None
    facts = ("verdict", "baseline", "threshold", "accuracy", "regressed_species", "improved_species")
    return {
        "check_name": F1_GATE,
        "passed": judged["verdict"] == "passed",
        "severity": dg.AssetCheckSeverity.ERROR,
        "description": in_ui_words(judged),
        "metadata": present({name: judged.get(name) for name in facts}),
    }


def in_ui_words(judged: Row) -> str:
    """Words a stored verdict as plain text, with the UI's way out in place of the terminal's."""
    outcome, cause = judged["verdict"], judged.get("cause") or judged["reason"]
    accept = "In the UI: to ship it all the same, launch the job `accept` with a reason."
    words = {
        "regressed": cause if has_finding(judged, FLOOR) else f"{cause}\n{accept}",
        "incomplete": with_ui_advice(cause, ways_out_in(judged)),
    }
    return f"{outcome}: {words.get(outcome, cause)}"
