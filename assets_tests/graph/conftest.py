import shutil

import pytest

from assets_tests.support.browser import chromium, watched_page
from assets_tests.support.steps import evaluate
from wildlife_assets.core.workspace import Workspace


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's workspace with its report. Tests share it, so they only read it."""
    from wildlife_assets.demo import write_demo
    from wildlife_assets.warehouse.marts import write_report

    root = tmp_path_factory.mktemp("demo")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WILDLIFE_HOME", str(root))
        patch.delenv("WILDLIFE_REPORT_MEDIA", raising=False)
        for key, verdict in write_demo(Workspace.open()).items():
            assert evaluate(key).outcome == verdict
        write_report(Workspace.open())
    return Workspace(root)


@pytest.fixture
def own_demo(demo, home, monkeypatch):
    """A copy in the current folder, to change. Its warehouse has the marts, so dbt need not run."""
    monkeypatch.delenv("WILDLIFE_REPORT_MEDIA", raising=False)
    shutil.copytree(demo.data, home / "data")
    return Workspace.open()


# Not for the session: while Playwright lives, no other test can start an event loop.
@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened
