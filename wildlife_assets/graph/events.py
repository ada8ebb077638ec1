"""Tells Dagster of each change to the stored files that is not a step's own result."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import dagster as dg

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log
from wildlife_assets.graph import checks
from wildlife_assets.graph.approval import grant, of_approval, revoke
from wildlife_assets.graph.compat.storage import recording, report_check
from wildlife_assets.graph.compat.tags import DATA_VERSION_TAG, colours, latest_version, provenance
from wildlife_assets.graph.metadata import APPROVED, INPUTS, PARENTS, Shown, code_version, of_stage, of_verdict
from wildlife_assets.stages.inputs import inputs_version
from wildlife_assets.stages.verdicts import PENDING, VERDICT, VerdictStore, has_finding, lets_through


def observe(instance: dg.DagsterInstance, key: str, version: str) -> bool:
    """Reports the version of a partition's inputs, and returns True, unless Dagster has it already."""
    if is_new := latest_version(instance, INPUTS, key) != version:
        observation = dg.AssetObservation(
            INPUTS, partition=key, metadata={"version": version}, tags={DATA_VERSION_TAG: version}
        )
        instance.report_runless_asset_event(observation)
    return is_new


class Events:
    """A listener that reports withdrawn verdicts, and work that was done on another partition's or step's behalf."""

    def __init__(self, instance: dg.DagsterInstance | None) -> None:
        self._instance = instance
        self.step = ("", "")
        """The key and the asset of the running step, which reports its result itself."""
        self.changed: dict[str, VerdictStore] = {}

    def __call__(self, store: VerdictStore, stage: str) -> None:
        if stage == VERDICT:
            self.changed[store.key] = store
        if self._instance is None:
            return
        with _best_effort():
            if stage == VERDICT:
                self._show_verdict(self._instance, store, store.judged)
            elif self.step != (store.key, stage):
                _materialize(self._instance, store, stage, of_stage(store, stage))

    def give_back(self, store: VerdictStore) -> None:
        """Shows a verdict again. A failed run turns red all that it was to make, even where the verdict holds."""
        self.changed[store.key], self.step = store, ("", "")
        if self._instance:
            with _best_effort():
                self._show_verdict(self._instance, store, store.verdict())

    def _show_verdict(self, instance: dg.DagsterInstance, store: VerdictStore, judged: Row) -> None:
        key, report = store.key, instance.report_runless_asset_event
        if not lets_through(judged):
            report(dg.AssetObservation(APPROVED, partition=key, metadata=of_approval(store, judged)))
        if judged["run_id"] and self.step == (key, VERDICT):
            return
        # An observation leaves the partition as it is: red where its own step has failed, Unsynced where outdated.
        is_result = judged["run_id"] or (judged["awaits_baseline"] and key != self.step[0])
        if is_result:
            _materialize(instance, store, VERDICT, of_verdict(store, judged), judged["inputs"])
        else:
            report(dg.AssetObservation(VERDICT, partition=key, metadata=of_verdict(store, judged)[1]))
        if not has_finding(judged, PENDING) and (result := checks.f1_gate(judged)):
            report_check(instance, VERDICT, key, result)

    def settle_approvals(self, leave: Collection[str] = ()) -> None:
        """Brings `approved_models` in line with each verdict that has changed, apart from those to `leave`."""
        stores = [store for key, store in self.changed.items() if key not in leave]
        if self._instance and stores:
            with _best_effort():
                _follow_verdicts(self._instance, stores)


def _follow_verdicts(instance: dg.DagsterInstance, stores: list[VerdictStore]) -> None:
    blocked = [store.key for store in stores if not lets_through(store.verdict())]
    if blocked:
        revoke(instance, [key for key, colour in colours(instance, APPROVED, blocked).items() if colour == "green"])
    for store in stores:
        if store.key not in blocked:
            grant(instance, store)


def _materialize(
    instance: dg.DagsterInstance, store: VerdictStore, stage: str, shown: Shown, inputs: str | None = None
) -> None:
    key, (version, metadata) = store.key, shown
    observe(instance, key, inputs or inputs_version(store.workspace, key))
    tags = provenance(instance, key, PARENTS[stage], version, code_version())
    instance.report_runless_asset_event(dg.AssetMaterialization(stage, partition=key, metadata=metadata, tags=tags))


@contextmanager
def _best_effort() -> Iterator[None]:
    try:
        with recording():
            yield
    except (WildlifeError, OSError) as error:
        log.warning("The UI will not show a change. %s", error)
