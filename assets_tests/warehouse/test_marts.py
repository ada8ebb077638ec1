"""Each mart against counts made in Python from the stored rows."""

import subprocess
from collections import Counter, defaultdict
from statistics import fmean

import duckdb
import pytest
import yaml
from statsmodels.stats.contingency_tables import mcnemar as reference

from assets_tests.support.files import query, write
from assets_tests.support.steps import evaluate, run_folder
from assets_tests.support.stored import by_model
from wildlife_assets.config.workspace import BUNDLED
from wildlife_assets.graph.build import build_definitions
from wildlife_assets.stats.paired import mcnemar
from wildlife_assets.warehouse import marts

SUITE = "demo-traces"


@pytest.fixture
def mart(demo):
    with duckdb.connect(demo.warehouse, read_only=True) as db:
        yield lambda name, columns, suite=SUITE: db.execute(
            f"select {columns} from {name} where suite = ? order by all", [suite]
        ).fetchall()


@pytest.fixture
def scores(demo):
    return [{**row, "model": model} for model, rows in by_model(demo, SUITE, "scores").items() for row in rows]


def test_slices_and_traces(mart, scores):
    groups = defaultdict(list)
    for row in scores:
        for dimension, column in (("trace", "clue_type"), ("location_basis", "location_basis"), ("class", "truth")):
            groups[row["model"], dimension, row[column]].append(row["correct"])
    expected = [(*key, len(hits), sum(hits), pytest.approx(fmean(hits))) for key, hits in sorted(groups.items())]
    assert mart("accuracy_by_slice", "model, dimension, slice, tasks, correct, accuracy") == expected
    for model, egg in mart("accuracy_by_trace", "model, egg"):
        assert egg == pytest.approx(fmean(groups[model, "trace", "egg"]))
    assert mart("accuracy_by_slice", "distinct dimension", "demo") == [("class",)]


def test_shared_mistakes_unsolved_tasks_and_suspect_labels(demo, mart, scores):
    wrong = [row for row in scores if not row["correct"] and row["predicted"]]
    made = defaultdict(Counter)
    for row in wrong:
        made[row["truth"], row["predicted"]][row["model"]] += 1
    assert mart("shared_mistakes", "truth, predicted, models, mistakes, model_ids, mistakes_by_model") == [
        (*pair, len(counts), counts.total(), list(counts), list(counts.values()))
        for pair, counts in sorted(made.items())
    ]
    unsolved = {row["task_id"] for row in scores} - {row["task_id"] for row in scores if row["correct"]}
    assert unsolved and mart("unsolved_tasks", "task_id") == [(task,) for task in sorted(unsolved)]
    accuracy = {model: row["accuracy"] for model, (row,) in by_model(demo, SUITE, "run_summaries").items()}
    votes, total = defaultdict(list), sum(accuracy.values())
    for row in scores:
        votes[row["task_id"], "label" if row["correct"] else row["predicted"]].append(accuracy[row["model"]])
    suspects = [
        (task, answer, len(own), pytest.approx((sum(own) - sum(right)) / total))
        for task, answer in sorted({(row["task_id"], row["predicted"]) for row in wrong})
        for own, right in [(votes[task, answer], votes[task, "label"])]
        if len(own) > 1 and sum(own) > total / 2 and max(own) > max(right, default=0)
    ]
    assert mart("suspect_labels", "task_id, predicted, models_agreeing, evidence") == suspects
    outvoted = {task for (task, answer), own in votes.items() if answer and answer != "label" and len(own) >= 3}
    backed = {task for task in outvoted if max(accuracy.values()) in votes[task, "label"]}
    assert backed and not backed & {task for task, *_ in suspects}


def test_pairs_costs_confidence_and_the_review_queue(demo, mart, scores):
    right = defaultdict(set)
    for row in scores:
        right[row["model"]] |= {row["task_id"]} if row["correct"] else set()
    assert mart("model_pairs", "model, other_model, only_model_right, only_other_right") == [
        (a, b, len(right[a] - right[b]), len(right[b] - right[a])) for a in right for b in right if a != b
    ]
    assert mart("cost_and_latency", "model, cost_per_1k_tasks_usd") == [
        (model, pytest.approx(1000 * fmean(row["cost_usd"] for row in rows)))
        for model, rows in by_model(demo, SUITE, "predictions").items()
    ]
    queue = sorted((row["model"], row["task_id"]) for row in scores if row["review_required"])
    assert queue and mart("review_queue", "model, task_id") == queue
    assert {model for model, marked in mart("leaderboard", "model, provisional") if marked} == dict(queue).keys()
    stated, graded = (by_model(demo, "demo-choice", table)["demo-audio-large"] for table in ("resolutions", "scores"))
    bins = defaultdict(list)
    for answer, score in zip(stated, graded):
        bins[int(answer["confidence"] * 10) / 10].append(score["correct"])
    rows = mart("confidence_calibration", "model, stated, confidence_from, answers, accuracy", "demo-choice")
    assert [row[2:] for row in rows if row[0] == "demo-audio-large"] == [
        (start, len(hits), pytest.approx(fmean(hits))) for start, hits in sorted(bins.items())
    ]
    assert {row[:2] for row in rows} == {("demo-audio-large", True), ("demo-audio-small", True), ("demo-v2", False)}


@pytest.mark.parametrize("counts", [(0, 0), (5, 0), (3, 3), (7, 19), (19, 7), (480, 545), (3000, 2800), (1500, 2)])
def test_the_paired_test_is_mcnemars(counts):
    assert mcnemar(*counts) == pytest.approx(reference([[0, counts[0]], [counts[1], 0]], exact=True).pvalue, rel=1e-9)


def test_history_keeps_earlier_runs_and_other_tasks_are_not_compared(own_demo):
    write("data/demo/models/demo-v2.onnx", (own_demo.demo / "models/demo-v3.onnx").read_bytes())
    evaluate("demo/demo-v2")
    config = own_demo.demo / "configs/suites/demo-choice.yaml"
    write(config, config.read_text() + "limit: 20\n")
    evaluate("demo-choice/demo-v2")
    page = marts.write_report(own_demo).read_text(encoding="utf-8")
    of_v2 = "suite = 'demo' and model = 'demo-v2'"
    assert query(
        f"select is_current, f1, f1_change from species_f1_history where {of_v2} and name like '%Thrush' order by 1"
    ) == [(False, 1, None), (True, 0, -1)]
    assert query(f"select verdict from verdict_history where {of_v2} order by judged_at") == [
        ("passed",),
        ("regressed",),
    ]
    assert query("select distinct models from task_difficulty where suite = 'demo-choice'") == [(1,)]
    assert not query("from model_pairs where suite = 'demo-choice'")
    assert not query("from suspect_labels where suite = 'demo-choice'")
    assert page.count("on earlier tasks") == 2
    overviews = [(own_demo.reports / name / "index.html").read_text(encoding="utf-8") for name in ("demo", SUITE)]
    assert ['data-chart="verdicts"' in each for each in overviews] == [True, False]


def test_the_dbt_tests_are_a_check_that_judges_new_data_without_starting_dbt(own_demo, monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("dbt was started"))

    def check():
        result = build_definitions(own_demo).resolve_job_def("publish_report").execute_in_process()
        assert result.asset_materializations_for_node("report")
        (evaluation,) = result.get_asset_check_evaluations()
        return evaluation.passed, evaluation.description

    declared = sum(path.read_text().count("arguments:") for path in BUNDLED.glob("dbt_reports/models/*/*.yml"))
    assert check() == (True, f"{declared} tests passed")
    stored = run_folder("demo/demo-v1") / "_tables/scores.jsonl"
    write(stored, "".join(stored.read_text().splitlines(keepends=True)[1:]))
    passed, description = check()
    assert not passed and "main_tests.every_task_has_one_answer: 1 row" in description


def test_every_mart_is_documented_and_tested():
    folder = BUNDLED / "dbt_reports/models/marts"
    described = yaml.safe_load((folder / "marts.yml").read_text())["models"]
    assert {model["name"] for model in described} == {path.stem for path in folder.glob("*.sql")}
    manual = (BUNDLED / "docs/warehouse.md").read_text(encoding="utf-8")
    assert all(model["description"] and model["data_tests"] and f"`{model['name']}`" in manual for model in described)
