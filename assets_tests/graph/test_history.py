import os
import sqlite3
from contextlib import closing
from pathlib import Path

import dagster as dg
import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, suite, write
from assets_tests.support.steps import evaluate
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.graph.build import build_definitions
from wildlife_assets.graph.history import open_history
from wildlife_assets.graph.launch import Launcher
from wildlife_assets.graph.liveness import alive, dead_run_sensor


def test_the_history_is_the_workspaces_from_any_folder(home):
    os.environ["WILDLIFE_HOME"] = str(home / "elsewhere")
    with open_history(Workspace.open()):
        assert [path.name for path in home.iterdir()] == ["elsewhere"]
    assert (home / "elsewhere/data/dagster/history/runs.db").exists()


def test_a_damaged_history_stops_no_run(caplog):
    sounds.gated("base")
    write("data/dagster/history/runs.db", "junk" * 1000)
    assert Launcher(Workspace.open()).evaluate("s/base", {})["verdict"] == "passed"
    assert "data/dagster is damaged, delete it" in caplog.text


def test_a_dagster_home_that_is_no_folder_is_refused():
    os.environ["DAGSTER_HOME"] = "relative"
    with pytest.raises(WildlifeError, match="absolute path"):
        open_history(Workspace.open())


def test_a_run_is_not_taken_for_dead_while_any_of_its_processes_lives():
    workspace = Workspace.open()
    job = build_definitions(workspace).resolve_job_def("publish_report")
    with open_history(workspace) as history:
        run = history.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED)

        def status():
            dead_run_sensor(workspace)(dg.build_sensor_context(history))
            return history.get_run_by_id(run.run_id).status

        write(f"data/dagster/alive/{run.run_id}/killed.mark", "")
        with alive(workspace, run.run_id):
            assert status() == dg.DagsterRunStatus.STARTED
        assert status() == dg.DagsterRunStatus.FAILURE


def added_by_a_rerun(folder, species, models):
    """The characters of every event of an unchanged run, with one recording for each species."""
    os.chdir(write(folder / "empty", "").parent)
    names = [f"Longwindedgenusname longwindedspeciesname{number:03}" for number in range(species)]
    sounds.golden(names)
    model("m0", adapter="onnx", path=str(sounds.classifier("m", names, names)))
    listed = [f"m{number}" for number in range(models)]
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=listed, gate={"baseline": "m0"})
    evaluate("s/m0")
    assert Launcher(Workspace.open()).evaluate("s/m0", {})["verdict"] == "passed"
    size = 0
    for path in Path("data/dagster/history/runs").glob("*.db"):
        with closing(sqlite3.connect(path)) as db:
            size += db.execute("select total(length(event)) from event_logs").fetchone()[0]
    return size


@pytest.mark.slow
def test_a_rerun_adds_no_more_history_for_more_tasks_species_or_models(home):
    small, large = added_by_a_rerun(home / "small", 60, 1), added_by_a_rerun(home / "large", 120, 40)
    assert small > 0 and large == pytest.approx(small, rel=0.01)
