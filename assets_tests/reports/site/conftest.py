import shutil

import pytest

from wildlife_assets.config.workspace import Workspace


@pytest.fixture
def workspace(demo, home):
    """A workspace with no runs. Its warehouse has the marts, so dbt need not run."""
    (home / "data").mkdir()
    shutil.copy(demo.warehouse, home / "data")
    return Workspace.open()
