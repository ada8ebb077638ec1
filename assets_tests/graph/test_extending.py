"""A new rule and a new way of grading, each added as docs/architecture.md says: one definition and one table row."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from assets_tests.support import soundscapes
from assets_tests.support.files import query, read_json, suite
from assets_tests.support.sounds import CROW
from wildlife_assets.cli.model_eval import app
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.gate import rules
from wildlife_assets.gate.findings import Finding
from wildlife_assets.grading.detection.grading import Detection
from wildlife_assets.graph.launch import Launcher
from wildlife_assets.stages import catalog

pytestmark = pytest.mark.usefixtures("with_marts")
OLD, NEW = "configs/models/old.yaml", "configs/models/new.yaml"


class Presence(Detection):
    pass


def no_lost_hits(matchup):
    for change in matchup.comparison.changes:
        lost = change.baseline.true_positives - change.candidate.true_positives
        if lost > 0:
            yield Finding("lost_hits", "blocks", (change.species,), {"hits": lost})


def command(model, *options):
    return CliRunner().invoke(app, ["--model", model, "--dataset", "dawn", *options]).exit_code


def through_the_graph(**keys):
    """Promotes the old model, and returns the new one's stored verdict and its page of the site."""
    suite("d", dataset=soundscapes.DATASET, models=["old", "new"], **keys)
    launcher = Launcher(Workspace.open())
    launcher.evaluate("d/old", {})
    launcher.promote("d/old")
    assert launcher.partition("d/old").verdict()["verdict"] == "passed"
    launcher.evaluate("d/new", {})
    verdict = launcher.partition("d/new").verdict()
    launcher.report()
    return verdict, Path("data/reports/d/verdict-new.html").read_text()


def test_a_new_rule_blocks_in_the_command_and_in_the_graph(monkeypatch):
    soundscapes.gated(soundscapes.LOGITS - [2, 0, 0, 0])
    assert command(OLD, "--save-baseline", "b.json") == command(NEW, "--baseline", "b.json", "--threshold", "0.5") == 0
    monkeypatch.setattr(rules, "RULES", [*rules.RULES, no_lost_hits])
    assert command(NEW, "--baseline", "b.json", "--threshold", "0.5", "--output", "r.html") == 1
    verdict, page = through_the_graph(task="detection", gate={"baseline": "d.json", "threshold": 0.5})
    assert (verdict["verdict"], verdict["findings"][0]["kind"]) == ("regressed", "lost_hits")
    assert all("Lost hits for American Crow" in each for each in (page, Path("r.html").read_text()))


def test_a_new_kind_of_detection_reads_its_own_baseline_and_has_a_report(monkeypatch):
    monkeypatch.setitem(catalog.GRADINGS, "presence", {"audio": Presence})
    soundscapes.gated(soundscapes.LOGITS - [3, 0, 0, 0])
    assert command(OLD, "--task", "presence", "--save-baseline", "b.json") == 0
    assert command(NEW, "--baseline", "b.json", "--json", "r.json", "--output", "r.html") == 1
    assert (read_json("r.json")["task"], read_json("r.json")["regressed"]) == ("presence", [CROW])
    verdict, page = through_the_graph(task="presence", gate={"baseline": "d.json"})
    assert verdict["verdict"] == "regressed" and all("<audio" in each for each in (page, Path("r.html").read_text()))
    assert query("select model from leaderboard order by macro_f1 desc") == [("old",), ("new",)]
