"""A saved baseline on a golden set that has changed since."""

import json
import random
import shutil
from pathlib import Path

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, read_csv, read_json, suite, write, write_csv
from assets_tests.support.sounds import COMMON, CROW, JAY, TRUTHS, WREN
from assets_tests.support.steps import evaluate, gate_run, partition
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.hashing import sha256_file


def save(weights, **options):
    gate_run(ModelEvaluator(**options), weights, "golden", Path("b.json"))


def outcome(report):
    figures = {name: (each.baseline_f1, each.f1, each.p_value) for name, each in report.per_species.items()}
    return report.verdict, report.regressed, report.improved, report.false_alarm_rate, figures


@pytest.mark.parametrize("task", ["naming", "detection"])
@pytest.mark.parametrize("seed", range(4))
def test_relabels_renames_and_removals_give_the_verdict_of_the_old_weights(task, seed):
    rng = random.Random(seed)
    names = [*COMMON, "Strix varia"]
    old, new = (
        sounds.classifier(n, [t if rng.random() < 0.7 else rng.choice(names) for t in TRUTHS], names) for n in "ab"
    )
    rows = read_csv(sounds.golden())
    save(old, task=task)
    rows = [row for row in rng.sample(rows, 42) if seed % 2 or row["scientific_name"] != WREN]
    for row in rows[:8]:
        row["scientific_name"] = name = rng.choice([CROW, JAY, "Strix varia"])
        row["common_name"] = COMMON.get(name, "")
    for one, other in zip(rows[6:12], rows[12:18]):
        paths = [Path("golden", row["path"]) for row in (one, other)]
        for path, content in zip(paths, [path.read_bytes() for path in paths[::-1]]):
            path.write_bytes(content)
        one["path"], other["path"] = other["path"], one["path"]
    write_csv(
        "golden/manifest.csv",
        [{"path": r["path"], "label": r["common_name"] or r["scientific_name"]} for r in rows] if seed == 3 else rows,
    )
    saved, live = (ModelEvaluator(baseline=each, task=task).evaluate(new, "golden") for each in ("b.json", old))
    assert outcome(saved) == outcome(live) and saved.judged == len(rows)
    # The two differ only in what is said of the baseline's file, and of the set as it was.
    sections = (report.markdown.split("\n## ")[1:] for report in (saved, live))
    own = ("The models", "Changes to the set", "Why they fell", "About this run")
    from_saved, from_live = ([text for text in each if not text.startswith(own)] for each in sections)
    assert from_saved == from_live and any("that broke" in text for text in from_saved)
    risky = [each["was_right"] for each in saved.set_changes]
    assert risky[0] and risky == sorted(risky, reverse=True) and "can hide a regression" in saved.reason


def test_changed_annotations_are_judged_and_another_grid_is_not():
    for number in range(6):
        write(f"golden/{number}.wav", sounds.level(number, 6, 1000))
    found = [
        {"path": f"{n}.wav", "start": 3 * (n % 2), "end": 3 * (n % 2) + 3, "label": CROW, "score": 0.9}
        for n in range(6)
    ]
    rows = [{"path": f"{n}.wav", "start": 0, "end": 2, "label": CROW} for n in range(6)]
    write_csv("golden/manifest.csv", [{**rows[0], "start": "", "end": ""}, *rows[1:]])
    save(write_csv("old.csv", found), task="detection")
    rows[1].update(start=3, end=5)
    rows[3].update(start="", end="")
    write_csv("golden/manifest.csv", rows)
    report = ModelEvaluator(baseline="b.json").evaluate("old.csv", "golden")
    assert (report.verdict, report.judged, report.per_species[CROW].baseline_f1) == ("passed", 5, 0.8)
    assert ("0.wav", "changed") in [(each["task_id"], each["kind"]) for each in report.set_changes]


@pytest.mark.parametrize(("added", "verdict"), [(12, "regressed"), (13, "incomplete")])
def test_new_recordings_are_scored_but_not_judged(added, verdict):
    sounds.golden()
    save(sounds.crow_models()["base"])
    sounds.golden([*TRUTHS, *[CROW] * (added - 1), "Engine"])
    worse = sounds.classifier("worse", [*sounds.crow_answers(16, 5), *[CROW] * added])
    report = ModelEvaluator(baseline="b.json").evaluate(worse, "golden")
    assert report.verdict == verdict and f"50 of {50 + added} recordings" in report.reason
    assert report.per_species[CROW].sample_count == 19 + added and len(report.set_changes) == added
    assert verdict == "incomplete" or "no answer to any of their files: Engine" in report.reason


def test_a_baseline_has_a_line_for_each_recording():
    sounds.golden()
    save(sounds.crow_models()["base"])
    lines = [json.loads(line.rstrip(",")) for line in Path("b.json").read_text().split("\n") if '{"task"' in line]
    assert lines == read_json("b.json")["answers"] and Path("b.json").stat().st_size < 50 * 300
    assert lines[0]["sha256"] == sha256_file(Path("golden/audio/00.wav"))


def test_a_baseline_of_format_1_outlives_additions_only(home):
    for name in ("golden", "models"):
        shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1" / name, home / name)
    gate = ModelEvaluator(baseline=Path(__file__).parents[1] / "fixtures/format-1/baseline.json")
    rows, before = read_csv("golden/manifest.csv"), gate.evaluate("models/worse.onnx", "golden")
    write("golden/new.wav", sounds.level(0, 0.09))
    write_csv("golden/manifest.csv", [*rows, {**rows[0], "path": "new.wav"}])
    after = gate.evaluate("models/worse.onnx", "golden")
    assert (after.verdict, after.regressed, after.judged) == ("regressed", before.regressed, len(rows))
    write_csv("golden/manifest.csv", [{**rows[-1], "path": rows[0]["path"]}, *rows[1:], {**rows[0], "path": "new.wav"}])
    assert "format 1 outlives only additions" in gate.evaluate("models/worse.onnx", "golden").reason


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({}, "passed"),
        ({"per_species": 40}, "incomplete"),
        ({"task": "choice"}, "incomplete"),
        ({"task": "pairs"}, "incomplete"),
    ],
)
def test_sampled_choice_and_pairs_suites_stay_strict(keys, verdict):
    rows = read_csv(sounds.golden(truths := [*COMMON] * 6))
    model("m", adapter="onnx", path=str(sounds.classifier("m", truths)))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["m"], gate={"baseline": "b.json"}, **keys)
    evaluate("s/m")
    partition("s/m").promote()
    write_csv("golden/manifest.csv", rows[2:])
    assert evaluate("s/m").outcome == verdict


def test_a_baseline_that_chose_among_the_sets_species_is_not_held_to_one_that_left():
    rows = read_csv(sounds.golden())
    path = model("m", adapter="onnx", path=str(sounds.classifier("m", [WREN, *TRUTHS[1:]])), restrict_to_suite=True)
    save(path)
    write_csv("golden/manifest.csv", rows[:35])
    assert ModelEvaluator(baseline="b.json").evaluate(path, "golden").judged == 34


@pytest.mark.parametrize(("task", "verdict"), [("naming", "regressed"), ("detection", "incomplete")])
def test_a_split_does_not_hide_the_loss_of_a_daughter(task, verdict):
    parent, daughter = "Troglodytes troglodytes", "Troglodytes hiemalis"
    sounds.golden([CROW] * 5 + [parent] * 10)
    write("golden/synonyms.csv", f"old,new\n{parent},{parent}\n{parent},{daughter}\n")
    truths = [CROW] * 5 + [parent] * 5 + [daughter] * 5
    save(sounds.classifier("old", truths, [CROW, parent, daughter]), task=task)
    sounds.golden(truths)
    new = sounds.classifier("new", [CROW] * 5 + [parent] * 10, [CROW, parent, daughter])
    assert ModelEvaluator(baseline="b.json").evaluate(new, "golden").verdict == verdict


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_a_synonym_that_was_removed_no_longer_lowers_the_baseline(task):
    sounds.golden([*TRUTHS[:35], *[CROW] * 15])
    synonyms = write("golden/synonyms.csv", f"old,new\nEngine,{JAY}\n")
    old = sounds.classifier("old", [*TRUTHS[:35], *["Engine"] * 6, *[CROW] * 9])
    save(old, task=task)
    synonyms.unlink()
    new = sounds.classifier("new", [*TRUTHS[:32], *["Engine"] * 9, *[CROW] * 9])
    saved, live = (ModelEvaluator(baseline=each, task=task).evaluate(new, "golden") for each in ("b.json", old))
    assert live.regressed == [JAY] and (
        outcome(saved) == outcome(live) if task == "naming" else saved.verdict == "incomplete"
    )
