"""`dagster dev` in a workspace that `wildlife init` made, with its daemon, driven in a browser."""

import re
import threading
from pathlib import Path

import dagster as dg
import pytest

from assets_tests.support import hooks, sounds
from assets_tests.support.browser import chromium, watched_page
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import BIN, model, query, run, suite, wait_until
from assets_tests.support.services import eventually, free_port, listens, service
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.history import open_history

Status = dg.DagsterRunStatus


def statuses(tag):
    """Of the runs with this tag, by partition, as a process that is not the UI's reads them."""
    with open_history(Workspace.open()) as history:
        return {each.tags.get("dagster/partition"): each.status for each in history.get_runs() if tag in each.tags}


def kill_two_runs(providers):
    """Dagster counts them as started, which fills both places of its queue."""
    released = threading.Event()
    providers.answer = lambda call: released.wait(300) and "UNKNOWN"
    with service("m", BIN / "wildlife", "run", "csi/m"), service("n", BIN / "wildlife", "run", "csi/n"):
        wait_until(lambda: {call.body["model"] for call in providers.calls} == {"vision", "n"})
    released.set()
    assert statuses("dagster/partition") == {"csi/m": Status.STARTED, "csi/n": Status.STARTED}


def launch_backfill(page, url, *keys):
    page.goto(f"{url}/locations/wildlife/jobs/evaluate")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_text("Select a partition or create one").click()
    for key in keys:
        page.get_by_text(key, exact=True).filter(visible=True).click()
    page.get_by_text("Launch runs to materialize").click()
    page.get_by_text(f"{len(keys)} partitions").wait_for()
    page.get_by_role("button", name="Launch backfill").click()


def labels(page, url, asset, key):
    """What the page of a partition says of its state."""
    page.goto(f"{url}/assets/{asset}?view=partitions&partition={key}")
    states = page.get_by_text(re.compile(r"^Materialized$|^Unsynced|did not materialize"))
    states.first.wait_for()
    page.wait_for_load_state("networkidle")
    return set(re.findall("Materialized|Unsynced|failed", " ".join(states.all_inner_texts())))


@pytest.mark.slow
def test_a_backfill_and_a_schedule_give_verdicts_and_the_history_lasts(providers):
    run("wildlife", "init", "birds")
    sounds.gated("base")
    every_minute = {"cron": "* * * * *", "timezone": "Asia/Kathmandu"}
    suite("often", dataset={"kind": "golden", "path": "golden"}, models=["better"], schedule=every_minute)
    Traces(4).configure(providers, {"models": ["m", "n"], "schedule": {**every_minute, "max_cost": 1}})
    model("n", **providers.config(model="n"))
    kill_two_runs(providers)
    calls, port = len(providers.calls), free_port()
    url = f"http://127.0.0.1:{port}"

    with hooks.receiver() as messages, service("dev", BIN / "dagster", "dev", "--port", port):
        eventually(lambda: listens(port))
        with chromium() as browser, watched_page(browser) as page:
            launch_backfill(page, url, "s/better", "s/worse")
            eventually(lambda: statuses("dagster/backfill") == {"s/better": Status.SUCCESS, "s/worse": Status.FAILURE})
            page.goto(f"{url}/assets/regression_verdicts?view=checks")
            page.get_by_role("tab", name="Execution history").click()
            better, worse = (
                page.get_by_role("row").filter(has_text=key).inner_text() for key in ("s/better", "s/worse")
            )
            assert better.startswith("Passed")
            assert worse.startswith("Failed") and "American Crow (0.850 to 0.780)" in worse
            page.goto(f"{url}/locations/wildlife/jobs/evaluate/runs")
            page.get_by_text("partition: csi/m").wait_for()
            assert [labels(page, url, "approved_models", key) for key in ("s/better", "s/worse")] == [
                {"Materialized"},
                {"failed"},
            ]
            page.goto(f"{url}/runs")
            page.locator('a[href^="/runs/b/"]').first.click()
            page.wait_for_url("**/runs/b/*")
            page.get_by_text(re.compile("^Fail(ed|ure)$")).first.wait_for()
            assert labels(page, url, "regression_verdicts", "s/better") == {"Materialized"}
            sounds.classifier("better", sounds.crow_answers(16, 5))
            eventually(lambda: "Unsynced" in labels(page, url, "regression_verdicts", "s/better"))
        eventually(lambda: statuses("dagster/schedule_name") == {"often/better": Status.SUCCESS})
        eventually(lambda: statuses("dagster/sensor_name") == {None: Status.SUCCESS})

    assert query("select distinct verdict from verdict_log where suite = 'often'") == [("ungated",)]
    assert Path("data/reports/index.html").exists()
    assert len(providers.calls) == calls, "the paid schedule started by itself"
    assert {(message["model"], message["verdict"]) for message in messages} == {
        ("m", "incomplete"),
        ("n", "incomplete"),
        ("worse", "regressed"),
    }
    # Dagster has been killed, and its history is still there.
    assert statuses("dagster/partition").items() >= {("csi/m", Status.FAILURE), ("s/better", Status.SUCCESS)}
