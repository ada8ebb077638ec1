"""A suspect label's way to a corrected manifest and a new verdict, and an answer's through the review queue."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from assets_tests.support import sounds
from assets_tests.support.files import model, query, read_csv, suite, write, write_csv
from assets_tests.support.sounds import JAY, TRUTHS, WREN
from assets_tests.support.steps import evaluate, run_folder, summary, table
from wildlife_assets.cli.wildlife import app
from wildlife_assets.warehouse import marts

SPLIT = "Troglodytes musculus"


def wildlife(*arguments, exits=0):
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == exits, done.output
    return done.output


def saved(page, press):
    with page.expect_download() as download:
        press()
    download.value.save_as(download.value.suggested_filename)
    return download.value.suggested_filename


def test_a_suspect_label_becomes_a_corrected_manifest_and_a_new_verdict(workspace, page):
    def judged(*models):
        outcomes = [evaluate(f"s/{name}").outcome for name in models]
        marts.write_report(workspace)
        page.goto((workspace.reports / "s/mistakes.html").as_uri())
        return outcomes

    before = [{**row, "site": "a, b"} for row in read_csv(sounds.golden())]
    write_csv("golden/manifest.csv", before)
    # The baseline alone takes the crows 00 and 01 for what they are labelled, and it is the weakest model.
    shared = {2: WREN, 3: WREN, 49: SPLIT}
    wrong = {
        "old": {**shared, 30: "Engine", 31: "Engine", 40: "Engine", 41: "Engine"},
        "new": {**shared, 0: JAY, 1: JAY, 4: JAY},
        "other": {**shared, 0: JAY, 1: JAY, 4: JAY, 45: "Engine"},
    }
    wrong["old"].update({4: JAY, 45: "Engine"})
    for name, answers in wrong.items():
        path = sounds.classifier(
            name, [answers.get(n, truth) for n, truth in enumerate(TRUTHS)], (*sounds.COMMON, SPLIT)
        )
        model(name, adapter="onnx", path=str(path))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=list(wrong), gate={"baseline": "old"})
    assert judged("old") == ["passed"] and "takes two models or more" in page.inner_text("#suspects")
    assert judged("new", "other") == ["regressed", "regressed"]

    # All three agree on four files, and two against the weakest on two. The best model gives 45 its label.
    cards = page.locator("#suspects article")
    assert cards.locator(".file").all_inner_texts() == [
        f"audio/{n:02}.wav · manifest.csv, row {n + 2}" for n in (2, 3, 4, 49, 0, 1)
    ]
    assert cards.locator("audio").count() == 6
    assert ["synonym" in text for text in cards.all_inner_texts()] == [False, False, False, True, False, False]
    assert [row.split() for row in cards.last.locator("tbody tr").all_inner_texts()] == [
        ["new", "✗", "Blue", "Jay", "0.95"],
        ["other", "✗", "Blue", "Jay", "0.95"],
        ["old", "✓", "American", "Crow", "0.95"],
    ]
    cards.first.focus()
    for key in ("r", "x", "x", "k", "u", "j", "j", "l", "Enter", "l"):
        page.keyboard.press(key)
    page.keyboard.type("blue jay")
    page.reload()
    assert (
        page.inner_text("[role=status]") == "4 of 6 decided."
        and cards.last.locator("input").input_value() == "blue jay"
    )
    decisions = saved(page, page.locator("[data-save]").click)

    after = [
        {**row, "scientific_name": JAY, "common_name": "Blue Jay"} if n < 2 else row
        for n, row in enumerate(before)
        if n != 3
    ]
    assert "1 left out, 2 relabelled, 1 right" in wildlife("relabel", "s", decisions)
    assert (read_csv("golden/manifest.csv"), read_csv("golden/manifest.corrected.csv")) == (before, after)
    wildlife("relabel", "s", decisions, "--in-place")
    assert read_csv("golden/manifest.csv") == after
    assert judged("old", "new", "other")[1] == "passed"
    assert cards.locator(".file code").all_inner_texts() == ["audio/04.wav", "audio/49.wav"]
    assert "1 label that you checked is not raised again" in page.inner_text("#suspects")
    page.goto((workspace.reports / "s/verdict-new.html").as_uri())
    assert page.inner_text("h1") == "Passed s/new"


def test_reviews_are_saved_from_the_queue_and_added_to_the_earlier_ones(own_demo, page):
    name, waiting = query("select model, count(*) from review_queue group by 1 order by 1")[0]
    key = f"demo-traces/{name}"
    first, second, *_, last = (
        row for (row,) in query("select task_id from review_queue where model = ? order by 1", name)
    )
    write(run_folder(key) / "reviews.csv", f"task_id,decision,checked on\n{last},accept,Monday\n")
    page.goto((own_demo.reports / "demo-traces/mistakes.html").as_uri())
    page.locator("#review article").first.focus()
    page.keyboard.press("4")
    page.keyboard.press("a")
    page.locator("#review [name=note]").first.fill('=1+1, "surely"')
    page.reload()
    reviews = saved(page, page.locator("#review [data-save]").first.click)
    assert reviews == "reviews.csv" and "'=1+1" in Path(reviews).read_text(encoding="utf-8")
    other = next(each for (each,) in query("select model from leaderboard where suite = 'demo-traces'") if each != name)
    assert f"reviews the replies of {key}/" in wildlife("review", f"demo-traces/{other}", reviews, exits=2)
    assert "Added 2 reviews" in wildlife("review", key, reviews)
    evaluate(key)
    decided = {row["task_id"]: row["review_decision"] for row in table(key, "scores") if row["review_decision"]}
    assert decided == {first: "wrong", second: "accept", last: "accept"}
    assert summary(key)["review_required"] == waiting - 3
    assert read_csv(run_folder(key) / "reviews.csv")[0]["checked_on"] == "Monday"


@pytest.fixture
def cards(workspace, page):
    """The cards of three suspect labels, in a browser."""
    sounds.golden()
    for name in "ab":
        model(name, adapter="onnx", path=str(sounds.classifier(name, [JAY] * 3 + TRUTHS[3:])))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["a", "b"])
    evaluate("s/a"), evaluate("s/b")
    marts.write_report(workspace)
    page.goto((workspace.reports / "s/mistakes.html").as_uri())
    return page.locator("#suspects article")


def decided(cards):
    return cards.evaluate_all("(cards) => cards.map((card) => card.dataset.decision ?? '')")


def test_a_click_never_takes_a_decision_back_unless_it_is_on_clear(cards, page):
    cards.first.locator("input").fill("House Wren")
    cards.first.get_by_role("button", name="Relabel").click()
    cards.nth(1).get_by_role("button", name="Leave out").dblclick()
    cards.last.get_by_role("button", name="Label is right").click()
    cards.last.get_by_role("button", name="Clear").dblclick()
    rows = read_csv(saved(page, page.locator("[data-save]").click))
    assert [(row["decision"], row["new_label"]) for row in rows] == [("relabelled", "House Wren"), ("left out", "")]


def test_u_takes_back_the_last_decision_and_p_plays_one_recording_at_a_time(cards, page):
    def after(keys):
        for key in keys:
            page.keyboard.press(key)
        return decided(cards)

    cards.first.focus()
    assert after("xu") == ["", "", ""]
    assert after("rxxu") == ["right", "left out", ""]
    assert after("kkx") == ["left out", "left out", ""]
    assert after("u") == ["right", "left out", ""]
    assert after("ju") == ["right", "", ""]
    page.evaluate("document.querySelectorAll('audio').forEach((audio) => { audio.loop = true })")
    after("pjp")
    page.wait_for_function("[...document.querySelectorAll('#suspects audio')].map((a) => +a.paused).join('') == '110'")
