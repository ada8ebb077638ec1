import pytest

from wildlife_assets.config.workspace import Workspace


@pytest.fixture
def workspace(with_marts):
    """A workspace with no runs."""
    return Workspace.open()
