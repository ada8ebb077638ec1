"""Taking a partition through the assets' steps without Dagster."""

from pathlib import Path

from assets_tests.support.files import suite
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.runs.tables import current_run, stored_rows
from wildlife_assets.stages.catalog import load_tasks
from wildlife_assets.stages.partition import Partition
from wildlife_assets.stages.predict import RunOptions


def partition(key):
    return Partition(Workspace.open(), key)


def evaluate(key, **options):
    return partition(key).evaluate(RunOptions(**options))


def run_folder(key):
    folder = partition(key).folder
    return folder / current_run(folder)


def table(key, name):
    return stored_rows(run_folder(key), name)


def summary(key):
    return table(key, "run_summaries")[0]


def tasks_of(name):
    workspace = Workspace.open()
    return load_tasks(workspace.suite(name), workspace)


def load(dataset, **keys):
    """Writes the suite `s` and returns its tasks."""
    suite("s", dataset=dataset, **keys)
    return tasks_of("s")


def gate_run(evaluator, model, dataset="golden", save_to=None, reason=None):
    """Does what `orpheus-model-eval` does. The result has the report, and the verdict with its findings."""
    with evaluator._evaluating(model, dataset, save_to and Path(save_to), reason=reason) as evaluated:
        return evaluated
