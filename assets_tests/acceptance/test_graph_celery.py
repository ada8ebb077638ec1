"""The same definitions on Celery workers, with a real Redis."""

import os
import shutil
import signal
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest

from assets_tests.support import hooks, manual, sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import BIN, query, run, start, wait_until
from assets_tests.support.services import free_port, kill, listens, service
from assets_tests.support.steps import evaluate, partition, table
from wildlife_assets.graph.metadata import STEPS

pytest.importorskip("dagster_celery")
Redis = pytest.importorskip("redis").Redis
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not on PATH"),
]
PASSWORD = "hunter2"


def from_the_manual(program, replacements):
    return [replacements.get(word, word) for word in manual.commands_for(__file__, "docs/configuration.md")[program]]


def command(key, steps=STEPS):
    return from_the_manual("dagster", {"*": ",".join(steps), "birds/update": key})


@pytest.fixture
def redis():
    port = free_port()
    os.environ["WILDLIFE_CELERY_BROKER"] = f"redis://:{PASSWORD}@127.0.0.1:{port}/0"
    server_command = from_the_manual("redis-server", {"queue.internal": "127.0.0.1", "PASSWORD": PASSWORD})
    assert server_command[1:3] == ["--bind", "127.0.0.1"]
    with service("redis", *server_command, "--port", port, "--save", "") as server:
        wait_until(lambda: listens(port))
        yield server


@pytest.fixture
def workers(providers, redis):
    """`workers(name)` starts one."""
    with ExitStack() as running:

        def worker(name):
            options = ["--hostname", f"{name}@test", "--loglevel", "info"]
            return running.enter_context(
                service(name, *from_the_manual("celery", {"celery": BIN / "celery"}), *options)
            )

        yield worker


def log(name):
    return Path(f"{name}.log").read_text()


def test_two_workers_give_the_same_scores_and_exit_codes_and_a_killed_one_is_resumed(providers, workers):
    sounds.gated("base")
    traces, released = Traces(12).configure(providers), threading.Event()
    providers.answer = traces.right
    assert (evaluate("s/worse").outcome, evaluate("csi/m").outcome) == ("regressed", "ungated")
    alone = {key: (table(key, "scores"), table(key, "species_metrics")) for key in ("s/worse", "csi/m")}
    shutil.rmtree("data")
    providers.calls.clear()

    pool = {name: workers(name) for name in ("one", "two")}
    wait_until(lambda: all("ready." in log(name) for name in pool))
    providers.answer = lambda call: (traces.number(call) < 6 or released.wait(300)) and traces.right(call)
    os.environ["WILDLIFE_CELERY_TIMEOUT_S"] = "10"
    with hooks.receiver() as messages, service("paid", BIN / "dagster", *command("csi/m", STEPS[2:])[1:]) as paid:
        wait_until(lambda: len(providers.calls) == 8)
        # One worker is busy for longer than the time limit, which must not count against it.
        del os.environ["WILDLIFE_CELERY_TIMEOUT_S"]
        assert "American Crow (0.850 to 0.780)" in run(*command("s/worse"), exits=1).output
        assert paid.poll() is None

        (busy,) = (name for name in pool if log(name).count("] received") > log(name).count("] succeeded"))
        kill(pool[busy])
        assert paid.wait(120) == 1
    assert "No worker has answered for predictions in 10 s" in log("paid") and "Traceback" not in log("paid")
    assert [(message["model"], message["verdict"]) for message in messages] == [("m", "incomplete")]
    assert dict(query("select model, verdict from regression_verdicts")) == {
        "base": "passed",
        "worse": "regressed",
        "m": "incomplete",
    }

    released.set()
    run(*command("csi/m", STEPS[2:]))
    assert sorted(traces.number(call) for call in providers.calls) == sorted([*range(12), 6, 7])
    assert {key: (table(key, "scores"), table(key, "species_metrics")) for key in alone} == alone
    assert query("select verdict from regression_verdicts where model = 'm'") == [("ungated",)]


def test_a_step_that_found_no_worker_is_not_run_later_and_a_cancelled_one_stops_paying(providers, workers):
    traces, released = Traces(12).configure(providers), threading.Event()
    providers.answer = lambda call: released.wait(300) and traces.right(call)
    os.environ["WILDLIFE_CELERY_TIMEOUT_S"] = "1"
    run("wildlife", "init", "birds")
    assert "No worker has answered" in run(*command("csi/m", ["predictions"]), exits=1).output
    del os.environ["WILDLIFE_CELERY_TIMEOUT_S"]

    workers("late")
    wait_until(lambda: "The run had ended" in log("late"))
    assert not providers.calls

    process = start(*command("csi/m", ["predictions"]))
    wait_until(lambda: len(providers.calls) == 2)
    process.send_signal(signal.SIGINT)
    wait_until(lambda: "Stopping" in log("late"))
    released.set()
    process.communicate(timeout=120)
    wait_until(lambda: "DagsterExecutionInterruptedError" in log("late"))
    assert (process.returncode, len(providers.calls), len(table("csi/m", "predictions"))) == (1, 2, 2)


def test_the_loss_of_redis_fails_the_run_and_withdraws_an_outdated_verdict(redis):
    sounds.gated("base")
    assert evaluate("s/base").outcome == "passed"
    sounds.classifier("base", sounds.TRUTHS)
    os.environ["WILDLIFE_CELERY_TIMEOUT_S"] = "2"
    with service("run", BIN / "dagster", *command("s/base")[1:]) as process:
        wait_until(lambda: Redis.from_url(os.environ["WILDLIFE_CELERY_BROKER"]).keys("dagster*"))
        kill(redis)
        assert process.wait(120) == 1
    assert "Check that Redis and a worker are running" in partition("s/base").verdict()["reason"]
    output = log("run") + run(*command("s/base"), exits=1).output
    assert "Redis cannot be reached" in output and PASSWORD not in output and "Traceback" not in output
