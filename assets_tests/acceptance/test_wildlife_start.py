"""What `wildlife` does before any work, on every Python."""

import subprocess
import sys

import pytest
from typer.testing import CliRunner

from wildlife_assets.cli.wildlife import app

HELP = """
import sys
from wildlife_assets.cli.wildlife import app
for command in [[], *([each.callback.__name__] for each in app.registered_commands)]:
    app([*command, "--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-c", HELP], capture_output=True, text=True, check=True)
    assert done.stdout.count("Usage:") == len(app.registered_commands) + 1
    assert not {"dagster", "duckdb", "numpy", "boto3", "httpx", "yaml"} & set(done.stderr.split())


@pytest.mark.parametrize("command", ["run s", "demo", "promote s/m", "report", "rebuild"])
def test_the_graphs_commands_name_the_python_that_they_need(command, monkeypatch):
    monkeypatch.setattr("wildlife_assets.cli.targets.GRAPH_PYTHON", (3, 99))
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == 2 and "needs Python 3.99 or later" in result.output
