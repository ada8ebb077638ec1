"""The marts and the pages of a detection suite."""

import re

import numpy as np

from assets_tests.models.local import test_pictures
from assets_tests.support import networks, soundscapes
from assets_tests.support.files import model, query, run, suite, write
from assets_tests.support.steps import evaluate, partition
from wildlife_assets.warehouse import marts


def test_detection_is_ranked_by_macro_f1_and_kept_out_of_the_marts_of_single_answers(own_demo):
    # Never naming the rarer birds gets more segments exactly right than crying crow everywhere, but a lower F1.
    soundscapes.gated(soundscapes.LOGITS + np.array([0, -9, -9, 0]) * (np.arange(80) < 70)[:, None])
    soundscapes.detector("old", soundscapes.LOGITS + np.array([9, 0, 0, 9]))
    evaluate("d/old"), evaluate("d/new"), partition("d/old").task_manifest()
    assert not any(marts.build_and_test(own_demo)[1].values())
    (best, low), (other, high) = query("select model, accuracy from leaderboard where suite = 'd' order by place")
    assert (best, other) == ("old", "new") and low < high
    assert query("select model, species, false_alarms from never_annotated where suite = 'd'") == [
        ("old", "Engine_Engine", 80)
    ]
    totals = "select sum(hits + misses) from detections_by_recording where suite = 'd' group by model"
    assert query(totals) == [(soundscapes.TRUTH.sum(),)] * 2
    assert query("select count(*) from task_difficulty where suite = 'd'") == [(0,)]


def test_the_verdicts_page_has_both_curves_and_plays_each_segment_with_its_box(own_demo, page):
    gate = ["--model", "data/demo/configs/models/demo-v4.yaml", "--baseline", "data/demo/configs/models/demo-v2.yaml"]
    run("orpheus-model-eval", *gate, "--dataset", "data/demo/soundscapes", "--output", "report.html", exits=1)
    ((broke, fell),) = query("select count(*), count(distinct species) from broken_segments where start_s >= 0")
    for path in (own_demo.reports / "demo-soundscapes/verdict-demo-v4.html", own_demo.root / "report.html"):
        page.goto(path.as_uri())
        assert page.locator(".curves polyline").count() == 2 * fell > 0
        assert page.locator("#broke audio").count() == page.locator("#broke .box.own").count() == broke
        played = "(a) => new Promise((done) => { a.onloadedmetadata = () => done(a.duration); a.load() })"
        assert 2.9 < page.locator("audio").first.evaluate(played) < 3.3


def test_detection_on_photos_has_its_pages_with_no_hours_or_segments(workspace, page):
    test_pictures.photos(["fox", "fox", "deer", "deer", "empty"])
    for name, bias in (("m", [0, 0, 0]), ("blind", [0, -50, 50])):
        path = networks.linear_onnx(f"m/{name}.onnx", ["n", 2, 2, 3], test_pictures.by_colour(), bias)
        model(name, adapter="onnx", path=str(path), image={})
    write("m/labels.txt", "fox\ndeer\nbadger\n")
    suite("s", dataset={"kind": "golden", "path": "golden"}, task="detection", models=["blind"], gate={"baseline": "m"})
    assert evaluate("s/blind").outcome == "regressed"
    marts.write_report(workspace)
    for name in ("index", "species", "verdict-blind"):
        page.goto((workspace.reports / f"s/{name}.html").as_uri())
        shown = page.inner_text("main")
        assert "photo" in shown and not re.search(r"(?i)segment|hour|recording|None", shown), name
    missed = page.locator(".broke").first.locator("figure")
    assert missed.locator("img").count() == 2 and not page.locator("audio").count()
    _, before, after = missed.first.locator("dd").all_inner_texts()
    assert before.startswith("✓ deer score ") and after == "✗ badger"


def test_with_media_off_no_segment_is_published(own_demo, monkeypatch):
    monkeypatch.setenv("WILDLIFE_REPORT_MEDIA", "off")
    marts.write_report(own_demo)
    assert not list(own_demo.reports.glob("demo-soundscapes/_media/*"))
