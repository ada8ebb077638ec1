"""The manual's examples work as printed, and its links lead somewhere. support/manual.py says how blocks are marked."""

import re
import sys
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from assets_tests.support import manual, reader_folder
from assets_tests.support.files import write
from assets_tests.support.github import pull_request
from assets_tests.support.manual import ROOT
from wildlife_assets.config.workspace import Workspace

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
NOT_GUIDES = [f"docs/{name}.md" for name in ("architecture", "development", "limits")]
GUIDES = [page for page in PAGES if page not in NOT_GUIDES]
ONE_WORKSPACE = ["docs/configuration.md", "docs/warehouse.md", "docs/report.md"]
WITH_OWN_TEST = ["README.md", "docs/baselines.md", *ONE_WORKSPACE]
NEEDS_THE_GRAPH = re.compile(r"wildlife (run|promote|accept|report)|dagster|import duckdb")


@pytest.fixture
def follow(providers, request):
    """`follow(page)` does what a page says, in a folder that has the files that a reader would have."""
    reader_folder.fill()
    reader_folder.serve(providers)

    def before(step):
        if NEEDS_THE_GRAPH.match(step) and not Path("data/warehouse.duckdb").exists():
            if sys.version_info < (3, 11):
                pytest.skip("the rest of the page needs the graph")
            request.getfixturevalue("with_marts")

    return partial(manual.follow, replacements={"http://127.0.0.1:8000": providers.url}, before=before)


@pytest.mark.slow
def test_the_readme_works_in_a_shell(follow, providers):
    follow("README.md", in_shell=True)
    assert "<audio" in Path("report.html").read_text(encoding="utf-8")
    assert len(providers.calls) == len([*Path("golden").glob("*/*"), *Path("photos").glob("*/*")])
    assert {call.headers["authorization"] for call in providers.calls} == {f"Bearer {providers.KEY}"}


@pytest.mark.parametrize("page", [page for page in GUIDES if page not in WITH_OWN_TEST])
def test_a_guide_works_in_a_new_folder(follow, page):
    follow(page)


@pytest.mark.slow
def test_the_graphs_guides_work_one_after_another(follow):
    for page in ONE_WORKSPACE:
        follow(page)
    assert Path("figures/confusion-dark.svg").exists()
    request = weekly_run_request()
    assert request.partition_key == "weekly/gemini" and request.run_config["ops"]["predictions"]["config"]["fresh"]


def weekly_run_request():
    import dagster as dg

    from wildlife_assets.graph.build import build_definitions

    definitions = build_definitions(Workspace.open())
    context = dg.build_schedule_context(repository_def=definitions.get_repository_def())
    (request,) = definitions.resolve_schedule_def("run_weekly").evaluate_tick(context).run_requests
    return request


def test_the_pull_request_gets_its_comment(follow):
    with pull_request() as pull:
        follow("docs/baselines.md")
    assert ["# REGRESSED" in comment["body"] for comment in pull.comments] == [True]


@pytest.mark.parametrize("page", GUIDES)
def test_a_guide_opens_with_an_example_that_a_test_runs(page):
    blocks = manual.blocks(page)
    assert any(block.section <= 1 and (block.is_run_here or "run-by" in block.marks) for block in blocks)
    for block in blocks:
        assert block.language and set(block.marks) <= {"file", "not-run", "run-by"}, block.place
        assert all(block.marks.values()), f"{block.place} has a mark without its value or reason."
        if test := block.marks.get("run-by"):
            assert f'commands_for(__file__, "{page}")' in Path(__file__).with_name(test).read_text(), block.place


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    def is_broken(link):
        target = (ROOT / page).parent / link.path if link.path else ROOT / page
        return not target.exists() or (link.fragment and link.fragment not in manual.anchors(target))

    assert [link.geturl() for link in map(urlsplit, manual.links(page)) if not link.scheme and is_broken(link)] == []


def test_pages_that_the_source_names_exist():
    named = manual.pages_named_in_source()
    assert ("constraints.txt", "docs/development.md", "") in named
    assert [
        (source, page, anchor)
        for source, page, anchor in named
        if page not in PAGES or (anchor and anchor not in manual.anchors(page))
    ] == []


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= set(manual.links("README.md"))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("```sh\nfalse\n```", "false"),
        ("```sh\ntrue   # exits 1\n```", "true"),
        ("```sh\necho F1 0.5\n```\n```text\nF1 0.6\n```", "F1 0.6"),
        ("```sh\necho one\necho two\n```\n```text\ntwo\no…\n```", "o…"),
        ("```sh not-run=slow\necho one\n```\n```text\none\n```", "is not run"),
    ],
)
def test_a_page_that_is_wrong_fails(text, fault):
    with pytest.raises(AssertionError, match=fault):
        manual.follow(write("page.md", text).absolute(), {}, before=lambda step: None)
