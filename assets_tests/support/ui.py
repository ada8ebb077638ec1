"""Dagster's UI without a server or a browser."""

import dagster as dg
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.loader import LoadingContextForTest

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.build import build_definitions
from wildlife_assets.graph.metadata import PARENTS


class Ui:
    """Runs jobs and sensors on the workspace's history, and reads it as the UI does."""

    def __init__(self, instance):
        self.instance, self._cursors, self._defs = instance, {}, None

    @property
    def defs(self):
        """They are loaded once, as a code location is."""
        self._defs = self._defs or build_definitions(Workspace.open())
        return self._defs

    def run(self, key, *assets, job="evaluate", **config):
        """`config` is given by the op's name."""
        return self.defs.resolve_job_def(job).execute_in_process(
            {"ops": {op: {"config": given} for op, given in config.items()}},
            partition_key=key,
            instance=self.instance,
            raise_on_error=False,
            asset_selection=list(map(dg.AssetKey, assets)) or None,
        )

    def tick(self, name="watch_model_inputs"):
        """Returns the partitions of the runs that a sensor asks for."""
        with dg.build_sensor_context(self.instance, cursor=self._cursors.get(name), definitions=self.defs) as context:
            result = self.defs.resolve_sensor_def(name).evaluate_tick(context)
        self._cursors[name] = result.cursor
        return [request.partition_key for request in result.run_requests]

    def failed_runs(self):
        return [run.job_name for run in self.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))]

    @property
    def _partitions(self):
        return self.defs.resolve_job_def("evaluate").partitions_def

    def colour(self, key, asset="approved_models"):
        status = self.instance.get_status_by_partition(dg.AssetKey(asset), [key], self._partitions)[key]
        return status and {"MATERIALIZED": "green", "FAILED": "red"}[status.value]

    def gate(self):
        """The Partitions tab of `f1_gate`. A partition that it shows as Missing is left out."""
        check = dg.AssetCheckKey(dg.AssetKey("regression_verdicts"), "f1_gate")
        state = self.instance.event_log_storage.get_asset_check_state([(check, self._partitions)])[check]
        return {key: status.value for status, each in state.subsets.items() for key in each.value.get_partition_keys()}

    def stale(self, key):
        graph = self.defs.resolve_asset_graph()
        resolver = CachingStaleStatusResolver(self.instance, graph, LoadingContextForTest(self.instance))
        return {name for name in PARENTS if resolver.get_status(dg.AssetKey(name), key).value == "STALE"}

    def shown(self, key, asset="regression_verdicts"):
        """The metadata of the partition's latest materialization, with later observations laid over it."""
        where = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[key])
        made = self.instance.fetch_materializations(where, limit=1).records
        seen = self.instance.fetch_observations(where, limit=100).records
        records = [*made, *(each for each in reversed(seen) if not made or each.storage_id > made[0].storage_id)]
        return {name: value.value for each in records for name, value in each.asset_event.metadata.items()}
