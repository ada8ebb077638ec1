"""Faults around the warehouse, on real processes. Nothing recorded is lost, and a rerun scores as if undisturbed."""

import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import duckdb
import pytest

from assets_tests.support import sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, query, run, write
from assets_tests.support.forks import exit_code, fork
from assets_tests.support.steps import evaluate, partition
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.runs.journal import read_rows
from wildlife_assets.warehouse import store

WAREHOUSE = Path("data/warehouse.duckdb")
MODELS = [f"m{number}" for number in range(8)]
TASKS, ROUNDS = 40, 3


def results():
    tables = ("task_manifest", "resolutions", "scores", "species_metrics", "confusion_matrices")
    verdicts = query("select model, verdict, reason from regression_verdicts order by all")
    return {"verdicts": verdicts, **{name: query(f"from {name} order by all") for name in tables}}


def undisturbed(*keys):
    """The results of these runs, which then leave no trace."""
    for key in keys:
        evaluate(key)
    store.sync(Workspace.open())
    found = results()
    shutil.rmtree("data/runs")
    WAREHOUSE.unlink()
    return found


def verdict(name):
    return query("select verdict from regression_verdicts where model = ?", name)[0][0]


def writes_the_warehouse(process):
    with suppress(OSError):
        return any("/.warehouse/" in os.readlink(file) for file in Path(f"/proc/{process.pid}/fd").iterdir())
    return False


def recorded(name):
    journals = Path("data/runs/csi", name).glob("*/predictions.jsonl")
    return {row["task_id"] for journal in journals for row in read_rows(journal)}


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="the moment of a write is read from /proc")
@pytest.mark.slow
def test_eight_partitions_at_once_with_kills_at_random_moments(providers):
    traces, rng = Traces(TASKS).configure(providers, {"models": MODELS}), random.Random(7)
    for name in MODELS:
        model(name, **providers.config(model=name))

    def answer(call):
        time.sleep(0.01)
        return traces.right(call) if traces.number(call) % 8 >= int(call.body["model"][1]) else "ANIMAL: Red Fox"

    def asked(name):
        return [traces.tasks[traces.number(call)]["task_id"] for call in providers.calls if call.body["model"] == name]

    providers.answer = answer
    expected = undisturbed(*(f"csi/{name}" for name in MODELS))

    def moment(kind, name):
        """Whether it is time to kill. A process that ends first is spared."""
        calls, due = rng.randrange(1, TASKS // 2), time.monotonic() + rng.uniform(0, 6)
        return {
            "call": lambda process: len(asked(name)) >= calls,
            "clock": lambda process: time.monotonic() > due,
            "first write": writes_the_warehouse,
            "last write": lambda process: (
                partition(f"csi/{name}").verdict().get("verdict") == "ungated" and writes_the_warehouse(process)
            ),
        }[kind]

    kills = Counter()
    for last in [False] * ROUNDS + [True]:
        before = {name: recorded(name) for name in MODELS}
        providers.calls.clear()
        kinds = dict(zip(MODELS, rng.sample(["call", "clock", "first write", "last write"] * 2, 8)))
        processes = {name: fork(f"csi/{name}") for name in MODELS}
        waiting = {} if last else {name: moment(kinds[name], name) for name in MODELS}
        while waiting := {name: due for name, due in waiting.items() if processes[name].is_alive()}:
            for name in [name for name, due in waiting.items() if due(processes[name])]:
                processes[name].kill()
                kills[kinds[name]] += exit_code(processes[name]) == -signal.SIGKILL
            time.sleep(0.01)
        assert {exit_code(process) for process in processes.values()} <= ({0} if last else {0, -signal.SIGKILL})
        for name in MODELS:
            assert before[name] <= recorded(name) and not before[name] & set(asked(name))
            assert len(set(asked(name)) - recorded(name)) <= 2, "more was lost than the calls in flight"
        for (name,) in query("select model from regression_verdicts where verdict = 'ungated'"):
            assert query("select count(*) from scores where model = ?", name) == [(TASKS,)]
    assert kills["call"] and kills["first write"] and kills["last write"], kills
    assert results() == expected
    assert not list(Path("data").glob("warehouse.*.duckdb")), "the warehouse was taken for damaged"


@pytest.fixture
def worsened():
    """The results that an update of `better` must lead to. The warehouse still shows the `passed` from before it."""
    sounds.gated("base")
    update = sounds.crow_answers(16, 5)
    weights = Path("models/better.onnx").read_bytes()
    sounds.classifier("better", update)
    expected = undisturbed("s/better")
    write("models/better.onnx", weights)
    evaluate("s/better")
    store.sync(Workspace.open())
    assert verdict("better") == "passed"
    sounds.classifier("better", update)
    return expected


@pytest.mark.parametrize("writing", [False, True], ids=["reading", "writing"])
@pytest.mark.slow
def test_the_duckdb_cli_holds_the_warehouse_open(worsened, writing):
    cli = [files(pytest.importorskip("duckdb_cli")) / "duckdb", "-csv", "-noheader", *["-readonly"] * (not writing)]
    with subprocess.Popen([*cli, WAREHOUSE], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:

        def enter(statement):
            print(f"{statement if writing else ''} select count(*) from scores;", file=shell.stdin, flush=True)
            assert shell.stdout.readline() == "100\n"

        enter("create table early as select 1;")
        assert exit_code(fork("s/better")) == 1 and results() == worsened
        # A write after the swap leaves the old file's log beside the new file.
        enter("checkpoint; delete from regression_verdicts;")
        assert exit_code(fork("s/better")) == 1 and results() == worsened
    assert results() == worsened


@pytest.mark.parametrize("room", [0.5, 1], ids=["for half a copy", "for a copy but no new rows"])
@pytest.mark.slow
def test_a_full_disk_while_the_warehouse_is_written(worsened, room):
    """A limit on the size of a file stands in for the disk: the system refuses the same writes."""
    with duckdb.connect(WAREHOUSE) as db:
        # So large that no block of the file is free for new rows.
        db.execute("create table mine as select hash(range) as n from range(1000000)")
    assert exit_code(fork("s/better", largest_file=int(WAREHOUSE.stat().st_size * room))) == 2
    assert "There is no room to write" in Path("reason.txt").read_text()
    assert partition("s/better").verdict()["verdict"] == "incomplete"
    assert not WAREHOUSE.exists() and not Path("data/.warehouse").exists()
    assert exit_code(fork("s/better")) == 1 and results() == worsened
    assert query("select count(*) from mine") == [(1000000,)] and len(list(Path("data").glob("*.duckdb"))) == 1


def test_a_disk_with_no_room_even_for_a_verdict_leaves_no_old_one(worsened):
    assert exit_code(fork("s/better", largest_file=1))
    assert not WAREHOUSE.exists() and partition("s/better").verdict().get("verdict") != "passed"
    assert exit_code(fork("s/better")) == 1 and results() == worsened


@pytest.mark.slow
def test_a_deleted_or_corrupt_warehouse(worsened):
    whole = WAREHOUSE.read_bytes()
    for damage in (WAREHOUSE.unlink, lambda: write(WAREHOUSE, whole[: len(whole) // 2])):
        damage()
        assert exit_code(fork("s/better")) == 1 and results() == worsened
    history = query("from scores_history order by all")
    ((block, size),) = query(
        "select max(block_id), any_value(block_size) from pragma_storage_info('task_manifest'), pragma_database_size()"
    )
    with WAREHOUSE.open("r+b") as file:
        file.seek(3 * 4096 + block * size + 100)
        file.write(b"rot")
    # An update does not read that block, so the damage shows only when the table is used.
    with (
        pytest.raises(WildlifeError, match=r"checksum.*`wildlife rebuild`"),
        store.editing(Workspace.open()) as copy,
        store.connect(copy) as db,
    ):
        db.execute("from task_manifest").fetchall()
    run("wildlife", "rebuild")
    assert results() == worsened and query("from scores_history order by all") == history != []
    assert query("select verdict from leaderboard where model = 'better'") == [("regressed",)]
