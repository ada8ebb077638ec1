"""This module tells Dagster of each change to the stored files that is not a step's own result."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.progress import log
from wildlife_assets.graph import checks
from wildlife_assets.graph.approval import follow_verdict
from wildlife_assets.graph.compat.storage import recording, report_outside_a_run
from wildlife_assets.graph.compat.tags import DATA_VERSION_TAG, latest_version, provenance
from wildlife_assets.graph.metadata import INPUTS, PARENTS, code_version, of_stage, of_verdict
from wildlife_assets.stages.inputs import inputs_version
from wildlife_assets.stages.verdicts import VERDICT, VerdictStore


def observe(instance: dg.DagsterInstance, key: str, version: str) -> bool:
    """Reports the version of a partition's inputs, and returns True, unless Dagster has it already."""
    if is_new := latest_version(instance, INPUTS, key) != version:
        observation = dg.AssetObservation(
            INPUTS, partition=key, metadata={"version": version}, tags={DATA_VERSION_TAG: version}
        )
        instance.report_runless_asset_event(observation)
    return is_new


class Events:
    """This listener reports withdrawn verdicts, and work that was done on another partition's or step's behalf."""

    def __init__(self, instance: dg.DagsterInstance | None) -> None:
        self._instance = instance
        self.step = ("", "")
        """The key and the asset of the running step, which reports its result itself."""
        self.changed: dict[str, VerdictStore] = {}

    def __call__(self, store: VerdictStore, stage: str) -> None:
        if stage == VERDICT:
            self.changed[store.key] = store
        # Within a partition's own run, a verdict that was not reached is only observed, so that its step stays red.
        unreached = stage == VERDICT and store.judged["run_id"] is None
        is_result = not (unreached and (store.is_pending or store.key == self.step[0]))
        if self._instance and not (is_result and self.step == (store.key, stage)):
            with _best_effort():
                for event in _events(self._instance, store, stage, is_result):
                    report_outside_a_run(self._instance, event)

    def settle_approvals(self, but: str | None = None) -> None:
        """Brings `approved_models` in line with each verdict that has changed, apart from that of the key `but`."""
        for key, store in self.changed.items():
            if self._instance and key != but:
                with _best_effort():
                    # A run that leaves out the approval can lose it, but does not gain it.
                    follow_verdict(self._instance, store, may_grant=key != self.step[0])


def _events(
    instance: dg.DagsterInstance, store: VerdictStore, stage: str, is_result: bool
) -> Iterator[dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation]:
    key = store.key
    version, metadata = of_verdict(store) if stage == VERDICT else of_stage(store, stage)
    if is_result:
        observe(instance, key, (stage == VERDICT and store.judged["inputs"]) or inputs_version(store.workspace, key))
        tags = provenance(instance, key, PARENTS[stage], version, code_version())
        yield dg.AssetMaterialization(stage, partition=key, metadata=metadata, tags=tags)
    else:
        yield dg.AssetObservation(stage, partition=key, metadata=metadata)
    if stage == VERDICT and not store.is_pending:
        yield dg.AssetCheckEvaluation(dg.AssetKey(stage), partition=key, blocking=True, **checks.f1_gate(store.judged))


@contextmanager
def _best_effort() -> Iterator[None]:
    try:
        with recording():
            yield
    except (WildlifeError, OSError) as error:
        log.warning("The UI will not show a change. %s", error)
