"""A field set in the graph, the warehouse, the site and the commands on stored runs."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from assets_tests.support import fields
from assets_tests.support.files import materialize, query
from assets_tests.support.sounds import CROW
from assets_tests.support.steps import partition
from wildlife_assets.cli.wildlife import app
from wildlife_assets.commands.verify import server
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.stages.inputs import inputs_version

pytestmark = pytest.mark.usefixtures("with_marts")


def wildlife(*arguments, exits=0):
    done = CliRunner().invoke(app, arguments)
    assert done.exit_code == exits and "Traceback" not in done.output, done.output
    return done.output


def test_from_questions_to_a_blocked_model_whose_lost_calls_can_be_heard(monkeypatch):
    workspace = Workspace.open()
    fields.pair(fields.without_every(CROW, 2))
    fields.as_a_suite(slices=["folder"])
    assert "`wildlife verify f/new`" in wildlife("run", "f/new", exits=2)
    unanswered = inputs_version(workspace, "f/new")

    def person(field, paths, store, report, accepted):
        fields.listen(until=())
        assert paths == [workspace.root / "verified.csv"] and "Blocked" in report()
        assert inputs_version(workspace, "f/new") != unanswered and "out of date" in wildlife("status", "f")

    monkeypatch.setattr(server, "ask", person)
    wildlife("verify", "f/new", exits=1)
    changes = (
        "select slice, \"both\", lost, finding from field_changes where model = 'new' and species = ? order by slice"
    )
    assert query(changes, CROW) == [("site0", 75, 75, None), ("site1", 75, 75, None), (None, 150, 150, "worse")]
    assert "Accuracy" not in Path("data/reports/index.html").read_text()
    assert query("select distinct present from verifications where model = 'new' and change = 'lost'") == [("yes",)]
    page = Path("data/reports/f/verdict-new.html").read_text()
    assert (
        "150 lost" in page
        and page.count("<audio") == 3
        and "verdict-new.html" in Path("data/reports/index.html").read_text()
    )
    assert json.loads(wildlife("compare", "f/old", "f/new", "--json", exits=1))["regressed"] == [CROW]
    wildlife("accept", "f/new", "Crows do not matter here")
    assert partition("f/new").verdict()["verdict"] == "passed"


@pytest.mark.slow
def test_dagsters_own_command_fails_until_the_answers_clear_the_update():
    fields.pair(fields.TRUTH, {**fields.TRUTH, CROW: fields.TRUTH[CROW] | set(fields.EVERYWHERE[1::4])})
    fields.as_a_suite()
    materialize("f/new", exits=1)
    fields.listen()
    materialize("f/new")
    assert query("select verdict from leaderboard where model = 'new'") == [("passed",)]
