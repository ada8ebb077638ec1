import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, query, suite, write
from assets_tests.support.steps import evaluate, partition
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.warehouse import dbt, marts, store
from wildlife_assets.warehouse.expectations import shape_problems

ODD = "x'); drop table scores; --</script><img src=x onerror=alert(1)>"


@pytest.fixture
def workspace():
    sounds.golden([sounds.CROW, ODD])
    model("m", adapter="onnx", path=str(sounds.classifier("m", [sounds.CROW, sounds.CROW])))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["m"])
    evaluate("s/m")
    store.sync(Workspace.open())
    return Workspace.open()


def update():
    sounds.classifier("m", ["Engine", "Engine"])
    evaluate("s/m")
    store.sync(Workspace.open())


def everything():
    tables = [
        name for (name,) in query("select table_name from duckdb_tables() where not starts_with(table_name, '_')")
    ]
    return {name: query(f"from {name} order by all") for name in tables}


def test_tables_show_the_current_run_and_history_the_earlier(workspace):
    assert query("select species, precision, recall, sample_count from species_metrics order by 1") == [
        (sounds.CROW, 0.5, 1, 1),
        (ODD, 0, 0, 1),
    ]
    update()
    assert query("select accuracy from run_summaries") == [(0,)]
    assert query("select accuracy from run_summaries_history") == [(0.5,)]
    assert query("select verdict from regression_verdicts_history") == [("ungated",)]
    assert query("select (select count(*) from task_manifest), (select count(*) from cached_media)") == [(2, 2)]


def test_it_is_rebuilt_from_the_run_folders_alone(workspace):
    update()
    before = everything()
    for folder in ("golden", "models", "configs", "data/cache"):
        shutil.rmtree(folder)
    write(workspace.warehouse, "damaged")
    store.sync(workspace)
    assert everything() == before and len(before["predictions_history"]) == 2


@pytest.mark.parametrize("read_only", [True, False])
def test_an_open_notebook_stops_nothing(workspace, read_only):
    script = f"import duckdb; db = duckdb.connect('data/warehouse.duckdb', read_only={read_only})\n"
    script += "" if read_only else "db.execute('create table unsaved as select 1')\n"
    with subprocess.Popen(
        [sys.executable, "-u", "-c", script + "print(); input()"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as notebook:
        notebook.stdout.readline()
        update()
        notebook.kill()
    assert query("select accuracy from run_summaries") == [(0,)]


@pytest.mark.slow
def test_a_users_table_survives_runs_and_a_rebuild_keeps_it_aside(workspace):
    with duckdb.connect(workspace.warehouse) as db:
        db.execute("create table mine as select 7 as n")
    update()
    assert query("from mine") == [(7,)]
    assert marts.build_marts(workspace, from_scratch=True) == 1
    assert "mine" not in everything()
    with duckdb.connect() as db:
        db.execute("attach 'data/warehouse.previous.duckdb' as old (read_only)")
        db.execute("attach 'data/warehouse.duckdb' as w (read_only)")
        assert db.execute("select n, place, model from old.mine, w.leaderboard").fetchall() == [(7, 1, "m")]
    page = marts.write_report(workspace).read_text()
    assert "drop table scores" in page and "<img src=x" not in page
    assert not list(Path(marts.__file__).parents[2].glob("dbt_reports/[tl][ao]*"))


def test_an_update_with_nothing_to_load_leaves_the_file_alone(workspace):
    before = workspace.warehouse.stat()
    store.sync(workspace)
    after = workspace.warehouse.stat()
    assert (before.st_ino, before.st_mtime_ns) == (after.st_ino, after.st_mtime_ns)


def test_a_damaged_row_file_is_left_out_and_made_again(workspace):
    write(next(workspace.runs.rglob("scores.jsonl")), "junk\n")
    store.sync(workspace)
    assert query("select (select count(*) from scores), (select count(*) from predictions)") == [(0, 2)]
    evaluate("s/m")
    store.sync(workspace)
    assert query("select count(*) from scores") == [(2,)]


def test_file_names_that_are_not_utf_8_are_loaded_and_stay_apart(workspace):
    for number, name in enumerate((b"h\xe9.wav", b"h\xe8.wav")):
        write(os.fsdecode(b"latin/Blue Jay/" + name), sounds.level(number))
    suite("latin", dataset={"kind": "golden", "path": "latin"}, task="detection", models=["m"], gate={"baseline": "m"})
    suite("named", dataset={"kind": "golden", "path": "latin"}, models=["m"])
    for key in ("latin/m", "named/m"):
        evaluate(key)
    assert not shape_problems(partition("named/m").task_manifest(), workspace.cache / "shapes")
    update()
    assert query("select media from task_manifest where suite = 'named' order by 1") == [
        (["Blue Jay/hè.wav"],),
        (["Blue Jay/hé.wav"],),
    ]
    assert query("select suite, accuracy from run_summaries order by 1") == [("latin", 0), ("named", 0), ("s", 0)]


def test_rows_that_cannot_be_loaded_keep_out_no_others(workspace, caplog):
    sounds.classifier("m", ["Engine", "Engine"])
    evaluate("s/m")
    write(os.fsdecode(b"data/runs/caf\xe9/m/_tables/regression_verdicts.jsonl"), '{"verdict": "passed"}\n')
    write("data/runs/odd/_tables/task_manifest.jsonl", '{"media": {"a": [1]}, "options": [[1], "x", {"b": 2}]}\n')
    store.sync(workspace)
    assert query("select suite, accuracy from run_summaries") == [("s", 0)] and "is left out" in caplog.text
    assert query("select suite from regression_verdicts") == [("s",)] and "`wildlife run café`" in caplog.text


def test_a_rebuild_that_fails_does_not_advise_a_rebuild(workspace, monkeypatch):
    def broken(path):
        raise dbt.BuildFailed("dbt said: no adapter")

    monkeypatch.setattr(dbt, "_build", broken)
    with pytest.raises(WildlifeError, match=r"`wildlife rebuild`.*no adapter"):
        marts.build_marts(workspace)
    with pytest.raises(WildlifeError, match=r"install wildlife-assets again.*no adapter") as raised:
        marts.build_marts(workspace, from_scratch=True)
    assert "wildlife rebuild" not in str(raised.value)
