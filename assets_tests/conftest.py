import gc
import os
import re
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from assets_tests.support.browser import chromium, watched_page
from assets_tests.support.providers import Providers
from assets_tests.support.steps import evaluate
from wildlife_assets.config.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

_NEED_THE_GRAPH = ["graph", "warehouse/*", "reports/site/*", "acceptance/test_graph_*"]
collect_ignore_glob = _NEED_THE_GRAPH if sys.version_info < (3, 11) else []

# Nothing listens there, so a test that forgot its stand-in fails instead of reaching a real service.
NOWHERE = "http://127.0.0.1:9"
_SLOW_FIXTURES = {"browser", "s3_server", "dvc", "birdnet"}
_MEMORY, _ROOM_NEEDED = Path("/dev/shm"), 4 * 10**9


def pytest_configure():
    # The product syncs each reply to the disk, and Dagster each event. In memory that costs nothing.
    if _MEMORY.is_dir() and os.access(_MEMORY, os.W_OK) and shutil.disk_usage(_MEMORY).free > _ROOM_NEEDED:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(_MEMORY))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # The longest test mostly waits for Dagster's daemon. Started late, it would end alone beside an idle core.
    items.sort(key=lambda item: item.path.name != "test_graph_ui.py")


def pytest_collection_finish():
    """Spares the garbage collector from walking all that has been imported, again and again."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)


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


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id):
    """A folder that all the workers of this run see."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture
def birdnet(home, shared_folder):
    """The weights' folder. The tests of one run share their cache of outputs, so a recording is inferred once."""
    weights = _folder("WILDLIFE_TEST_WEIGHTS", "BirdNET weights (see assets_tests/fetch_birdnet.py)")
    shared = shared_folder / "birdnet-outputs"
    shared.mkdir(exist_ok=True)
    (home / "data/cache").mkdir(parents=True)
    (home / "data/cache/outputs").symlink_to(shared)
    return weights


@pytest.fixture(scope="session")
def s3_server():
    """The owner's client of the S3 server that this process's tests share. See `s3.bucket`."""
    from assets_tests.support import s3

    with s3.server() as client:
        yield client


@pytest.fixture
def upstream_clone(home):
    """A folder that is served over HTTP in place of the public Wildlife CSI repository."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=home / "clone"))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    os.environ["WILDLIFE_CSI_REPO"] = f"http://127.0.0.1:{server.server_port}"
    yield home / "clone"
    server.shutdown()
    server.server_close()


def _built_once(root, build):
    """Returns the workspace at `root`, which the first worker to need it fills with `build`."""
    done = root.with_suffix(".done")
    with FileLock(root.with_suffix(".lock")), pytest.MonkeyPatch.context() as patch:
        if not done.exists():
            shutil.rmtree(root, ignore_errors=True)
            (root / "data").mkdir(parents=True)
            patch.setenv("WILDLIFE_HOME", str(root))
            patch.delenv("WILDLIFE_REPORT_MEDIA", raising=False)
            build(Workspace.open())
            done.touch()
    return Workspace(root)


@pytest.fixture(scope="session")
def empty_warehouse(shared_folder):
    """A warehouse file with no rows, in which dbt has built the marts."""
    from wildlife_assets.warehouse.marts import build_marts

    return _built_once(shared_folder / "marts", build_marts).warehouse


@pytest.fixture
def with_marts(empty_warehouse, home):
    """Gives the current folder a warehouse that has the marts, so that dbt need not run."""
    (home / "data").mkdir(exist_ok=True)
    shutil.copy(empty_warehouse, home / "data")


@pytest.fixture(scope="session")
def demo(shared_folder, empty_warehouse):
    """The demo's workspace with its report. Tests share it, so they only read it."""
    from wildlife_assets.demo import write_demo
    from wildlife_assets.warehouse.marts import write_report

    def build(workspace):
        shutil.copy(empty_warehouse, workspace.warehouse)
        for key, verdict in write_demo(workspace).items():
            assert evaluate(key).outcome == verdict
        write_report(workspace)

    return _built_once(shared_folder / "demo", build)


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
