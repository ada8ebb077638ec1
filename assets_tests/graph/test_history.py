import os

import dagster as dg
import pytest

from assets_tests.support import sounds
from assets_tests.support.files import write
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
