"""The blocking checks. They run inside their assets, so they cannot be deselected."""

import dagster as dg

from wildlife_assets.core.errors import WildlifeError

TASKS_HASH = "tasks_hash"
TASKS_SHAPE = "tasks_shape"
MEDIA_HASHES = "media_sha256"
F1_GATE = "f1_gate"

_CHECKS = {
    "task_manifest": {
        TASKS_HASH: "The dataset can be read, and its files and tasks match every hash that is pinned for them.",
        TASKS_SHAPE: "Great Expectations: ids are unique, nothing is blank, and the truth is among the options.",
    },
    "cached_media": {MEDIA_HASHES: "Each recording or photo is there, has its SHA-256, and can be decoded."},
    "regression_verdicts": {
        F1_GATE: "Passes if no species' F1 fell past the threshold, and nothing that the gate needs is missing."
    },
}


def specs(asset: str, partitions: dg.StaticPartitionsDefinition) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(name, asset=asset, description=description, blocking=True, partitions_def=partitions)
        for name, description in _CHECKS.get(asset, {}).items()
    ]


def passed(name: str, description: str) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(check_name=name, passed=True, description=description)


def failed(name: str, cause: WildlifeError | str) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        check_name=name, passed=False, severity=dg.AssetCheckSeverity.ERROR, description=str(cause)
    )
