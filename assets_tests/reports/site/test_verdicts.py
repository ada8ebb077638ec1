"""The verdict's page, on the site and as one file, and the mistakes that are tagged as behind it."""

import os
import re
import shutil
from pathlib import Path

from typer.testing import CliRunner

from assets_tests.support import sounds
from assets_tests.support.browser import PHONE, off_screen
from assets_tests.support.files import model, read_csv, suite, write, write_csv
from assets_tests.support.sounds import CROW, JAY, TRUTHS, WREN
from assets_tests.support.steps import evaluate, partition
from wildlife_assets.cli.model_eval import app
from wildlife_assets.verdicts.verdict import unreached
from wildlife_assets.warehouse import marts


def gate(*options, exits):
    done = CliRunner().invoke(app, [*options, "--dataset", "golden", "--output", "report.html"])
    assert done.exit_code == exits, done.output
    return Path("report.html").read_text(encoding="utf-8")


def test_the_site_and_the_file_have_one_page_and_mistakes_tags_its_list(workspace, page):
    sounds.gated("baseline.json", ["base", "worse"])
    rows = read_csv("golden/manifest.csv")
    write_csv("golden/manifest.csv", [{**row, "site": "north" if n < 20 else "south"} for n, row in enumerate(rows)])
    keys = {"models": ["base", "worse"], "gate": {"baseline": "baseline.json"}, "slices": ["site"]}
    suite("s", dataset={"kind": "golden", "path": "golden"}, **keys)
    evaluate("s/base"), partition("s/base").promote()
    shutil.rmtree("data/runs/s/base")
    evaluate("s/worse")
    marts.write_report(workspace)
    gate("--model", "configs/models/worse.yaml", "--baseline", "baseline.json", exits=1)
    behind, texts = ["audio/16.wav", "audio/22.wav", "audio/36.wav"], []
    page.set_viewport_size(PHONE)
    for path in (workspace.reports / "s/verdict-worse.html", workspace.root / "report.html"):
        page.goto(path.as_uri())
        assert page.locator("h1").count() == 1 and page.inner_text("h1").startswith("Blocked")
        assert page.locator("h2").all_inner_texts() == [
            "May I ship it?",
            "What changed",
            "How sure is this?",
            "What to do next",
            "Each species' change",
            "The two models",
            "Recordings that broke (3)",
            "Details",
        ]
        assert "Accuracy\t88.0%\t82.0%" in page.inner_text("#models")
        assert page.inner_text(".changes .regressed .figure") == "0.850 → 0.780 -0.070"
        cards = page.locator("#broke figure")
        assert cards.locator("code").all_inner_texts() == behind and cards.locator("audio").count() == 3
        assert cards.first.locator("dd").all_inner_texts()[1:] == [
            f"✓ American Crow ({CROW}) score 0.953",
            "✗ Engine score 0.953",
        ]
        assert not page.locator("#details table:visible").count() and not off_screen(page)
        texts.append([page.text_content(part) for part in ("#changed", "#sure", "#changes", "#broke", "#trust")])
    assert texts[0] == texts[1]
    page.goto((workspace.reports / "s/mistakes.html").as_uri())
    assert page.locator("article:has(.tag) .file code").all_inner_texts() == behind
    page.goto((workspace.reports / "s/index.html").as_uri())
    assert page.locator("#columns tbody tr").first.locator("td").all_text_contents() == [
        "south",
        "30",
        "▼ 0.833 from 0.900",
    ]
    assert not page.locator("#cost, #prompts, #history, #difficulty").count()


def test_every_blocked_species_gets_evidence_and_a_cut_list_says_so(workspace, page):
    truths = [CROW] * 110 + [JAY] * 2 + [WREN] * 8
    sounds.golden(truths)
    for name, answers in (("old", truths), ("new", ["Engine"] * 112 + truths[112:])):
        model(name, adapter="onnx", path=str(sounds.classifier(name, answers)))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["new"], gate={"baseline": "old"})
    evaluate("s/new")
    os.environ["WILDLIFE_REPORT_MEDIA"] = "off"
    marts.write_report(workspace)
    report = partition("s/new").report_path.read_text(encoding="utf-8")
    assert re.findall(r"(?m)^## (.*)", report)[:4] == [
        "The models",
        "Falls past the threshold (2)",
        "Recordings that broke (112)",
        "How far to trust this verdict",
    ]
    listed = report.partition("that broke (112)")[2].partition("\n## ")[0]
    assert "audio/111.wav" in listed and "These are 50 of 112" in listed and "So both can hold" in report
    assert len(set(re.findall(r"(?m)^\| (audio/\d+\.wav)", report))) == 112
    page.goto((workspace.reports / "s/verdict-new.html").as_uri())
    assert page.locator(".broke > summary").all_inner_texts() == [
        f"American Crow ({CROW}): 110 newly missed ▼ blocks",
        f"Blue Jay ({JAY}): 2 newly missed ▼ blocks",
    ]
    assert page.locator(".broke h3").all_inner_texts() == ["Misses: the first 98 of 110"]
    page.goto((workspace.reports / "s/mistakes.html").as_uri())
    assert "These are 48 of 112" in page.inner_text("#regressions") and "audio/111.wav" in page.inner_text(
        "#regressions"
    )


def test_the_file_obeys_the_switch_for_media_and_is_withdrawn_like_any_report():
    sounds.golden(), sounds.crow_models()
    worse, base = ["--model", "models/worse.onnx"], ["--baseline", "models/base.onnx"]
    assert "data:audio/mpeg" in gate(*worse, *base, exits=1)
    os.environ["WILDLIFE_REPORT_MEDIA"] = "off"
    silent = gate(*worse, *base, exits=1)
    assert "base64" not in silent and "audio/16.wav" in silent and "switched off" in silent
    assert "<h1>Passed" in gate("--model", "models/better.onnx", *base, exits=0)
    assert "<h1>Incomplete" in gate(*worse, *base, "--json", "golden/manifest.csv", exits=2)


def test_verdicts_of_an_earlier_release_and_files_whose_names_are_not_utf_8_get_their_pages(workspace, page):
    shutil.copytree(Path(__file__).parents[2] / "fixtures/format-1/data/runs/birds", "data/runs/birds")
    for number, truth in enumerate(TRUTHS):
        write(os.fsdecode(f"golden/{truth}/{number}".encode() + b"\xe9.wav"), sounds.level(number))
    for name, path in sounds.crow_models().items():
        model(name, adapter="onnx", path=str(path))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["worse"], gate={"baseline": "base"})
    evaluate("s/worse")
    marts.write_report(workspace)
    page.goto((workspace.reports / "birds/verdict-worse.html").as_uri())
    assert page.inner_text("h1") == "Blocked birds/worse" and page.locator(".changes .regressed").count()
    assert ".wav" in page.inner_text("#details") and "Tasks hash" in page.text_content("#details")
    for name, cards in (("verdict-worse", "#broke"), ("mistakes", "#regressions")):
        page.goto((workspace.reports / f"s/{name}.html").as_uri())
        assert "16é.wav" in page.inner_text(cards) and page.locator(f"{cards} audio").count() == 3


def test_species_opens_on_the_model_of_the_verdict_and_the_home_page_has_each_reason_whole(own_demo, page):
    for name in ("demo-v1", "demo-v2"):
        page.goto((own_demo.reports / f"demo/verdict-{name}.html").as_uri())
        page.get_by_role("link", name="Species", exact=True).click()
        page.wait_for_url("**/species.html#*")
        assert page.input_value("#model") == name
    store = partition("demo/demo-v3")
    store.store(unreached("A long reason. " * 60 + "Its caveat."))
    marts.write_report(own_demo)
    page.goto((own_demo.reports / "index.html").as_uri())
    assert (
        "Its caveat." in page.inner_text("#suite-demo")
        and page.locator("#suite-demo .tag", has_text="baseline").count() == 1
    )
