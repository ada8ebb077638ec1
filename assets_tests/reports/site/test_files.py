"""What the report leaves on disk as runs, media and settings change."""

import os
import shutil
from pathlib import Path

import dagster as dg
import pytest
from typer.testing import CliRunner

from assets_tests.support import s3
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import query, write
from assets_tests.support.steps import evaluate, partition
from wildlife_assets.cli.wildlife import app
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.graph.build import build_definitions
from wildlife_assets.graph.launch import Launcher
from wildlife_assets.media import preview
from wildlife_assets.warehouse import marts

PASSED = 'class="verdict passed"'


@pytest.fixture
def own_demo(own_demo):
    """With one gated suite, so that each `passed` on the first page is one of `demo`."""
    for name in ("demo-clips", "demo-soundscapes", "demo-field", "demo-cameras"):
        shutil.rmtree(own_demo.runs / name)
    marts.write_report(own_demo)
    return own_demo


def files(pattern="**/*"):
    root = Path("data/reports")
    return {path.relative_to(root).as_posix(): path.stat().st_ino for path in root.glob(pattern) if path.is_file()}


def text(name):
    return Path("data/reports", name).read_text(encoding="utf-8")


def test_only_the_pages_whose_rows_changed_are_drawn_again(own_demo, monkeypatch):
    from wildlife_assets.reports.site import render

    drawn, environment = [], render._environment()
    load = environment.get_template
    monkeypatch.setattr(environment, "get_template", lambda name, *more: drawn.append(name) or load(name, *more))
    monkeypatch.setattr(preview, "excerpt", lambda data: pytest.fail("a preview was made twice"))
    marts.write_report(own_demo)
    assert not drawn
    evaluate("demo-traces/demo-vision-m")
    marts.write_report(own_demo)
    assert {name.split(".")[0] for name in drawn} - {"base", "parts", "cards"} == {"home", "overview", "verdict"}
    before = files().keys()
    shutil.rmtree("data/reports/demo/_media")
    write("data/reports/_site/ledger.json", "damaged")
    marts.write_report(own_demo)
    assert files().keys() == before


def test_a_withdrawn_verdict_leaves_every_page_even_if_the_run_is_then_killed(own_demo, monkeypatch):
    assert [text(name).count(PASSED) for name in ("index.html", "demo/index.html")] == [2, 2]
    monkeypatch.setattr(Launcher, "evaluate", lambda *_: 1 / 0)
    shutil.copy("data/demo/models/demo-v3.onnx", "data/demo/models/demo-v2.onnx")
    assert CliRunner().invoke(app, ["run", "demo/demo-v2"]).exit_code == 2
    for name in ("index.html", "demo/index.html"):
        assert text(name).count(PASSED) == 1 and "incomplete †" in text(name)
    assert "<h1>Incomplete" in text("demo/verdict-demo-v2.html")


@pytest.mark.slow
def test_pages_go_with_their_runs_and_a_users_files_stay(own_demo):
    mine = ["demo/notes.html", "docs/index.html", "docs/_static/a.css", "CNAME"]
    for name in mine:
        write(f"data/reports/{name}", "mine")
    shutil.rmtree("data/runs/demo")
    shutil.rmtree("data/runs/demo-choice/demo-audio-small")
    Path("data/reports/index.html").unlink()
    marts.refresh(own_demo)
    assert {name for name in files("demo/**/*") if not name.endswith(".md")} == {"demo/notes.html"}
    assert set(mine) <= files().keys() and not files("*/_files/demo-audio-small*")
    assert PASSED not in text("index.html") and "demo-audio-large" in text("index.html")


def test_a_suite_with_no_scored_run_shows_why(own_demo):
    shutil.rmtree("data/runs")
    assert "Nothing has been run yet" in marts.write_report(own_demo).read_text(encoding="utf-8")
    partition("demo/demo-v1").withdraw_verdict()
    marts.write_report(own_demo)
    assert "has not reached a verdict" in text("demo/index.html")
    assert files("*/*.html").keys() == {"demo/index.html", "demo/verdict-demo-v1.html"}


@pytest.mark.slow
def test_the_switch_for_media_holds_for_the_command_the_graph_and_the_sensor(own_demo):
    def embedded():
        return len(files("**/*.mp3")), len(files("**/*.jpg")), "_media" in text("demo/mistakes.html")

    def sense(cursor=None):
        defs = build_definitions(own_demo)
        with dg.build_sensor_context(cursor=cursor, definitions=defs, resources=defs.resources) as context:
            return defs.resolve_sensor_def("report_after_runs").evaluate_tick(context)

    at_first, cursor = embedded(), sense().cursor
    assert all(at_first) and not sense(cursor).run_requests
    write(".env", "WILDLIFE_REPORT_MEDIA=off")
    assert sense(cursor).run_requests
    Launcher(own_demo).report()
    assert embedded() == (0, 0, False) and "Drawn by the demo" in text("demo-traces/mistakes.html")
    assert CliRunner().invoke(app, ["report", "--media"]).exit_code == 0 and embedded() == at_first
    assert CliRunner().invoke(app, ["report", "--no-media"]).exit_code == 0 and embedded() == (0, 0, False)


@pytest.mark.slow
def test_a_report_that_cannot_be_written_is_withdrawn_and_stops_no_run(own_demo):
    os.environ["WILDLIFE_REPORT_MEDIA"] = "of"
    with pytest.raises(WildlifeError, match="Set it to `on` or `off`"):
        marts.write_report(own_demo)
    assert {name for name in files() if not name.endswith(".md")} == {"index.html", ".nojekyll"}
    assert PASSED not in text("index.html") and "WILDLIFE_REPORT_MEDIA" in text("index.html")
    partition("demo/demo-v1").withdraw_verdict()
    marts.refresh(own_demo)
    assert query("select verdict from leaderboard where model = 'demo-v1'") == [("incomplete",)]
    os.environ["WILDLIFE_REPORT_MEDIA"] = "on"
    marts.refresh(own_demo)
    assert text("index.html").count(PASSED) == 1 and files("demo/_media/*")


@pytest.mark.slow
def test_a_changed_photo_is_not_shown_until_it_is_restored(own_demo):
    name = Path(next(iter(files("demo-traces/_media/*")))).name
    photo = own_demo.demo / "demo-traces/images" / name
    original = photo.read_bytes()
    write(photo, next(other for other in photo.parent.iterdir() if other != photo).read_bytes())
    for copy in (*own_demo.cache.glob(f"previews/*/{name}"), own_demo.reports / "demo-traces/_media" / name):
        copy.unlink()
    marts.write_report(own_demo)
    assert f"_media/{name}" not in text("demo-traces/mistakes.html") and "is not on the machine" in text(
        "demo-traces/mistakes.html"
    )
    write(photo, original)
    marts.write_report(own_demo)
    assert files(f"*/_media/{name}") and f"_media/{name}" in text("demo-traces/mistakes.html")


@pytest.mark.slow
def test_photos_from_s3_are_shown_from_the_cache_and_never_fetched_for_the_report(own_demo, providers, s3_server):
    traces = Traces(4, on_s3=True).configure(providers)
    providers.answer = lambda call: "ANIMAL: Coyote"
    with s3.bucket(s3_server, traces) as requests:
        evaluate("csi/m")
        next((own_demo.cache / "media").glob(f"??/{traces.tasks[1]['image_sha256']}")).unlink()
        marts.write_report(own_demo)
    assert files("csi/_media/*").keys() == {f"csi/_media/{task['image_sha256']}.jpg" for task in traces.tasks[2:]}
    assert len(requests) == 4


@pytest.mark.slow
def test_a_site_that_followed_each_verdict_equals_one_drawn_from_nothing(own_demo):
    def pages():
        return {name: text(name) for name in files("**/*.html")}

    def drawn_anew():
        for folder in (own_demo.cache / "report", own_demo.reports / "_site"):
            shutil.rmtree(folder)
        marts.write_report(own_demo)
        return pages()

    for name in set(os.listdir(own_demo.runs)) - {"demo"}:
        shutil.rmtree(own_demo.runs / name)
    marts.write_report(own_demo)
    blocked = pages()
    partition("demo/demo-v3").withdraw_verdict()
    marts.write_report(own_demo)
    withdrawn = pages()
    changed = {Path(name).stem for name in blocked if blocked[name] != withdrawn[name]}
    assert changed == {"index", "species", "explorer", "mistakes", "verdict-demo-v3"} and withdrawn == drawn_anew()
    write("data/demo/models/demo-v3.onnx", (own_demo.demo / "models/demo-v2.onnx").read_bytes())
    assert evaluate("demo/demo-v3").outcome == "passed"
    marts.write_report(own_demo)
    assert pages() == drawn_anew()


@pytest.mark.slow
def test_a_verdict_redraws_only_its_own_models_page_and_panel(own_demo, monkeypatch):
    from wildlife_assets.reports.site import species, verdicts

    partition("demo/demo-v3").withdraw_verdict()
    marts.write_report(own_demo)
    drawn, panel, page = [], species._panel, verdicts.files
    monkeypatch.setattr(species, "_panel", lambda *given: drawn.append(given[1]) or panel(*given))
    monkeypatch.setattr(verdicts, "files", lambda *given: drawn.append(given[0]) or page(*given))
    partition("demo/demo-v2").withdraw_verdict()
    marts.write_report(own_demo)
    assert drawn == ["demo-v2", "demo-v2"]
