"""Golden sets that live outside the repository: on S3, in Git LFS and in DVC."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from assets_tests.support import s3, sounds
from assets_tests.support.csi_suite import BUCKET
from assets_tests.support.files import model, read_csv, run, suite, write, write_csv
from assets_tests.support.sounds import CROW, JAY
from assets_tests.support.steps import evaluate, gate_run, summary
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import sha256_file

URI = f"s3://{BUCKET}/sets/golden"
MODEL = "models/m.onnx"


@pytest.fixture
def golden():
    sounds.golden([CROW, CROW, JAY])
    sounds.classifier("m", [CROW, CROW, JAY, JAY])
    gate_run(ModelEvaluator(), MODEL, "golden", Path("golden/baseline.json"))
    shutil.rmtree("data")


@pytest.fixture
def bucket(s3_server):
    with s3.bucket(s3_server) as requests:
        os.environ.update(s3.OWNER)

        def upload():
            for path in Path("golden").rglob("*.*"):
                s3_server.put_object(Bucket=BUCKET, Key=f"sets/{path.as_posix()}", Body=path.read_bytes())
            requests.clear()

        yield upload, lambda: [path for method, path, _ in requests if method == "GET" and path.endswith(".wav")]


def test_a_private_bucket_is_cached_and_a_changed_object_is_noticed(golden, bucket):
    upload, downloads = bucket
    upload()
    assert "PASSED" in run("orpheus-model-eval", "--model", MODEL, "--dataset", URI).stdout
    assert ModelEvaluator().evaluate(MODEL, f"{URI}/manifest.csv").passed and len(downloads()) == 3
    write("golden/audio/00.wav", sounds.level(3))
    upload()
    report = ModelEvaluator().evaluate(MODEL, URI)
    assert (report.overall_accuracy, report.verdict, len(downloads())) == (2 / 3, "incomplete", 1)
    assert "aws s3 cp" in report.reason


def test_a_wrong_secret_or_none_is_refused_with_the_way_out(golden, bucket):
    bucket[0]()
    for key, secret, code in (("owner", "mistyped", "SignatureDoesNotMatch"), ("", "", "AccessDenied")):
        os.environ.update(AWS_ACCESS_KEY_ID=key, AWS_SECRET_ACCESS_KEY=secret)
        with pytest.raises(WildlifeError, match=f"{code}.*your AWS credentials"):
            ModelEvaluator().evaluate(MODEL, URI)


def test_declared_hashes_are_verified_and_missing_objects_are_named(golden, bucket):
    upload, downloads = bucket
    rows = [{**row, "sha256": sha256_file(Path("golden", row["path"]))} for row in read_csv("golden/manifest.csv")]
    write_csv("golden/manifest.csv", rows)
    upload()
    model("m", adapter="onnx", path=MODEL)
    suite("s", dataset={"kind": "golden", "path": URI}, models=["m"], gate={"baseline": "golden/baseline.json"})
    assert evaluate("s/m").outcome == "passed" and summary("s/m")["accuracy"] == 1
    write(f"data/cache/media/{rows[0]['sha256'][:2]}/{rows[0]['sha256']}", "rot")
    assert evaluate("s/m").outcome == "passed" and len(downloads()) == 4
    for changed, cause in (
        ({"sha256": "0" * 64}, "not the expected 000"),
        ({"path": "x.wav", "sha256": ""}, "missing"),
    ):
        write_csv("golden/manifest.csv", [{**rows[0], **changed}, *rows[1:]])
        upload()
        with pytest.raises(WildlifeError, match=f"{URI}/manifest.csv, row 2: .*{cause}"):
            evaluate("s/m")


def test_species_folders_on_s3_and_a_local_manifest_that_points_there(bucket):
    write(f"golden/{CROW}/a.wav", sounds.level(0)), write(f"golden/{JAY}/b.wav", sounds.level(1))
    sounds.classifier("m", [CROW, JAY])
    bucket[0]()
    assert ModelEvaluator().evaluate(MODEL, URI + "/").confusion == {CROW: {CROW: 1}, JAY: {JAY: 1}}
    write("local.csv", f"path,label\n{URI}/{JAY}/b.wav,{JAY}\n")
    assert ModelEvaluator().evaluate(MODEL, "local.csv").overall_accuracy == 1


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_an_unpulled_clone_gives_the_command_that_mends_it(golden):
    def git(line, folder, **variables):
        settings = {"HOME": os.getcwd(), "GIT_CONFIG_NOSYSTEM": "1", **variables}
        subprocess.run(["git", *line.split()], cwd=folder, env={**os.environ, **settings}, check=True)

    shutil.copy(MODEL, "golden"), shutil.copy("models/m_Labels.txt", "golden")
    for line in (
        "init -q",
        "lfs install",
        "lfs track *.wav *.onnx",
        "add .",
        "-c user.name=t -c user.email=t commit -qm set",
    ):
        git(line, "golden")
    git(f"clone -q {Path('golden').absolute().as_uri()} clone", ".", GIT_LFS_SKIP_SMUDGE="1")
    for weights, named in ((MODEL, r"row 4: audio/02.wav"), ("clone/m.onnx", r"m.onnx")):
        with pytest.raises(WildlifeError, match=rf"{named} is a Git LFS pointer.*`git lfs pull`"):
            ModelEvaluator().evaluate(weights, "clone")
    git("lfs pull", "clone")
    assert ModelEvaluator().evaluate("clone/m.onnx", "clone").passed


@pytest.fixture
def dvc(home):
    """Runs DVC in a new project in the current folder. It reports nothing, and keeps all of its files here."""
    if not shutil.which("dvc"):
        pytest.skip("dvc is not on PATH")
    own = {name: str(home / ".own") for name in ("DVC_GLOBAL_CONFIG_DIR", "DVC_SITE_CACHE_DIR")}
    write(".own/config", "[core]\ncheck_update = false\nanalytics = false\n")

    def command(*words):
        subprocess.run(["dvc", "--quiet", *words], env={**os.environ, **own, "DVC_NO_ANALYTICS": "1"}, check=True)

    command("init", "--no-scm")
    return command


def test_what_dvc_has_yet_to_pull_gives_the_command_that_mends_it(golden, dvc):
    def advice(dataset, model=MODEL, cause=""):
        with pytest.raises(WildlifeError, match=cause + ".*Run `dvc pull") as refusal:
            ModelEvaluator().evaluate(model, dataset)
        return shlex.split(re.search(r"`dvc pull (.+?)`", str(refusal.value))[1])[0]

    tracked = {"whole": "", "folder": "/audio", "file": "/audio/01.wav", "table": "/manifest.csv", "part": ""}
    for dataset in tracked:
        shutil.copytree("golden", dataset)
    Path("part/manifest.csv").unlink()
    Path("part/audio").rename(f"part/{CROW}")
    paths = [MODEL, *(dataset + name for dataset, name in tracked.items())]
    dvc("add", *paths)
    Path("gone").mkdir()

    pointers = []
    for number, (dataset, path) in enumerate(zip(list(tracked)[:-1], paths[1:])):
        shutil.move(path, f"gone/{number}")
        pointers.append(advice(dataset))
    Path(f"part/{CROW}/01.wav").unlink()
    pointers.append(advice("part", cause="lists 4 files, but .* holds 3"))
    shutil.move(MODEL, "gone")
    pointers.insert(0, advice("golden"))
    assert [os.path.relpath(pointer) for pointer in pointers] == [f"{path}.dvc" for path in paths]

    # With every file in the project's cache, a pull needs no remote.
    dvc("pull", *pointers)
    assert all(ModelEvaluator().evaluate(MODEL, dataset).passed for dataset in list(tracked)[:-1])
    assert Path(f"part/{CROW}/01.wav").exists()
