"""The marts and the pages of a detection suite."""

import numpy as np

from assets_tests.support import soundscapes
from assets_tests.support.files import query, run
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
    ((broke, fell),) = query("select count(*), count(distinct species) from broken_segments")
    for path in (own_demo.reports / "demo-soundscapes/verdict-demo-v4.html", own_demo.root / "report.html"):
        page.goto(path.as_uri())
        assert page.locator(".curves polyline").count() == 2 * fell > 0
        assert page.locator(".segments audio").count() == page.locator(".segments .box.own").count() == broke
        played = "(a) => new Promise((done) => { a.onloadedmetadata = () => done(a.duration); a.load() })"
        assert 2.9 < page.locator("audio").first.evaluate(played) < 3.3


def test_with_media_off_no_segment_is_published(own_demo, monkeypatch):
    monkeypatch.setenv("WILDLIFE_REPORT_MEDIA", "off")
    marts.write_report(own_demo)
    assert not list(own_demo.reports.glob("demo-soundscapes/_media/*"))
