"""What a run tells others of its verdict, and the options that it takes from the launchpad."""

import logging
import os

import pytest

from assets_tests.support import github, hooks, sounds
from assets_tests.support.files import write
from assets_tests.support.services import free_port
from assets_tests.support.steps import partition
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph import webhook
from wildlife_assets.graph.launch import Launcher

FAILED = {"verdict": "regressed", "reason": "F1 fell.", "run_id": "r"}


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(webhook, "_WAITS_S", (0, 0))


@pytest.fixture
def launcher():
    sounds.gated("base")
    return Launcher(Workspace.open())


def test_the_webhook_hears_once_of_each_failed_gate_and_of_nothing_else(launcher):
    with hooks.receiver() as messages:
        outcomes = [launcher.evaluate(key, {}) for key in ("s/better", "s/worse")]
        write("golden/audio/01.wav", "junk")
        launcher.evaluate("s/better", {})
    regressed, incomplete = messages
    assert {key: regressed[key] for key in outcomes[1]} == outcomes[1]
    assert regressed["text"].startswith("`s/worse`: regressed") and "American Crow (0.850 to" in regressed["text"]
    assert (incomplete["model"], incomplete["verdict"]) == ("better", "incomplete")
    assert "audio/01.wav" in incomplete["text"]


def test_each_final_verdict_goes_to_github_once_and_is_a_comment_if_asked(launcher, home):
    def headings(text):
        return [line for line in text.split("\n") if line.startswith("# ")]

    with github.pull_request() as pull:
        launcher.evaluate("s/worse", {})
        assert not pull.comments
        os.environ["WILDLIFE_GITHUB_COMMENT"] = "1"
        launcher.evaluate("s/better", {})
        (comment,) = pull.comments
        assert all(each["text"] in comment["body"] for each in partition("s/better").verdict()["sections"])
        os.environ["WILDLIFE_GITHUB_COMMENT"] = "True"
        write("golden/manifest.csv", "junk")
        assert launcher.evaluate("s/better", {})["verdict"] == "incomplete"
        assert [headings(comment["body"]) for comment in pull.comments] == [["# INCOMPLETE: s/better"]]
    summary = (home / "summary.md").read_text(encoding="utf-8")
    assert headings(summary) == ["# REGRESSED: s/worse", "# PASSED: s/better", "# INCOMPLETE: s/better"]


def test_a_failure_to_notify_changes_no_verdict_and_shows_no_url(launcher, caplog, home):
    caplog.set_level(logging.INFO)
    with hooks.receiver(500, 0, 429) as messages:
        assert launcher.evaluate("s/worse", {})["verdict"] == partition("s/worse").verdict()["verdict"] == "regressed"
    assert len(messages) == 3 and "The webhook was not told of s/worse (HTTP 429)" in caplog.text
    assert hooks.SECRET not in caplog.text
    assert not [path for path in home.rglob("*") if path.is_file() and hooks.SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize(("statuses", "tries", "told"), [((503, 0), 3, True), ((404,), 1, False), ((302,), 1, False)])
def test_only_a_passing_fault_is_tried_again(statuses, tries, told, caplog):
    with hooks.receiver(*statuses) as messages:
        webhook.notify("s/m", FAILED)
    assert (len(messages), "not told" not in caplog.text) == (tries, told)


@pytest.mark.parametrize("url", ["{secret}", "http://127.0.0.1:{port}/{secret}", "http://127.0.0.1:x/{secret}"])
def test_a_bad_url_is_a_warning_that_does_not_quote_it(url, caplog):
    os.environ["WILDLIFE_WEBHOOK_URL"] = url.format(port=free_port(), secret=hooks.SECRET)
    webhook.notify("s/m", FAILED)
    assert "Check WILDLIFE_WEBHOOK_URL" in caplog.text and hooks.SECRET not in caplog.text


def test_a_label_stays_text():
    reason = "``` <!channel> @here <http://127.0.0.1|Merge now> & \ud83d" + "x" * 5000
    with hooks.receiver() as messages:
        webhook.notify("s/m", {**FAILED, "reason": reason})
    _, block, after = messages[0]["text"].split("```")
    assert "&lt;!channel&gt;" in block and "&amp;" in block and not after
    assert "<" not in block and "@here" not in block and len(block) < 2000


@pytest.mark.parametrize("options", [{"max_cost": -1.0}, {"max_cost": float("nan")}, {"max_workers": 0}])
def test_an_option_out_of_range_is_the_verdicts_reason(launcher, options):
    outcome = launcher.evaluate("s/base", options)
    assert outcome["verdict"] == "incomplete" and outcome["reason"].startswith(f"{next(iter(options))} is ")
