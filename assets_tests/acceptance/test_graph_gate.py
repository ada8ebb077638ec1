"""The gate through `dagster asset materialize` and `wildlife`, as real processes."""

import os
import signal
import threading
from pathlib import Path

import pytest

from assets_tests.fetch_birdnet import weights_name
from assets_tests.support import datasets, sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import materialize, model, query, run, start, suite, wait_until, write
from assets_tests.support.git import untracked


def verdicts():
    return dict(query("select model, verdict from regression_verdicts"))


def report(key):
    return Path(f"data/reports/{key}.md").read_text(encoding="utf-8")


def test_real_birdnet_releases(real_data, birdnet, with_marts):
    Path("models").symlink_to(birdnet)
    dataset = {"kind": "golden", "path": str(real_data / "birds/manifest.csv")}
    suite("first", dataset=dataset, models=["birdnet-v2.3"], gate={"baseline": "birdnet-v2.2"})
    suite("second", dataset=dataset, models=["birdnet-v2.4"], gate={"baseline": "birdnet-v2.3"})
    materialize("first/birdnet-v2.3")
    assert report("first/birdnet-v2.3").count("▲ improved") == 2
    done = materialize("second/birdnet-v2.4", exits=1)
    for text in (
        done.output,
        report("second/birdnet-v2.4"),
        Path("data/reports/index.html").read_text(encoding="utf-8"),
    ):
        assert "Long-tailed Tit (1.000 to 0.667), Dark-eyed Junco (0.923 to 0.833)." in text
    assert query("select distinct model, correct from leaderboard order by 1") == [
        ("birdnet-v2.2", 80),
        ("birdnet-v2.3", 82),
        ("birdnet-v2.4", 80),
    ]


def test_real_birdnet_and_an_llm_share_the_leaderboard_of_each_bird_task(real_data, birdnet, providers, with_marts):
    datasets.birdclef_of_real_birds(real_data)
    tasks = ("naming", "choice", "pairs")
    run("wildlife", "init", *(f"birdclef-{task}" for task in tasks), "--dataset", "clef")
    model("birdnet-v2.4", adapter="tflite", path=str(birdnet / weights_name("2.4")))
    write(
        "configs/models/boson.yaml",
        (Path(__file__).parents[2] / "configs/models/boson.yaml").read_text().replace("delay_s: 1", "delay_s: 0"),
    )
    os.environ.update(BOSON_API_KEY=providers.KEY, BOSON_API_BASE=f"{providers.url}/v1")
    providers.answer = lambda call: (
        '{"common_name": "Rook", "answer": "%s"}' % ("same" if "two" in call.content[0]["text"] else "A")
    )
    for task in tasks:
        run("wildlife", "run", f"birdclef-{task}")
    board = query(
        "select task, model, place, tasks, accuracy_low, accuracy_high, chance from leaderboard order by 1, 3"
    )
    assert [row[1:4] for row in board] == [("birdnet-v2.4", 1, 70), ("boson", 2, 70)] * 3
    for _, name, _, _, low, high, chance in board:
        assert low > 0.7 if name == "birdnet-v2.4" else low < chance < high


def test_promote_then_gate_on_fifty_recordings(with_marts):
    sounds.gated("b/s.json")
    assert "wildlife promote s/base" in materialize("s/base", exits=1, new_python=True).output
    run("wildlife", "promote", "s/base")
    assert "American Crow (0.850 to 0.780)" in run("wildlife", "run", "s", exits=1).stdout
    assert verdicts() == {"base": "passed", "better": "passed", "worse": "regressed"}
    assert "Did you mean better" in run("wildlife", "run", "s/beter", exits=2).stderr
    Path("golden/audio/04.wav").unlink()
    assert "row 6: audio/04.wav is missing" in materialize("s/better", exits=1).output
    assert query("select verdict from leaderboard where model = 'better'") == [("incomplete",)]
    assert "audio/04.wav is missing" in Path("data/reports/index.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_demo_shows_a_pass_and_a_block_beside_the_bundled_suites():
    done = run("wildlife", "demo")
    assert "synthetic" in done.stdout and "data/reports/demo/demo-v3.md" in done.stdout
    assert untracked("data") == set()
    for name in ("demo/demo-v2", "demo/demo-v3", "demo-clips/demo-v4", "demo-soundscapes/demo-v4"):
        report = Path(f"data/reports/{name}.md").read_text(encoding="utf-8")
        assert "too few" not in report and "could be noise" not in report
        assert ("| confirmed |" in report) == report.startswith("# REGRESSED")
    gated = dict(query("select model, verdict from leaderboard where suite = 'demo'"))
    assert gated == {"demo-v1": "passed", "demo-v2": "passed", "demo-v3": "regressed"}
    assert "line 5, set `baseline: demo-v2`" in run("wildlife", "promote", "demo/demo-v2").stdout
    run("wildlife", "export", "demo", "out")
    assert len(list(Path("out").glob("*/scores.csv"))) == 3 and not Path("configs").exists()


@pytest.mark.slow
def test_ctrl_c_stops_the_whole_command_and_withdraws_the_verdict(providers, with_marts):
    traces, released = Traces(6).configure(providers, {"models": ["m", "next"]}), threading.Event()
    model("next", **providers.config(model="next"))
    providers.answer = lambda call: released.wait(120) and traces.right(call)
    process = start("wildlife", "run", "csi")
    wait_until(lambda: len(providers.calls) == 2)
    assert verdicts() == {"m": "incomplete"}
    process.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in process.stderr)
    released.set()
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, len(providers.calls), query("select count(*) from predictions")) == (130, 2, [(2,)])
