"""`wildlife status`, `wildlife compare`, and slices."""

import json
import shutil

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, read_csv, run, suite, write_csv
from assets_tests.support.sounds import CROW, JAY, TRUTHS
from assets_tests.support.steps import evaluate, run_folder
from wildlife_assets import ModelEvaluator
from wildlife_assets.commands.compare import compare_runs
from wildlife_assets.commands.status import standings
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.runs.bill import Charge
from wildlife_assets.runs.run import Run
from wildlife_assets.runs.tables import set_current_run


def test_status_tells_what_is_out_of_date():
    sounds.gated("base")
    evaluate("s/worse")

    def states():
        rows = json.loads(run("wildlife", "status", "--json").stdout)
        return [(row["model"], row["verdict"], row["score"], row["out_of_date"]) for row in rows]

    assert states() == [
        ("base", "passed", 0.88, False),
        ("better", None, None, True),
        ("worse", "regressed", 0.82, False),
    ]
    sounds.classifier("worse", TRUTHS)
    lines = [line.split() for line in run("wildlife", "status", "s").stdout.splitlines()]
    assert lines[2:] == [
        ["s", "better", "never", "run"],
        ["s", "worse", "regressed", "accuracy", "82.0%", "out", "of", "date"],
    ]


def test_status_counts_all_that_an_unscored_run_may_have_cost():
    sounds.gated("base")
    workspace = Workspace.open()
    unscored = Run(workspace.runs / "s/base/first/predictions.jsonl")
    set_current_run(unscored.folder.parent, "first")
    failed = {"task_id": "b", "failed_attempts_cost_usd": 0.125}
    for row in ({"task_id": "a", "estimated_cost_usd": 1.0, **Charge(unmetered=2).fields()}, failed):
        unscored.journal.append(row)
    unscored.retries.append({"task_id": "b", "estimated_cost_usd": 3.0})
    unscored.ledger.note("c", Charge(unmetered=1))

    def cost():
        return next(standings(workspace, ["s"]))["cost_usd"]

    # The three calls with no usage count as the mean reply.
    assert cost() == 4.125 + 3 * 2.0
    unscored.archive.append(failed)  # as after a kill while the retry is put in its place
    assert cost() == 10.125
    unscored.settle()
    assert cost() == 10.125


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_compare_needs_no_weights_and_outlives_a_change_of_the_set(task):
    sounds.gated("base")
    suite(
        "s",
        dataset={"kind": "golden", "path": "golden"},
        task=task,
        models=["base", "worse"],
        gate={"baseline": "base"},
    )
    live = evaluate("s/worse")
    earlier = run_folder("s/worse")
    sounds.classifier("worse", TRUTHS)
    evaluate("s/worse")
    shutil.rmtree("models")
    shutil.rmtree("configs/models")
    report = json.loads(run("wildlife", "compare", "s/base", f"s/worse/{earlier.name[:8]}", "--json", exits=1).stdout)
    assert report["reason"] == live.reason and "worse.onnx" in report["markdown"]
    write_csv("golden/manifest.csv", read_csv("golden/manifest.csv")[2:])
    assert compare_runs(Workspace.open(), "s/base", "s/base")[1].scores.summary["accuracy"] == 42 / 48
    verdict, _ = compare_runs(Workspace.open(), str(earlier), "s/worse")
    assert (verdict.outcome, verdict.judged) == ("passed", 48)
    with pytest.raises(WildlifeError, match=f"Stored: s/base/.*s/worse/{earlier.name}"):
        compare_runs(Workspace.open(), "s/nothing", "s/worse")


@pytest.mark.parametrize("task", ["naming", "choice"])
def test_two_prompts_are_compared_at_no_cost(providers, task):
    sounds.golden([*sounds.COMMON] * 2)
    model("m", **providers.config())
    for name, answer in (("a", "American Crow"), ("b", "Blue Jay")):
        prompt = f"Prompt {name}" + " {options}" * (task == "choice")
        suite(name, dataset={"kind": "golden", "path": "golden"}, task=task, models=["m"], prompt=prompt)
        providers.answer = lambda call, answer=answer: json.dumps({"answer": answer})
        evaluate(f"{name}/m")
    verdict, _ = compare_runs(Workspace.open(), "a/m", "b/m")
    assert [change.species for change in verdict.comparison.having("regressed")] == [CROW] and len(
        providers.calls
    ) == 16


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_a_slice_that_fell_while_the_whole_did_not_is_pointed_out(task):
    rows = read_csv(sounds.golden())
    write_csv(
        "golden/manifest.csv",
        [{**row, "Site ID": "marsh" if n < 4 else "wood" * (n < 49)} for n, row in enumerate(rows)],
    )
    old, new = (sounds.classifier(str(at), [*TRUTHS[:at], JAY, JAY, *TRUTHS[at + 2 :]]) for at in (10, 0))
    report = ModelEvaluator(baseline=old, task=task, slices=["site_id"]).evaluate(new, "golden")
    found = [
        (row["slice"], row["tasks"], row["baseline_score"], row["score"], row["fell_alone"]) for row in report.slices
    ]
    assert found == [("(empty)", 1, 1, 1, False), ("marsh", 4, 1, 0.5, True), ("wood", 45, 43 / 45, 1, False)]
    assert report.passed and "fell for site_id marsh (1.000 to 0.500)" in report.reason
    with pytest.raises(WildlifeError, match=r"no column Sit ID .* Did you mean"):
        ModelEvaluator(task=task, slices=["Sit ID"]).evaluate(new, "golden")
