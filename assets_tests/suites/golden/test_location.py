"""Golden sets that live outside the repository: on S3, in Git LFS and in DVC."""

import os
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
def bucket():
    with s3.bucket() as (client, requests):
        os.environ.update(AWS_ACCESS_KEY_ID="owner", AWS_SECRET_ACCESS_KEY="secret")

        def upload():
            for path in Path("golden").rglob("*.*"):
                client.put_object(Bucket=BUCKET, Key=f"sets/{path.as_posix()}", Body=path.read_bytes())
            requests.clear()

        yield upload, lambda: [path for method, path, _ in requests if method == "GET" and path.endswith(".wav")]
        for page in client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET):
            for entry in page.get("Contents", []):
                client.delete_object(Bucket=BUCKET, Key=entry["Key"])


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


@pytest.mark.parametrize("tracked", ["golden", "golden/audio", "golden/audio/01.wav", "golden/manifest.csv", MODEL])
def test_what_dvc_has_yet_to_pull_gives_its_command(golden, tracked):
    shutil.move(tracked, "elsewhere")
    write(f"{tracked}.dvc", f"outs:\n- md5: {'0' * 32}\n  path: {Path(tracked).name}\n")
    with pytest.raises(WildlifeError, match=rf"Run `dvc pull \S*{tracked}.dvc`"):
        ModelEvaluator().evaluate(MODEL, "golden")
