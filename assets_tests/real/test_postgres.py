"""The manual's recipe for Dagster's history in a real PostgreSQL. `make test-real` installs it."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from assets_tests.support import manual, sounds
from assets_tests.support.files import run, write
from assets_tests.support.services import free_port

pytestmark = pytest.mark.slow
PASSWORD = "hunter2"


@pytest.fixture
def postgres():
    """Yields the port of a new server, and a function that runs one of its programs."""
    programs = Path(os.environ.get("WILDLIFE_TEST_TOOLS", ""), "postgres/bin")
    if not programs.is_dir():
        pytest.skip("`make test-real` installs PostgreSQL if micromamba is on PATH")
    pytest.importorskip("dagster_postgres")
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()  # it refuses to run as root

    with TemporaryDirectory() as folder:

        def call(program, *words, check=True):
            environment = {"PGDATA": f"{folder}/db", "PGPORT": str(port), "PGPASSWORD": PASSWORD}
            options = {"cwd": folder, "env": environment, "user": user, "text": True, "check": check}
            return subprocess.run([programs / program, *words], capture_output=True, **options).stdout

        if user:
            shutil.chown(folder, user)
        password = write(f"{folder}/password", PASSWORD)
        call("initdb", "--username=dagster", f"--pwfile={password}", "--auth=scram-sha-256", "--encoding=UTF8", "-N")
        call("pg_ctl", "start", "--log=log", "-o", f"-h 127.0.0.1 -k {folder} -F")
        try:
            yield port, call
        finally:
            call("pg_ctl", "stop", "--mode=immediate", "--silent", check=False)


def test_the_manuals_recipe_keeps_the_history_and_a_run_outlives_its_faults(postgres, with_marts):
    port, call = postgres
    page = (manual.ROOT / "docs/configuration.md").read_text("utf-8")
    write("dagster.yaml", "telemetry: {enabled: false}\n" + re.search(r"storage:\n  postgres:\n.*\n", page)[0])
    url = re.search(r"DAGSTER_POSTGRES_URL=([^\s`]+)", page)[1]
    url = url.replace("PASSWORD", PASSWORD).replace("db.internal", f"127.0.0.1:{port}")
    as_owner = ["--host=127.0.0.1", "--username=dagster"]
    call("createdb", *as_owner, "dagster")
    sounds.gated("base")

    def output_with(url):
        os.environ["DAGSTER_POSTGRES_URL"] = url
        output = run("wildlife", "run", "s/worse", exits=1).output
        assert "s/worse: regressed" in output and PASSWORD not in output
        return output

    assert "The UI will not show" not in output_with(url)
    runs = call("psql", *as_owner, "-Atc", "select status from runs where partition = 's/worse'")
    assert "FAILURE" in runs.split()
    assert "postgresql+psycopg2://" in output_with(url.replace("+psycopg2", ""))
    call("pg_ctl", "stop")
    assert "Check that PostgreSQL is running" in output_with(url)
