"""The report's pages in Chromium, from disk. `watched_page` fails on a console error or an outside request."""

import json
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import pytest
from statsmodels.stats.contingency_tables import mcnemar

from assets_tests.support.browser import PHONE, off_screen, wait_for_charts, watched_page
from assets_tests.support.stored import by_model
from wildlife_assets.warehouse import marts

PAGES = ("index", "species", "mistakes", "explorer")
HOSTILE = "</script><img src=x onerror=alert(1)><b class=planted>%{x}'\"&lt;"
CHARTS = {"accuracy", "cost", "difficulty", "trace", "location_basis", "class", "latency", "calibration"}
CHARTS |= {"balance", "letters", "changes", "f1", "over_time"}


def visit(page, workspace, name):
    page.goto((workspace.reports / f"{name}.html").as_uri())
    wait_for_charts(page)


def plotted(page, chart):
    return page.locator(f"[data-chart={chart}]:visible").evaluate("({data, layout}) => ({data, layout})")


def test_the_demo_fills_every_chart_and_each_page_fits_a_phone(demo, browser):
    filled = set()
    with watched_page(browser, viewport=PHONE, color_scheme="dark") as page:
        for path in sorted(demo.reports.rglob("*.html")):
            page.goto(path.as_uri())
            wait_for_charts(page)
            assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path
            assert not off_screen(page), path
            assert "synthetic data" in page.inner_text("main")
            charts = page.locator(".chart:has(.point, .hm image, .js-fill)")
            filled.update(charts.evaluate_all("charts => charts.map((chart) => chart.dataset.chart)"))
            for link in page.locator("a").evaluate_all("links => links.map((link) => link.href)"):
                assert Path(unquote(urlsplit(link).path)).is_file(), link
    assert filled == CHARTS


def test_the_overview_shows_the_stored_figures(demo, page):
    visit(page, demo, "demo-traces/index")
    summaries = {model: row for model, (row,) in by_model(demo, "demo-traces", "run_summaries").items()}
    ranked = sorted(summaries, key=lambda model: -summaries[model]["accuracy"])
    for row, model in zip(page.locator(".leaderboard tbody tr").all_inner_texts(), ranked, strict=True):
        assert model in row and "{accuracy_low:.1%} to {accuracy_high:.1%}".format(**summaries[model]) in row
        assert ("provisional" in row) == bool(summaries[model]["review_required"])
    accuracy, cost = plotted(page, "accuracy"), plotted(page, "cost")
    assert accuracy["data"][0]["x"] == [summaries[model]["accuracy"] for model in ranked]
    assert accuracy["layout"]["shapes"][0]["x0"] == 1 / 48 and cost["layout"]["xaxis"]["type"] == "log"
    assert [point["x"][0] for point in cost["data"]] == pytest.approx([summaries[m]["cost_usd"] * 2.5 for m in ranked])
    assert [point["text"] for point in cost["data"]] == [[model] for model in ranked]
    assert page.inner_text("#value").startswith(f"The best value is {ranked[1]},")
    assert "ungated: scored, but compared with no baseline" in page.inner_text("#leaderboard")
    assert sum(plotted(page, "difficulty")["data"][0]["y"]) == 400
    scores = by_model(demo, "demo-traces", "scores")
    first, second = ({row["task_id"] for row in scores[model] if row["correct"]} for model in ranked[:2])
    p = mcnemar([[0, len(first - second)], [len(second - first), 0]], exact=True).pvalue
    assert f"could be noise (p = {p:.3f})" in page.inner_text(".lead")
    gaps = page.locator(".gaps tbody tr").first.locator("td")
    assert [gap.get_attribute("class") for gap in gaps.all()] == [None, None, "real", "real", "real"]
    task = json.loads((demo.demo / "demo-traces/tasks.jsonl").read_text().splitlines()[0])
    assert {task["system_prompt"], task["user_prompt"]} <= set(page.locator("#prompts pre").all_inner_texts())


def test_the_theme_follows_the_system_then_the_reader(demo, page):
    def colours():
        wait_for_charts(page)
        return page.evaluate("getComputedStyle(document.body).backgroundColor"), plotted(page, "accuracy")["layout"][
            "paper_bgcolor"
        ]

    visit(page, demo, "index")
    page.evaluate("document.querySelectorAll('section:not(:first-of-type)').forEach((section) => section.remove())")
    light = colours()
    page.emulate_media(color_scheme="dark")
    page.wait_for_selector("[data-theme=dark]")
    assert (light, colours()) == (("rgb(255, 255, 255)", "#ffffff"), ("rgb(20, 25, 31)", "#14191f"))
    page.click("#theme")
    visit(page, demo, "demo/index")
    assert colours() == light
    assert page.locator(".leaderboard tr:has(.tag) a").all_inner_texts() == ["demo-v1"]


def test_species_open_on_the_regression_and_follow_the_picker(demo, page):
    visit(page, demo, "demo/species")
    before, after = plotted(page, "changes")["data"]
    assert (page.input_value("#model"), before["x"][0], after["x"][0]) == ("demo-v3", 1, 0)
    page.select_option("#model", "demo-v2")
    page.reload()
    wait_for_charts(page)
    assert plotted(page, "changes")["layout"]["yaxis"]["ticktext"] == ["▲ Synthetic Warbler (20)"]
    visit(page, demo, "demo-traces/species")
    assert page.locator(".heatmap:visible rect[rx]").count() == 15 * 16
    page.fill("[data-filter]:visible", "fictoLUTRA")
    assert page.locator("table.species tbody tr:visible").count() == 3


def test_examples_have_media_that_the_browser_can_decode(demo, page):
    visit(page, demo, "demo/mistakes")
    assert "behind a regression" in page.locator("article").first.inner_text()
    duration = (
        "(audio) => new Promise((done) => { audio.onloadedmetadata = () => done(audio.duration); audio.load(); })"
    )
    assert page.locator("audio").first.evaluate(duration) == pytest.approx(2, abs=0.2)
    visit(page, demo, "demo-traces/mistakes")
    widths = "images => Promise.all(images.map((i) => ((i.loading = 'eager'), i.decode().then(() => i.naturalWidth))))"
    assert page.locator("#examples img").evaluate_all(widths) == [240] * 24
    assert page.locator("#suspects img").count() == page.locator("#suspects article").count() > 24
    assert set(page.locator("figcaption").all_text_contents()) == {"Drawn by the demo"}
    truth, answer = page.locator("#shared tbody tr").first.locator("td").all_inner_texts()[:2]
    page.locator("#shared tbody a").first.click()
    assert page.inner_text("#panel h2") == f"{truth} → {answer}"


def test_html_in_labels_replies_credits_and_prompts_stays_text(own_demo, page):
    planted = json.dumps(HOSTILE)[1:-1]
    for path in own_demo.runs.rglob("_tables/*.jsonl"):
        rows = path.read_text()
        for plain in ("Fictolepus ", "Synthetic Thrush", "I will go with", "Drawn by", "Utopia", "made by the demo"):
            rows = rows.replace(plain, planted + plain)
        path.write_text(rows)
    marts.write_report(own_demo)
    for name in ("index", *(f"{suite}/{each}" for suite in ("demo", "demo-traces") for each in PAGES)):
        visit(page, own_demo, name)
        if name.endswith("explorer"):
            page.fill("#search", "onerror")
            assert HOSTILE in page.inner_text("#matches")
            page.press("#search", "Enter")
        assert HOSTILE in page.inner_text("main"), name
        assert not page.locator("img[src=x], .planted").count(), name
        if name.endswith(("/index", "species")):
            assert any(HOSTILE[:20] in label for label in page.locator(".chart .ytick").all_text_contents()), name
    drawings = [ElementTree.parse(path) for path in own_demo.reports.rglob("*.svg")]
    tags = {node.tag.partition("}")[2] for drawing in drawings for node in drawing.iter()}
    assert tags == {"svg", "title", "rect", "text", "g"}
