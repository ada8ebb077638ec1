"""The verdict where a reviewer sees it: the comment, the job's summary and the HTML page."""

import base64
import io
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import soundfile
from markdown_it import MarkdownIt
from PIL import Image

from assets_tests.support import sounds
from assets_tests.support.files import run, write, write_csv
from assets_tests.support.github import TOKEN, pull_request
from wildlife_assets import ModelEvaluator
from wildlife_assets.reports import github


def gate(model, *options, exits):
    given = ["--model", f"models/{model}.onnx", "--baseline", "models/base.onnx", "--dataset", "golden"]
    return run("orpheus-model-eval", *given, *options, exits=exits)


def test_one_comment_follows_the_pushes_whatever_their_verdict():
    sounds.golden()
    sounds.crow_models()
    with pull_request() as pull:
        pull.comments += [{"id": number, "body": "Nice.", "user": {"type": "User"}} for number in range(65)]
        gate("worse", "--github-comment", exits=1)
        assert "# REGRESSED" in pull.comments[65]["body"] and "commit abc1234" in pull.comments[65]["body"]
        pull.comments[0].update(body=pull.comments[65]["body"], user={"type": "User", "login": "quoter"})
        gate("better", "--github-comment", exits=0)
        assert "# PASSED" in pull.comments[65]["body"] and "# REGRESSED" in pull.comments[0]["body"]
        gate("gone", "--github-comment", exits=2)
        assert "# INCOMPLETE" in pull.comments[65]["body"] and len(pull.comments) == 66
        pull.writable = False
        done = gate("worse", "--github-comment", exits=1)
        assert "warning" in done.stderr and "pull-requests: write" in done.stderr and TOKEN not in done.output
    verdicts = re.findall(r"(?m)^# (\w+)", Path("summary.md").read_text(encoding="utf-8"))
    assert verdicts == ["REGRESSED", "PASSED", "INCOMPLETE", "REGRESSED"]


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("GITHUB_TOKEN", "", "Set GITHUB_TOKEN"),
        ("GITHUB_API_URL", "http://127.0.0.1:9", "ConnectError"),
        ("GITHUB_EVENT_PATH", "push.json", "not of a pull request"),
        ("GITHUB_STEP_SUMMARY", "no/such/file", "job's summary"),
    ],
)
def test_what_keeps_a_report_from_github_is_only_a_warning(variable, value, cause, caplog):
    write("push.json", '{"ref": "main"}')
    with pull_request():
        os.environ[variable] = value
        github.publish("key", "# PASSED", comment=True)
    assert cause in caplog.text


def test_a_thousand_species_fit_a_comment_with_the_regressions_first():
    species = [f"Genus longissimus{number:03}" for number in range(1000)]
    for number in range(1000):
        soundfile.write(write(f"golden/{species[number]}/{number}.wav", ""), [(number + 1) / 128], 48_000, "FLOAT")
    sounds.classifier("base", species, species)
    sounds.classifier("worse", [*species[:997], *species[:3]], species)
    report = ModelEvaluator(baseline="models/base.onnx").evaluate("models/worse.onnx", "golden")
    with pull_request() as pull:
        for key in ("one", "other", "one"):
            github.publish(key, report.markdown, comment=True)
    body = pull.comments[0]["body"]
    assert len(pull.comments) == 2 and len(body) < 65_536 < len(report.markdown) and "more lines do not fit" in body
    assert len(report.regressed) == 6 and all(f"**{name}**" in body for name in report.regressed)


def test_the_page_plays_what_broke_and_hostile_labels_stay_text():
    hostile = ["a|b", "<script>alert(1)</script>", "@octocat", "=1+1", "![x](http://h/x.png)"]
    rows = [
        {"path": write(f"golden/{n}.wav", sounds.level(n, 1)).name, "label": name} for n, name in enumerate(hostile)
    ]
    write_csv("golden/manifest.csv", [{**row, "credit": "<b>Ann</b>"} for row in rows])
    write("models/labels.txt", "\n".join([*hostile, "Engine"]))
    for name, answers in (("base", hostile), ("worse", ["Engine"] * 5)):
        sounds.classifier(name, answers, [*hostile, "Engine"])
        Path(f"models/{name}_Labels.txt").unlink()
    gate("worse", "--output", "report.html", "--json", "r.json", exits=1)
    page = Path("report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>Ann" not in page and "&lt;script&gt;alert(1)" in page
    assert {source[:5] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:", "#brok"}
    pictures, clips = (re.findall(rf'"data:{kind};base64,([^"]*)', page) for kind in ("image/jpeg", "audio/mpeg"))
    assert len(pictures) == len(clips) == 5
    assert soundfile.info(io.BytesIO(base64.b64decode(clips[0]))).duration == pytest.approx(1, abs=0.1)
    assert Image.open(io.BytesIO(base64.b64decode(pictures[0]))).width > 500
    markdown = ModelEvaluator(baseline="models/base.onnx").evaluate("models/worse.onnx", "golden").markdown
    shown = MarkdownIt("commonmark").enable("table").render(markdown)
    assert "<td>a|b</td>" in shown and "<td>=1+1</td>" in shown
    assert not any(markup in shown for markup in ("<script", "<img", "@octocat"))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_the_example_workflows_pass_actionlint():
    workflows = sorted((Path(__file__).parents[2] / "examples/workflows").glob("*.yml"))
    done = subprocess.run(["actionlint", *workflows], capture_output=True, text=True)
    assert len(workflows) >= 2 and done.returncode == 0, done.stdout
