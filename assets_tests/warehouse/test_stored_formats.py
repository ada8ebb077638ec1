"""What a release stored opens in every later one. Each folder under fixtures/ is frozen: add one, and change none."""

import gzip
import shutil
from pathlib import Path

import pytest

from assets_tests.support.files import query, write
from assets_tests.support.steps import evaluate
from wildlife_assets import ModelEvaluator
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.models.local.runtimes import Onnx
from wildlife_assets.warehouse import store

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures").glob("format-*"))


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def stored(request, home):
    shutil.copytree(request.param, home, dirs_exist_ok=True)
    write("data/warehouse.duckdb", gzip.decompress(Path("data/warehouse.duckdb.gz").read_bytes()))


def contents(columns):
    return {table: query(f"select {names} from {table} order by all") for table, names in columns}


def test_the_warehouse_keeps_every_row_and_can_be_rebuilt_from_the_runs(stored):
    columns = query(
        "select table_name, string_agg('\"' || column_name || '\"') from duckdb_columns() semi join duckdb_tables() "
        "using (table_oid) where table_name not like '\\_%' escape '\\' group by all"
    )
    before = contents(columns)
    assert (len(before["scores"]), before["my_notes"]) == (12, [("kept",)])
    store.sync(Workspace.open())
    assert contents(columns) == before
    Path("data/warehouse.duckdb").unlink()
    store.sync(Workspace.open())
    assert {**contents(each for each in columns if each[0] != "my_notes"), "my_notes": [("kept",)]} == before


def test_the_runs_are_resumed_without_a_call_or_an_inference_and_score_the_same(stored, monkeypatch):
    monkeypatch.setattr(Onnx, "run", None)
    scores = "select suite, model, run_id, task_id, predicted, level from scores order by all"
    before = query(scores)
    assert [evaluate(key).outcome for key in ("birds/base", "birds/worse", "csi/m")] == [
        "passed",
        "regressed",
        "ungated",
    ]
    store.sync(Workspace.open())
    assert query(scores) == before


def test_the_baseline_still_gates(stored):
    evaluator = ModelEvaluator(baseline="baseline.json")
    assert [evaluator.evaluate(f"models/{name}.onnx", "golden").verdict for name in ("base", "worse")] == [
        "passed",
        "regressed",
    ]
