import pytest

from assets_tests.support.ui import Ui
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.history import open_history


@pytest.fixture
def ui():
    with open_history(Workspace.open()) as instance:
        yield Ui(instance)
