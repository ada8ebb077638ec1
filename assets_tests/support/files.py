"""Writing configs and tables, and running the installed commands."""

import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import yaml

from assets_tests.support import forks

BIN = Path(sys.executable).parent


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_csv(path, rows):
    with write(path, "").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def read_csv(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def read_json(path):
    return json.loads(Path(path).read_text())


def suite(name, **keys):
    return write(f"configs/suites/{name}.yaml", yaml.safe_dump(keys))


def model(name, **keys):
    return write(f"configs/models/{name}.yaml", yaml.safe_dump(keys))


def start(program, *arguments):
    command = [BIN / program, *map(str, arguments)]
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def run(program, *arguments, exits=0, timeout=600, new_python=False):
    """Runs an installed command in a forked process. Pass `new_python` where Python's own start is under test."""
    command = [str(BIN / program), *map(str, arguments)]
    if new_python:
        done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    else:
        done = forks.run_script(command, timeout)
    done.output = done.stdout + done.stderr
    assert done.returncode == exits, done.output[-4000:]
    assert "Traceback" not in done.output and "Stack Trace" not in done.output, done.output[-4000:]
    return done


def materialize(key, *arguments, **options):
    selection = ["-m", "wildlife_assets.definitions", "--select", "*", "--partition", key]
    return run("dagster", "asset", "materialize", *selection, *arguments, **options)


def query(sql, *parameters):
    import duckdb

    with duckdb.connect("data/warehouse.duckdb", read_only=True) as db:
        return db.execute(sql, parameters).fetchall()
