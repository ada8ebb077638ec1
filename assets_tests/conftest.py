import os
import re
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from assets_tests.support.browser import chromium, watched_page
from assets_tests.support.providers import Providers
from assets_tests.support.steps import evaluate
from wildlife_assets.config.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_NEED_THE_GRAPH = ["graph/*", "warehouse/*", "reports/site/*", "acceptance/test_graph_*"]
collect_ignore_glob = _NEED_THE_GRAPH if sys.version_info < (3, 11) else []

# Nothing listens there, so a test that forgot its stand-in fails instead of reaching a real service.
NOWHERE = "http://127.0.0.1:9"


def pytest_make_parametrize_id(val, argname):
    """Keeps bytes out of test ids. Archives hold the time, and every worker must collect the same ids."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty workspace as the current folder, and an environment without the developer's keys."""
    before = dict(os.environ)
    for name in before:
        if re.search(
            r"(?i)^(AWS|DAGSTER|BOSON|GITHUB)_|_(API_KEY|BASE_URL|MODEL|REGION|PROXY)$|^WILDLIFE_(?!TEST_|LIVE_)", name
        ):
            del os.environ[name]
    os.environ.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_ENDPOINT_URL=NOWHERE,
        INATURALIST_BASE_URL=NOWHERE,
        INATURALIST_INTERVAL_S="0",
        WILDLIFE_CSI_REPO=NOWHERE,
        DAGSTER_DISABLE_TELEMETRY="1",
        ORT_DISABLE_TELEMETRY="1",
    )
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture
def providers(home):
    with Providers() as server:
        os.environ.update(
            INATURALIST_BASE_URL=f"{server.url}/inat", AWS_ENDPOINT_URL_BEDROCK_RUNTIME=server.url, TEST_KEY=server.KEY
        )
        yield server


def _folder(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name a folder of {what}")
    return Path(os.environ[variable])


@pytest.fixture
def real_data():
    return _folder("WILDLIFE_TEST_DATA", "real recordings, photos and labels")


@pytest.fixture
def birdnet(home, tmp_path_factory, worker_id):
    """The weights' folder. The tests of one run share their cache of outputs, so a recording is inferred once."""
    weights = _folder("WILDLIFE_TEST_WEIGHTS", "BirdNET weights (see assets_tests/fetch_birdnet.py)")
    own = tmp_path_factory.getbasetemp()
    (shared := (own if worker_id == "master" else own.parent) / "birdnet-outputs").mkdir(exist_ok=True)
    (home / "data/cache").mkdir(parents=True)
    (home / "data/cache/outputs").symlink_to(shared)
    return weights


@pytest.fixture
def upstream_clone(home):
    """A folder that is served over HTTP in place of the public Wildlife CSI repository."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=home / "clone"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    os.environ["WILDLIFE_CSI_REPO"] = f"http://127.0.0.1:{server.server_port}"
    yield home / "clone"
    server.shutdown()
    server.server_close()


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
