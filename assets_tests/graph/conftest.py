import json

import pytest

from assets_tests.support.ui import Ui
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.history import open_history
from wildlife_assets.warehouse import expectations

_PROBLEMS_BY_TABLE = {}


@pytest.fixture(autouse=True)
def each_table_is_validated_once(monkeypatch):
    """Most of these tests have the same tasks, for which Great Expectations would take a quarter of each run."""
    validate = expectations._validate

    def once(table):
        key = json.dumps(table)
        if key not in _PROBLEMS_BY_TABLE:
            _PROBLEMS_BY_TABLE[key] = validate(table)
        return _PROBLEMS_BY_TABLE[key]

    monkeypatch.setattr(expectations, "_validate", once)


@pytest.fixture
def ui():
    with open_history(Workspace.open()) as instance:
        yield Ui(instance)
