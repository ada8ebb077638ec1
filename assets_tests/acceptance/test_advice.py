"""What a message advises can be done, by the command that gave it and in the state that it was given in."""

import ast
import errno
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

import wildlife_assets
from assets_tests.support import listeners, sounds
from assets_tests.support.files import BIN, model, read_json, suite, write
from assets_tests.support.providers import error
from assets_tests.support.steps import evaluate, partition
from wildlife_assets.cli import csi, model_eval, wildlife
from wildlife_assets.core.errors import explain

APPS = {"wildlife": wildlife.app, "csi": csi.app, "orpheus-model-eval": model_eval.app}
GATE = "orpheus-model-eval --dataset golden --model"


def call(line, exits):
    program, *arguments = shlex.split(line)
    done = CliRunner().invoke(APPS[program], arguments)
    assert done.exit_code == exits and "Traceback" not in done.output, done.output
    return done.output


def texts():
    """Yields each text of the source, with X for what is filled in."""
    for path in Path(wildlife_assets.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.JoinedStr):
                yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def test_every_command_that_the_source_spells_out_exists_with_its_flags():
    spelled = {line for text in texts() for line in re.findall(r"`((?:wildlife|csi) [a-z]+[^`]*)`", text)}
    assert len(spelled) > 15
    for program, name, *rest in map(str.split, spelled):
        command = typer.main.get_command(APPS[program]).commands[name]
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {word for word in rest if word.startswith("--")} <= flags, (program, name, rest)


def into_a_closed_pipe(line, *, errors_too=False):
    reader, writer = os.pipe()
    os.close(reader)
    program, *arguments = line.split()
    with os.fdopen(writer, "wb") as pipe:
        stderr = pipe if errors_too else subprocess.PIPE
        return subprocess.run([BIN / program, *arguments], stdout=pipe, stderr=stderr, text=True)


def test_a_closed_pipe_leaves_the_verdict_and_its_exit_code_alone():
    sounds.gated("base")
    blocked = f"{GATE} models/worse.onnx --baseline models/base.onnx --json r.json"
    for line, errors_too in ((blocked, True), (f"{blocked} --output /dev/stdout", False)):
        done = into_a_closed_pipe(line, errors_too=errors_too)
        assert done.returncode == 1 and "error" not in (done.stderr or "").lower()
        assert read_json("r.json")["verdict"] == "regressed"
    evaluate("s/worse")
    for line, code in (("wildlife compare s/base s/worse", 1), ("csi models", 0)):
        done = into_a_closed_pipe(line)
        assert (done.returncode, done.stderr) == (code, "")
    assert into_a_closed_pipe("wildlife status nothing", errors_too=True).returncode == 2


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EPIPE, errno.EACCES, errno.ENOENT, errno.EMFILE])
def test_only_a_full_disk_is_blamed_on_the_free_space(number):
    assert ("free space" in explain(OSError(number, os.strerror(number)))) == (number == errno.ENOSPC)


def test_the_gate_advises_no_retry_flag_since_it_has_none(providers):
    listeners.birds(providers, 60)
    model("m", **providers.config(retries=0))
    right, providers.answer = providers.answer, lambda call: error(500)
    line = f"{GATE} configs/models/m.yaml --save-baseline b.json"
    said = call(line, 2)
    assert "run the same command again" in said and "--retry-failed" not in said
    providers.answer = right
    call(line, 0)


@pytest.mark.parametrize("content", [None, "", '{"answers": <<<<<<<', '{"another": "thing"}', "not JSON"])
def test_the_advice_to_save_a_baseline_works_whatever_lies_in_its_place(content):
    sounds.gated("golden/baseline.json")
    if content is not None:
        write("golden/baseline.json", content)
    said = call(f"{GATE} models/worse.onnx --json r.json", 2)
    assert (
        ("move it" in said)
        == ("move it" in evaluate("s/base").reason)
        == (content in ('{"another": "thing"}', "not JSON"))
    )
    if "move it" in said:
        Path("golden/baseline.json").rename("elsewhere.json")
    advised = re.search(r"`(orpheus-model-eval .*)`", read_json("r.json")["reason"])[1]
    call(advised.replace("TRUSTED_MODEL", "models/base.onnx"), 0)
    call(f"{GATE} models/worse.onnx", 1)


def test_promote_is_not_advised_where_it_may_not_write():
    sounds.gated("../outside.json")
    said = evaluate("s/base").reason
    assert "wildlife promote" not in said and "inside the workspace" in said
    sounds.gated("inside.json")
    assert "`wildlife promote s/base`" in evaluate("s/base").reason
    assert partition("s/base").promote().exists()


def test_a_baselines_fault_is_mended_by_running_that_model_afresh():
    sounds.golden()
    sounds.crow_models()
    line = f"{GATE} models/worse.onnx --task detection --baseline models/base.onnx"
    call(line, 1)
    (folder,) = Path("data/evaluations").glob("base*/*-0001")
    (folder / "segment_scores.npz").unlink()
    write(next(folder.glob("windows/*")), "junk")
    assert "as the --model of `orpheus-model-eval`" in call(line, 2)
    call(f"{GATE} models/base.onnx --task detection --fresh", 2)  # it has no baseline of its own
    call(line, 1)


def test_a_run_is_not_advised_for_a_name_that_cannot_be_run():
    sounds.gated("base")
    assert "`wildlife run s/base`" in call("wildlife export s/base out", 2)
    for target in ("t", "s/bass"):
        assert "wildlife run " not in call(f"wildlife export {target} out", 2)
    assert "`wildlife review s/MODEL REVIEWS`" in call("wildlife review s r.csv", 2)


def test_an_old_python_says_which_advice_needs_a_later_one(monkeypatch):
    sounds.gated("base")
    assert ("Python 3.11" in call("wildlife export s out", 2)) == (sys.version_info < (3, 11))
    for name in ("console.GRAPH_PYTHON", "targets.GRAPH_PYTHON"):
        monkeypatch.setattr(f"wildlife_assets.cli.{name}", (3, 99))
    monkeypatch.setitem(sys.modules, "wildlife_assets.graph.build", None)
    for line in ("export s out", "heatmap s/base", "thresholds s/base", "review s/base r.csv"):
        assert "Use Python 3.99 or later for `wildlife run`" in call(f"wildlife {line}", 2)
    suite("s", models=["base"])
    assert "`dataset` is missing" in call("wildlife thresholds s/base", 2)


def test_in_place_works_after_the_copy_that_advises_it():
    sounds.gated("base")
    write("d.csv", f"path,decision,new_label\naudio/00.wav,relabelled,{sounds.JAY}\n")
    assert "pass --in-place" in call("wildlife relabel s d.csv", 0)
    call("wildlife relabel s d.csv --in-place", 0)
    assert Path("golden/manifest.csv").read_bytes() == Path("golden/manifest.corrected.csv").read_bytes()
