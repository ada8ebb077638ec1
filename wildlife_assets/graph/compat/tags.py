"""The tags by which Dagster places runs, and tells what each materialization was made from."""

from collections.abc import Iterable, Sequence

import dagster as dg
from dagster._core.definitions import data_version as versions

PARTITION_TAG = "dagster/partition"
DATA_VERSION_TAG = versions.DATA_VERSION_TAG
LOCATION_TAGS = {".dagster/repository": "__repository__@wildlife"}
"""A job's page in the UI lists only the runs of its code location, which workspace.yaml names."""


def latest_version(instance: dg.DagsterInstance, asset: str, key: str) -> str | None:
    """Returns the data version of a partition's latest materialization, or else of its latest observation."""
    record = instance.get_latest_data_version_record(dg.AssetKey(asset), partition_key=key)
    return (record.event_log_entry.tags or {}).get(DATA_VERSION_TAG) if record else None


def provenance(
    instance: dg.DagsterInstance, key: str, parents: Iterable[str], version: str, code: str
) -> dict[str, str]:
    """Returns the tags that a step would give a materialization. Without them it would never be shown as stale."""
    tags = {
        DATA_VERSION_TAG: version,
        versions.CODE_VERSION_TAG: code,
        versions.DATA_VERSION_IS_USER_PROVIDED_TAG: "true",
    }
    for parent in map(dg.AssetKey, parents):
        record = instance.get_latest_data_version_record(parent, partition_key=key)
        found = record and versions.extract_data_version_from_entry(record.event_log_entry)
        tags[versions.get_input_data_version_tag(parent)] = (found or versions.DEFAULT_DATA_VERSION).value
        pointer = str(record.storage_id) if record else versions.NULL_EVENT_POINTER
        tags[versions.get_input_event_pointer_tag(parent)] = pointer
    return tags


def reread_parents(context: dg.AssetExecutionContext, parents: Iterable[str]) -> None:
    """Makes a step's result rest on the events that it reported itself. Dagster reads those as the step begins."""
    for parent in parents:
        context.get_step_execution_context().wipe_input_asset_version_info(dg.AssetKey(parent))


def range_tags(first: str, last: str) -> dict[str, str]:
    """Returns the tags of one run for several partitions."""
    return {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}


def colours(instance: dg.DagsterInstance, asset: str, keys: Sequence[str]) -> dict[str, str | None]:
    """Returns `green` or `red` for each partition, as in the UI. It is None for one that is missing or under way."""
    statuses = instance.get_status_by_partition(dg.AssetKey(asset), keys, dg.StaticPartitionsDefinition(keys)) or {}
    names = {"MATERIALIZED": "green", "FAILED": "red"}
    return {key: names.get(status.value) if (status := statuses.get(key)) else None for key in keys}
