"""A remembered answer is given only while it is the warehouse's own."""

import duckdb
import pytest

from assets_tests.support.files import write
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.reports.site.memo import Memo
from wildlife_assets.runs.tables import write_table
from wildlife_assets.warehouse import store
from wildlife_assets.warehouse.reader import Reader

VIEWS = """
create or replace view inner_view as select reason from regression_verdicts;
create or replace view outer_view as select count(*) as rows, min(reason) as reason from "Inner_View";
"""


def add_views(path):
    with store.connect(path) as db:
        db.execute(VIEWS)


def has_views(db):
    return bool(db.execute("from duckdb_views() where view_name = 'outer_view'").fetchone())


def ask(sql="from outer_view", project="first"):
    """The query's one row, and whether the warehouse was opened for it."""
    workspace = Workspace.open()
    with store.reading(workspace, has_views, add_views) as reading:
        (row,) = Reader(reading, Memo(workspace), project).rows(sql, {})
        return tuple(row.values()), "db" in vars(reading)


def save(table, **row):
    write_table(Workspace.open().runs / "s/m", table, [row])


def test_an_answer_follows_the_tables_behind_its_views(home):
    assert ask() == ((0, None), True) and ask() == ((0, None), False)
    save("regression_verdicts", reason="old")
    assert ask() == ((1, "old"), True) and ask() == ((1, "old"), False)
    save("regression_verdicts", reason="new")
    store.sync(Workspace.open())
    assert ask()[0] == (1, "new")
    (home / "data/runs/s/m/_tables/regression_verdicts.jsonl").unlink()
    assert ask()[0] == (0, None)


def test_another_table_repeats_no_query_but_another_project_does():
    drawn = "select uuid()::varchar from outer_view"
    first, _ = ask(drawn)
    save("verdict_log", reason="any")
    assert ask(drawn)[0] == first != ask(drawn, project="second")[0]


def test_an_edit_of_the_warehouse_shows_and_a_rebuild_undoes_it():
    workspace = Workspace.open()
    save("regression_verdicts", reason="stored")
    ask()
    with duckdb.connect(workspace.warehouse) as notebook:
        notebook.execute("update regression_verdicts set reason = 'edited'")
    assert ask()[0] == (1, "edited")
    with store.editing(workspace, from_scratch=True):
        pass
    assert ask()[0] == (1, "stored")


@pytest.mark.parametrize("damage", [lambda data: data.replace(b"old", b"odd"), lambda data: b"\xff", lambda data: b""])
def test_a_damaged_answer_is_asked_again(damage):
    save("regression_verdicts", reason="old")
    ask()
    for path in (Workspace.open().cache / "report").iterdir():
        write(path, damage(path.read_bytes()))
    assert ask() == ((1, "old"), True)


@pytest.mark.parametrize("value", ["1.5::decimal", "map {1: 2}", "date '2020-01-01'"])
def test_an_answer_that_json_would_alter_is_not_remembered(value):
    assert ask(f"select {value}") == ask(f"select {value}")
