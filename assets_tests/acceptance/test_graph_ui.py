"""`dagster dev` in a workspace that `wildlife init` made, with its daemon, driven in a browser.

Its five processes take long to start, and so does each run's. So one test takes one instance through every step.
"""

import os
import re
import threading
from pathlib import Path
from urllib.parse import quote, urlencode

import dagster as dg
import pytest
from playwright.sync_api import expect

from assets_tests.support import hooks, sounds
from assets_tests.support.browser import chromium, watched_page
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import BIN, model, query, run, suite, wait_until, write
from assets_tests.support.forks import fork
from assets_tests.support.providers import error
from assets_tests.support.services import eventually, free_port, listens, service
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.history import open_history

Status = dg.DagsterRunStatus
PATIENCE_MS = 240_000


class Live:
    """The UI in a browser, and its history as another process reads it."""

    def __init__(self, page, url, history):
        self.page, self.url, self.history = page, url, history
        page.set_default_timeout(PATIENCE_MS)

    def statuses(self, tag):
        """Of the first run with this tag, by partition."""
        return {each.tags.get("dagster/partition"): each.status for each in self.history.get_runs() if tag in each.tags}

    def switch_off(self, name):
        """Stops a schedule or a sensor that has been seen to work, since each of its runs costs a process."""
        (state,) = (each for each in self.history.all_instigator_state() if each.name == name)
        stop = self.history.stop_schedule if name.startswith("run_") else self.history.stop_sensor
        stop(state.instigator_origin_id, state.selector_id, None)

    def see(self, text):
        self.page.get_by_text(text).first.wait_for()

    def entry(self, key):
        """The value of a metadata entry."""
        return self.page.get_by_role("row").filter(has=self.page.get_by_text(key, exact=True)).locator("td").nth(1)

    def see_approval(self, key, verdict, counts):
        self.page.goto(f"{self.url}/assets/approved_models?view=partitions&partition={key}")
        expect(self.entry("verdict")).to_have_text(verdict, timeout=PATIENCE_MS)
        for count in counts:
            self.see(count)
        assert self.page.get_by_text("did not materialize").count() == (verdict != "passed")

    def outcome(self, but=None):
        """Waits for the page of a run that has just been launched, and for that run's end."""
        self.page.wait_for_url(lambda url: bool(re.search(r"/runs/[0-9a-f-]{36}", url)) and str(but) not in url)
        run_id = re.search(r"/runs/([0-9a-f-]{36})", self.page.url)[1]
        eventually(lambda: self.history.get_run_by_id(run_id).is_finished)
        return self.history.get_run_by_id(run_id)

    def launch(self, key, config="{}", asset=None):
        """Launches the job `evaluate`, or one asset of it, from its launchpad."""
        given = {"config": config, "tags[0][key]": "dagster/partition", "tags[0][value]": key}
        given.update({"assetSelection[0][assetKey][path][0]": asset} if asset else {})
        self.page.goto(
            f"{self.url}/locations/wildlife/jobs/evaluate/playground/setup?{urlencode(given, quote_via=quote)}"
        )
        self.page.get_by_role("button", name="Launch Run").click()
        return self.outcome()


def kill_two_runs(providers):
    """Dagster counts them as started, which fills both places of its queue."""
    released = threading.Event()
    providers.answer = lambda call: released.wait(300) and "UNKNOWN"
    processes = [fork("csi/m"), fork("csi/n")]
    wait_until(lambda: {call.body["model"] for call in providers.calls} == {"vision", "n"})
    for process in processes:
        process.kill()
        process.join()
    released.set()


def a_backfill_gives_verdicts(ui):
    page = ui.page
    page.goto(f"{ui.url}/locations/wildlife/jobs/evaluate")
    page.get_by_role("button", name="Materialize all").click()
    page.get_by_text("Select a partition or create one").click()
    for key in ("s/better", "s/worse"):
        page.get_by_text(key, exact=True).filter(visible=True).click()
    page.get_by_text("Launch runs to materialize").click()
    ui.see("2 partitions")
    page.get_by_role("button", name="Launch backfill").click()
    eventually(lambda: ui.statuses("dagster/schedule_name") == {"often/better": Status.SUCCESS})
    ui.switch_off("run_often")
    eventually(lambda: ui.statuses("dagster/backfill") == {"s/better": Status.SUCCESS, "s/worse": Status.FAILURE})
    eventually(lambda: ui.statuses("dagster/sensor_name") == {None: Status.SUCCESS})
    ui.switch_off("report_after_runs")
    page.goto(f"{ui.url}/locations/wildlife/jobs/evaluate/runs")
    ui.see("partition: csi/m")
    eventually(lambda: [each.status.value for each in ui.history.get_backfills()] == ["COMPLETED_FAILED"])


def a_regression_is_read_and_accepted(ui):
    page = ui.page
    page.goto(f"{ui.url}/assets/approved_models?view=partitions&partition=s/worse")
    page.get_by_role("button", name="View logs").click()
    ui.see(re.compile(r"s/worse: regressed: .*launch the job `accept`.*verdict-worse\.html", re.DOTALL))
    page.goto(f"{ui.url}/assets/approved_models?view=events")
    page.get_by_text("s/worse").first.click()
    expect(ui.entry("verdict")).to_have_text("regressed", timeout=PATIENCE_MS)
    assert "American Crow" in ui.entry("summary").inner_text()
    assert "<h1>" in Path(ui.entry("report_page").inner_text()).read_text(encoding="utf-8")
    page.get_by_role("link", name="accept the falls").click()
    page.locator(".CodeMirror-line", has_text="reason").click()
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("Crows are rare here.")
    page.wait_for_function("() => JSON.stringify(localStorage).includes('rare here.')")
    page.get_by_role("button", name="Launch Run").click()
    assert ui.outcome().is_success and "Crows are rare here." in Path("golden/accepted.json").read_text()
    ui.see_approval("s/worse", "passed", ["Materialized (4)"])


def an_attempt_that_changes_nothing_leaves_it_green(ui):
    alone = ui.launch("s/worse", asset="scores")
    assert alone.is_success and alone.asset_selection == {dg.AssetKey("scores")}
    assert ui.launch("s/worse", "ops: {predictions: {config: {max_cost: -1}}}").is_failure
    ui.see("max_cost is -1")
    ui.see_approval("s/worse", "passed", ["Materialized (4)"])


def the_gates_tab_has_each_judged_model(ui):
    ui.page.goto(f"{ui.url}/assets/regression_verdicts?view=checks")
    ui.see("Latest execution")
    ui.page.get_by_role("tab", name="Partitions").last.click()
    for count in ("Passed (3)", "Skipped (1)", "Missing (0)"):
        ui.see(count)


def a_corrected_key_is_used_by_re_execute(ui, providers):
    failed = ui.launch("csi/m")
    assert failed.is_failure
    ui.see("press Re-execute")
    write(".env", f"TEST_KEY={providers.KEY}\n")
    ui.page.get_by_role("button", name="Re-execute all").click()
    assert ui.outcome(but=failed.run_id).is_success


def new_weights_turn_only_their_model_red(ui):
    sounds.classifier("better", sounds.crow_answers(16, 4))
    eventually(lambda: ui.history.get_runs(dg.RunsFilter(job_name="revoke_approvals", statuses=[Status.FAILURE])))
    ui.see_approval("s/better", "incomplete", ["Unsynced", "Materialized (3)"])
    board = dict(query("select model, verdict from leaderboard where suite = 's'"))
    assert board == {"base": "passed", "better": "incomplete", "worse": "passed"}
    assert not ui.history.get_runs(dg.RunsFilter(job_name="judge"))


@pytest.mark.slow
def test_a_regression_goes_from_red_to_green_without_a_terminal(providers, with_marts):
    run("wildlife", "init", "birds")
    Path("configs/suites/birds.yaml").unlink()
    sounds.gated("base")
    every_minute = {"cron": "* * * * *", "timezone": "Asia/Kathmandu"}
    suite("often", dataset={"kind": "golden", "path": "golden"}, models=["better"], schedule=every_minute)
    traces = Traces(4).configure(providers, {"models": ["m", "n"], "schedule": {**every_minute, "max_cost": 1}})
    model("n", **providers.config(model="n"))
    kill_two_runs(providers)
    calls, port = len(providers.calls), free_port()
    providers.answer = lambda call: traces.right(call) if providers.KEY in call.headers["authorization"] else error(401)

    with open_history(Workspace.open()) as history:
        del os.environ["TEST_KEY"]
        write(".env", "TEST_KEY=mistyped\n")
        with hooks.receiver() as messages, service("dev", BIN / "dagster", "dev", "--port", port):
            eventually(lambda: listens(port))
            with chromium() as browser, watched_page(browser) as page:
                ui = Live(page, f"http://127.0.0.1:{port}", history)
                a_backfill_gives_verdicts(ui)
                a_regression_is_read_and_accepted(ui)
                an_attempt_that_changes_nothing_leaves_it_green(ui)
                the_gates_tab_has_each_judged_model(ui)
                assert len(providers.calls) == calls, "the paid schedule started by itself"
                a_corrected_key_is_used_by_re_execute(ui, providers)
                new_weights_turn_only_their_model_red(ui)
        # Dagster has been killed, and its history is still there.
        assert ui.statuses("dagster/partition").items() >= {("csi/n", Status.FAILURE), ("s/better", Status.SUCCESS)}
    assert query("select distinct verdict from verdict_log where suite = 'often'") == [("ungated",)]
    told = {(message["model"], message["verdict"]) for message in messages}
    assert told == {("m", "incomplete"), ("n", "incomplete"), ("worse", "regressed")}
