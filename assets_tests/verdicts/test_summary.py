"""The summary, on each surface that shows it."""

import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

from assets_tests.support import sounds, soundscapes
from assets_tests.support.files import BIN, run, write_csv
from assets_tests.support.github import pull_request
from assets_tests.support.sounds import CROW, JAY, TRUTHS
from assets_tests.support.soundscapes import LOGITS, TRUTH
from assets_tests.support.steps import evaluate, gate_run
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.files import now

QUESTIONS = ["May I ship it?", "What changed", "How sure is this?", "What to do next"]
OLD, NEW = "configs/models/old.yaml", "configs/models/new.yaml"
CLIPS = ["--model", "models/worse.onnx", "--baseline", "models/base.onnx", "--dataset", "golden"]


def said(verdict):
    return {each.id: "\n".join(each.lines) for each in verdict.wording("m").summary}


def found(logits):
    return int(((logits >= -1.0986) & TRUTH[:, : logits.shape[1]]).sum())


def test_a_block_gives_counts_with_the_largest_loss_first_and_the_price_of_its_advice():
    lower = LOGITS - [3.5, 2.5, 0, 0]
    soundscapes.gated(lower)
    parts = said(evaluate("d/new"))
    assert re.match(
        r"No\. F1 \(a score from 0 to 1.*\) fell by more than 0.05 for American Crow, Blue Jay", parts["ship"]
    )
    assert f"new against old on dawn (8 recordings), cut-off 0.25, {now()[:10]}." in parts["ship"]
    crow = f"finds {found(lower[:, :1])} of {TRUTH[:, 0].sum()} American Crow segments, was {found(LOGITS[:, :1])}"
    assert crow in parts["changed"].split("\n")[0] and "noise" not in " ".join(parts.values())
    steps = parts["next"].split("\n")
    assert len(steps) == 3 and "verdict-new.html" in steps[0] and "`wildlife accept d/new REASON`" in steps[2]
    assert re.search(r"would restore American Crow, (with no more|but) false alarms", steps[1])


def test_a_pass_says_how_little_a_small_set_shows():
    sounds.golden()
    paths = sounds.crow_models()
    run = gate_run(ModelEvaluator(baseline=paths["base"]), paths["better"])
    parts = said(run.verdict)
    assert parts["ship"].startswith("Yes, but this set is too small")
    assert parts["sure"].startswith("No species fell. For 0 of 3 the set is large enough to be sure.")


def test_what_could_hide_a_fall_is_in_the_summary_too():
    sounds.golden()
    paths = sounds.crow_models()
    gate_run(ModelEvaluator(), paths["base"], save_to="b.json")
    sounds.golden(TRUTHS[:-2])
    sure = said(gate_run(ModelEvaluator(0.5, "b.json"), paths["worse"]).verdict)["sure"]
    assert "can hide a regression" in sure and "The policy has changed" in sure


def test_a_table_of_cut_offs_goes_by_its_files_name():
    soundscapes.gated(min_confidence=str(write_csv("station.csv", [{"species": CROW, "min_confidence": 0.3}])))
    report = ModelEvaluator(baseline=OLD).evaluate(NEW, "dawn")
    assert "cut-off station.csv" in report.summary and "min_confidence was 0.25 and is station.csv" in report.reason
    assert not re.search(r"table [0-9a-f]{12}", report.markdown)


def test_no_more_segments_break_than_differ():
    soundscapes.gated(LOGITS - [9, 9, 9, 0])
    markdown = ModelEvaluator(baseline=OLD).evaluate(NEW, "dawn").markdown
    broke, differ = (int(re.search(each, markdown)[1]) for each in (r"that broke \((\d+)", r"on the same (\d+)"))
    assert broke == ((LOGITS >= -1.0986) & TRUTH).any(axis=1).sum() <= differ


def test_a_notebook_gets_the_summary_and_a_frame():
    pytest.importorskip("pandas")
    sounds.golden()
    paths = sounds.crow_models()
    report = ModelEvaluator(baseline=paths["base"]).evaluate(paths["worse"], "golden")
    assert re.findall(r"(?m)^\*\*(.*)\*\*$", report._repr_markdown_()) == QUESTIONS
    frame = report.to_frame().set_index("species")
    columns = [
        "common_name",
        "finding",
        "baseline_hits",
        "hits",
        "baseline_false_alarms",
        "false_alarms",
        "baseline_f1",
    ]
    assert (
        frame.loc[CROW, columns].tolist() == ["American Crow", "cannot tell", 17, 16, 3, 5, 0.85] and JAY in frame.index
    )


def test_a_comment_opens_with_the_summary_and_a_pipe_gets_the_report():
    sounds.golden(), sounds.crow_models()
    with pull_request() as pull:
        piped = run("orpheus-model-eval", *CLIPS, "--github-comment", exits=1).stdout
    shown, _, folded = pull.comments[0]["body"].partition("<details>")
    assert all(each in shown for each in QUESTIONS) and "## Per species" in folded and "## " not in shown
    assert piped.startswith("# REGRESSED: worse\n\nF1 fell by") and QUESTIONS[0] not in piped


def test_a_terminal_gets_one_screen_whose_command_works():
    sounds.golden(), sounds.crow_models()
    ours, theirs = pty.openpty()
    screen = {**os.environ, "COLUMNS": "80", "TERM": "xterm"}
    done = subprocess.run([BIN / "orpheus-model-eval", *CLIPS], stdout=theirs, stderr=subprocess.PIPE, env=screen)
    os.close(theirs)
    lines = re.sub(r"\x1b\[[\d;]*m", "", os.read(ours, 20_000).decode()).splitlines()
    os.close(ours)
    assert done.returncode == 1 and [line for line in lines if line in QUESTIONS] == QUESTIONS
    assert sum(-(-len(line) // 80) for line in lines) <= 24
    run(*next(line for line in lines if "--accept" in line).split())
    assert Path("golden/accepted.json").exists()
