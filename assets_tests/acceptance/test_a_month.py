"""A team's month in a real git repository, through the steps of the example workflows. No old weights are kept."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from assets_tests.support import sounds
from assets_tests.support.files import BIN, read_csv, read_json, run, write, write_csv
from assets_tests.support.sounds import COMMON, CROW, JAY, TRUTHS, WREN
from assets_tests.support.steps import evaluate, partition

WORKFLOWS = Path(__file__).parents[2] / "examples/workflows"
pytestmark = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")


def shell(script, exits=0):
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout


def step(workflow, name, exits=0):
    (job,) = yaml.safe_load((WORKFLOWS / workflow).read_text())["jobs"].values()
    (found,) = (each for each in job["steps"] if each.get("name", "").startswith(name))
    return shell(found["run"].replace("model.tflite", "model.onnx").replace("--github-comment", "--json r.json"), exits)


def pull_request(change, exits):
    """Makes a change on a branch, and gates it as the workflow does."""
    shell("git checkout -qB change")
    change()
    shell("git add -A && git commit -qm change")
    step("model-gate.yml", "Take the baseline")
    step("model-gate.yml", "Gate", exits)
    return read_json("r.json")


def gate(*options):
    run("orpheus-model-eval", "--model", "models/model.onnx", "--dataset", "golden", *options)


def merge():
    shell("git checkout -qf main && git merge -q change && git push -q origin main")


def edit_manifest(edit):
    write_csv("golden/manifest.csv", edit(read_csv("golden/manifest.csv")))


@pytest.fixture
def repository(home, monkeypatch):
    """An empty clone, which keeps its baseline in LFS."""
    os.environ.update(PATH=f"{BIN}:{os.environ['PATH']}", HOME=str(home), GITHUB_BASE_REF="main")
    os.environ.update(BASELINE="golden/baseline.json")
    shell("git config --global user.name Test && git config --global user.email test@example.invalid")
    shell("git lfs install --skip-repo && git init -q --bare -b main origin && git init -q -b main repo")
    monkeypatch.chdir("repo")
    shell(
        f"git remote add origin file://{home}/origin && git lfs install --local && git lfs track golden/baseline.json"
    )


@pytest.mark.slow
def test_a_month(repository):
    write(".gitignore", "data\nr.json\nreport.html\n")
    sounds.golden()
    sounds.classifier("model", [*sounds.crow_answers(17, 3), *["Engine"] * 5])
    gate("--save-baseline", "golden/baseline.json")
    shell("git add -A && git commit -qm start && git push -q origin main")

    def update(hits, false_alarms, engines="Engine"):
        sounds.classifier("model", [*sounds.crow_answers(hits, false_alarms), *[engines] * 5])

    assert pull_request(lambda: update(17, 2), 0)["improved"] == [CROW, JAY]
    merge()

    report = pull_request(lambda: sounds.golden([*TRUTHS, *["Engine"] * 5]), 0)
    assert "judged on 50 of 55 recordings" in report["reason"] and report["unprotected"] == ["Engine"]
    merge()

    def tidy(rows):
        Path("golden/audio/01.wav").rename("golden/audio/first.wav")
        rows[1]["path"] = "audio/first.wav"
        rows[19].update(scientific_name=WREN, common_name=COMMON[WREN])
        return rows[1:]

    report = pull_request(lambda: edit_manifest(tidy), 0)
    changes = [(each["task_id"], each["kind"], each["was_right"]) for each in report["set_changes"]]
    assert changes[:3] == [
        ("audio/00.wav", "removed", True),
        ("audio/19.wav", "relabelled", False),
        ("audio/first.wav", "renamed", False),
    ]
    merge()

    def cheat():
        update(14, 2)
        gate("--save-baseline", "golden/baseline.json")

    assert pull_request(cheat, 1)["regressed"] == [CROW]
    shell("git commit -qam 'Restore the baseline'")
    report = pull_request(lambda: gate("--accept", "Half the size"), 0)
    assert report["accepted"] == "Half the size" and "accepted falls has changed" in report["reason"]
    merge()

    step("renew-baseline.yml", "Renew")
    step("renew-baseline.yml", "Commit")
    shell("git push -q origin main")
    assert len(read_json("golden/baseline.json")["answers"]) == 54

    report = pull_request(lambda: update(11, 2, JAY), 1)
    assert {"Engine", CROW} <= set(report["regressed"]) and report["judged"] == 54 and not report["set_changes"]


def test_no_workflow_needs_a_variable_that_a_fork_lacks():
    assert not [path.name for path in WORKFLOWS.glob("*.yml") if "vars." in path.read_text()]


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed")
def test_a_pull_request_cannot_bring_a_suite_its_own_baseline(repository):
    os.environ.update(PARTITION="s/worse")
    sounds.gated("golden/baseline.json")
    evaluate("s/base")
    partition("s/base").promote()
    shell("git add golden configs .gitattributes && git commit -qm start && git push -q origin main")
    evaluate("s/worse")
    partition("s/worse").promote()
    step("dagster-gate.yml", "Make sure")
    step("dagster-gate.yml", "Take the baseline")
    assert evaluate("s/worse").outcome == "regressed"
    sounds.gated("worse")
    assert evaluate("s/worse").outcome == "passed"
    step("dagster-gate.yml", "Make sure", exits=1)


@pytest.mark.parametrize(("gate", "on_main"), [("model-gate.yml", "renew-baseline.yml"), ("dagster-gate.yml",) * 2])
def test_every_pull_request_can_read_a_cache_of_replies_that_main_saved(gate, on_main):
    def read(workflow, action):
        content = yaml.safe_load((WORKFLOWS / workflow).read_text())
        (job,) = content["jobs"].values()
        triggers = content[True]  # YAML reads the key `on` so
        return triggers, next(step["with"] for step in job["steps"] if action in step.get("uses", ""))

    (_, restored), (triggers, saved) = read(gate, "cache/restore"), read(on_main, "cache/save")
    assert triggers["push"]["branches"] == ["main"]
    assert saved["key"].startswith(restored["restore-keys"]) and saved["path"] == restored["path"]
