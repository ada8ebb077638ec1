"""`approved_models`, the asset whose colour is the verdict, and the small runs that keep that colour true.

A blocked model is never materialized, since whatever deploys a model may be waiting for that event. Its verdict is
an observation, which the UI lays over the last approval's metadata, key by key.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import dagster as dg

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, some
from wildlife_assets.core.files import Row
from wildlife_assets.graph.checks import FLOOR
from wildlife_assets.graph.compat.tags import PARTITION_TAG, range_tags
from wildlife_assets.graph.failures import plain_failure, restore_tracebacks, tracebacks, ui_advice
from wildlife_assets.graph.metadata import APPROVED, PARENTS, code_version, present, report_page
from wildlife_assets.reports.github import fitted
from wildlife_assets.stages.verdicts import VerdictStore, has_finding, lets_through, ways_out_in
from wildlife_assets.tables.markdown import prose
from wildlife_assets.verdicts.sections import SUMMARY

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_SUMMARY = SUMMARY[:3]
"""The summary's fourth part advises commands, for which `next` has the UI's own steps."""
_SUMMARY_BYTES = 3_000
_ACCEPT_CONFIG = 'ops:\n  accept:\n    config:\n      reason: ""\n'
_DESCRIPTION = (
    "Green is a model that nothing blocks: it passed its gate, or its suite has none. Red is a blocked one. "
    "If a red partition shows no metadata, its verdict is on the **Events** tab."
)


def approved_models(root: Path, partitions: dg.StaticPartitionsDefinition) -> dg.AssetsDefinition:
    @dg.asset(
        name=APPROVED,
        description=_DESCRIPTION,
        deps=PARENTS[APPROVED],
        partitions_def=partitions,
        group_name="evaluation",
        code_version=code_version(),
        required_resource_keys={"tracebacks"},
    )
    def approve(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        store = VerdictStore(Workspace.open(root), context.partition_key)
        judged = _as_of_now(store)
        shown = of_approval(store, judged)
        if not lets_through(judged):
            context.log_event(dg.AssetObservation(APPROVED, partition=store.key, metadata=shown))
            raise plain_failure(f"{store.key} is not approved. {shown['reason']}", {"next": shown["next"]})
        return dg.MaterializeResult(data_version=dg.DataVersion(judged["inputs"]), metadata=shown)

    return approve


def _as_of_now(store: VerdictStore) -> Row:
    """Returns the stored verdict, unless there is none or its inputs have changed."""
    judged = store.verdict()
    if not judged or (lets_through(judged) and not store.is_current()):
        return {"verdict": "incomplete", "reason": store.outdated().cause if judged else "It has not been judged."}
    return judged


def of_approval(store: VerdictStore, judged: Row) -> Row:
    """Describes a verdict for the model's partition. Every key is always given, or an older value would show."""
    cause = judged.get("cause") or judged["reason"]
    parts = [each for each in judged.get("sections", ()) if each["id"] in _SUMMARY]
    summary = "\n\n".join(f"**{part['title']}**\n\n{part['text']}" if part["title"] else part["text"] for part in parts)
    return {
        "verdict": judged["verdict"],
        "next": dg.MetadataValue.md(_next_step(store, judged)),
        "report_page": report_page(store),
        "summary": dg.MetadataValue.md(fitted(summary or prose(cause), _SUMMARY_BYTES)),
        "reason": cause,
        "run_id": judged.get("run_id"),
        "accuracy": None,
        **present({"accuracy": judged.get("accuracy")}),
    }


def _next_step(store: VerdictStore, judged: Row) -> str:
    """Words the way forward in Markdown, with a link to the launchpad of any job that it names."""
    if has_finding(judged, FLOOR):
        return "Mend the model and materialize it again. A floor cannot be accepted, only lowered in the suite."
    if judged["verdict"] == "regressed":
        link = _launchpad("accept", store.key, _ACCEPT_CONFIG)
        return f"Mend the model and materialize it again, or [accept the falls]({link}) with a reason."
    if judged["verdict"] == "ungated":
        return "Nothing was compared. To hold updates to a baseline, give the suite a `gate`."
    if judged["verdict"] == "incomplete":
        return _way_to_a_verdict(store, judged)
    if _has_a_saved_baseline(store) and not has_finding(judged, "is_the_baseline"):
        return f"Once the model is deployed, {_promote(store.key)}."
    return "Nothing is left to do."


def _way_to_a_verdict(store: VerdictStore, judged: Row) -> str:
    ways_out = ways_out_in(judged)
    if [way_out.action for way_out in ways_out] == ["promote"]:
        return f"If you trust this model, {_promote(store.key)}."
    steps = ui_advice(ways_out) or ui_advice([store.way_out()])
    is_a_fault = has_finding(judged, "stopped") or (judged.get("run_id") and not ways_out)
    return f"Mend the cause below, then {steps}" if is_a_fault else f"To get a verdict, {steps}"


def _promote(key: str) -> str:
    return f"[promote this run]({_launchpad('promote', key)}) to be the baseline"


def _has_a_saved_baseline(store: VerdictStore) -> bool:
    with suppress(WildlifeError):
        gate = store.workspace.suite(store.suite_id).gate
        return bool(gate and gate.baseline_file(store.model_id))
    return False


def _launchpad(job: str, key: str, config: str = "{}") -> str:
    query = {"config": config, "tags[0][key]": PARTITION_TAG, "tags[0][value]": key}
    return f"/guess/{job}/playground/setup?{urlencode(query, quote_via=quote)}"


def grant(instance: dg.DagsterInstance, store: VerdictStore) -> None:
    """Runs `approved_models` for a verdict that no such step follows.

    It takes a run, because the partition's page would go on warning of the last one that failed.
    """
    asset = approved_models(store.workspace.root, dg.StaticPartitionsDefinition([store.key]))
    _run_alone("approve", asset, instance, partition_key=store.key)


def revoke(instance: dg.DagsterInstance, keys: Sequence[str]) -> None:
    """Turns partitions red. Only a failed run can do that, so one run fails for all of them."""
    partitions = dg.StaticPartitionsDefinition(keys)

    @dg.asset(name=APPROVED, partitions_def=partitions)
    def fail() -> None:
        raise plain_failure(
            f"No longer approved: {some(keys)}. This run fails only to turn them red. Each partition of {APPROVED} "
            "says why, and what to do."
        )

    if keys:
        _run_alone("revoke_approvals", fail, instance, tags=range_tags(keys[0], keys[-1]))
        restore_tracebacks()


def _run_alone(job: str, asset: dg.AssetsDefinition, instance: dg.DagsterInstance, **options: Any) -> None:
    alone = dg.Definitions([asset], jobs=[dg.define_asset_job(job)], resources={"tracebacks": tracebacks})
    alone.resolve_job_def(job).execute_in_process(QUIET, instance, raise_on_error=False, **options)
