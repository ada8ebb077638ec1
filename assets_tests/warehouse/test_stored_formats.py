"""What a release stored opens in every later one. Each folder under fixtures/ is frozen: add one, and change none."""

import gzip
import shutil
from pathlib import Path

import pytest

from assets_tests.support.files import query, read_json, write
from assets_tests.support.steps import evaluate
from wildlife_assets import ModelEvaluator
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.models.local.runtimes import Onnx
from wildlife_assets.warehouse import store

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))
_FIRST = {"birds/base": "passed", "birds/worse": "regressed", "csi/m": "ungated"}
VERDICTS = {"format-1": _FIRST, "format-2": {**_FIRST, "d/old": "passed", "d/new": "passed"}}
SCORES = {"format-1": 12, "format-2": 16}


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def stored(request, home):
    shutil.copytree(request.param, home, dirs_exist_ok=True)
    write("data/warehouse.duckdb", gzip.decompress(Path("data/warehouse.duckdb.gz").read_bytes()))
    return request.param.name


def contents(columns):
    return {table: query(f"select {names} from {table} order by all") for table, names in columns}


def test_the_warehouse_keeps_every_row_and_can_be_rebuilt_from_the_runs(stored):
    columns = query(
        "select table_name, string_agg('\"' || column_name || '\"') from duckdb_columns() semi join duckdb_tables() "
        "using (table_oid) where table_name not like '\\_%' escape '\\' group by all"
    )
    before = contents(columns)
    assert (len(before["scores"]), before["my_notes"]) == (SCORES[stored], [("kept",)])
    store.sync(Workspace.open())
    assert contents(columns) == before
    Path("data/warehouse.duckdb").unlink()
    store.sync(Workspace.open())
    assert {**contents(each for each in columns if each[0] != "my_notes"), "my_notes": [("kept",)]} == before


def test_the_runs_are_resumed_without_a_call_or_an_inference_and_score_the_same(stored, monkeypatch):
    monkeypatch.setattr(Onnx, "run", None)
    scores = "select suite, model, run_id, task_id, predicted, level from scores order by all"
    before = query(scores)
    assert {key: evaluate(key).outcome for key in VERDICTS[stored]} == VERDICTS[stored]
    store.sync(Workspace.open())
    assert query(scores) == before


def test_the_baseline_still_gates(stored):
    evaluator = ModelEvaluator(baseline="baseline.json")
    assert [evaluator.evaluate(f"models/{name}.onnx", "golden").verdict for name in ("base", "worse")] == [
        "passed",
        "regressed",
    ]


@pytest.mark.parametrize("stored", FIXTURES[1:], ids=lambda path: path.name, indirect=True)
def test_a_baseline_of_detection_outlives_a_renamed_recording_and_its_accepted_fall_holds(stored):
    assert [read_json(f"dawn/{name}.json")["format_version"] for name in ("baseline", "accepted")] == [2, 1]
    Path("dawn/0.wav").rename("dawn/first.wav")
    write("dawn/manifest.csv", Path("dawn/manifest.csv").read_text().replace("0.wav", "first.wav"))
    report = ModelEvaluator().evaluate("configs/models/new.yaml", "dawn")
    assert (report.verdict, report.accepted) == ("passed", "Jays are left to another model")
    Path("dawn/accepted.json").unlink()
    assert ModelEvaluator().evaluate("configs/models/new.yaml", "dawn").regressed == ["Cyanocitta cristata"]
