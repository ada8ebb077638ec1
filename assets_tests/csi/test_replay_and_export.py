import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from assets_tests.support import s3
from assets_tests.support.csi_suite import BUCKET, Traces, sha
from assets_tests.support.files import model, read_json, run, suite, write
from assets_tests.support.providers import HANG_UP, decision
from assets_tests.support.steps import evaluate, partition, run_folder, summary
from wildlife_assets.commands.export import export
from wildlife_assets.core.errors import WildlifeError


@pytest.fixture
def published(providers):
    """A run in out/m, with neither keys nor photos left to make another."""
    traces = Traces(6).configure(providers)
    replies = ["ANIMAL: Coyote", "A fox or a Gray Wolf", "ANIMAL: Vulpes vulpes"]
    providers.answer = lambda call: replies[traces.number(call) % 3]
    providers.extract = lambda reply: decision("Gray Wolf")
    evaluate("csi/m")
    export(partition("csi/m").folder, "out", "Model M")
    del os.environ["TEST_KEY"]
    shutil.rmtree("suite/images")
    for log in (providers.calls, providers.extractions, providers.look_ups):
        log.clear()
    yield traces
    assert not (providers.calls or providers.extractions or providers.look_ups)


def test_the_published_layout_is_whole_and_names_no_private_host(published):
    publication = read_json("out/m/publication.json")
    for name, digest in publication["published_files_sha256"].items():
        assert sha(Path("out/m", name).read_bytes()) == digest
    assert len(publication["published_files_sha256"]) == 9
    predictions = gzip.decompress(Path("out/m/predictions.jsonl.gz").read_bytes())
    assert sha(predictions) == publication["predictions"]["uncompressed_sha256"]
    assert b"http://private-endpoint.invalid/v1" in predictions
    assert not any(b"127.0.0.1" in data for data in [predictions, *(p.read_bytes() for p in Path("out").rglob("*.*"))])
    assert [(entry["label"], entry["exact_accuracy"]) for entry in read_json("out/index.json")["models"]] == [
        ("Model M", 0.5)
    ]


def test_csi_score_offline_reproduces_a_published_run(published):
    before = {path: path.read_bytes() for path in Path("out/m/score").iterdir()}
    result = json.loads(run("csi", "score", "suite/tasks.jsonl", "out/m/predictions.jsonl.gz", "--offline").stdout)
    assert result == json.loads(before[Path("out/m/score/summary.json")])
    assert {path: path.read_bytes() for path in Path("out/m/score").iterdir()} == before


def test_the_recorded_adapter_regrades_without_touching_its_source(published):
    before = {path: path.read_bytes() for path in Path("out").rglob("*.*")}
    model("again", adapter="recorded", path="out/m")
    assert evaluate("csi/again").outcome == "ungated"
    assert (run_folder("csi/again") / "score/scores.jsonl").read_bytes() == before[Path("out/m/score/scores.jsonl")]
    assert {path: path.read_bytes() for path in Path("out").rglob("*.*")} == before


def test_a_bundled_replay_downloads_its_run_and_checks_it(published, upstream_clone):
    shutil.copytree("out/m", upstream_clone / "runs/opus")
    shutil.copytree("out/m", upstream_clone / "runs/luna")
    write(upstream_clone / "runs/luna/score/resolutions.jsonl", "")
    evaluate("csi/published-opus")
    assert summary("csi/published-opus")["accuracy"] == 0.5
    with pytest.raises(WildlifeError, match=r"do not match its publication\.json"):
        evaluate("csi/published-luna")


def edit(name, old, new):
    path = Path("out/m", name)
    data = gzip.decompress(path.read_bytes()) if name.endswith(".gz") else path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda: edit("score/resolutions.jsonl", b'"tasks_hash": "', b'"tasks_hash": "0'), "made for other tasks"),
        (lambda: edit("predictions.jsonl.gz", b'"attempts": 1', b'"attempts": 2'), "made for other predictions"),
        (lambda: edit("extractor.yaml", b"model: extractor", b"model: other"), "made by another extractor"),
        (
            lambda: edit("score/resolutions.jsonl", b'"answer": "Coyote"', b'"answer": "Wolf"'),
            "resolves another answer",
        ),
        (lambda: edit("score/extractions.jsonl", b'"source_span": "Gray', b'"source_span": "Red'), "fails its checks"),
        (lambda: Path("out/m/score/resolutions.jsonl").unlink(), "has no resolution"),
        (lambda: Path("out/m/score/extractions.jsonl").unlink(), "has no extraction"),
        (lambda: edit("predictions.jsonl.gz", b'"model_id": "m"', b'"model_id": "n"'), "another model_id"),
        (lambda: Traces(7), "another tasks_hash"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(published, damage, cause):
    damage()
    model("again", adapter="recorded", path="out/m")
    suite("csi", dataset={"kind": "wildlife-csi", "path": "suite"})
    with pytest.raises(WildlifeError, match=cause):
        evaluate("csi/again")


def test_export_to_s3_equals_export_to_a_folder(published, s3_server):
    os.environ.update(s3.OWNER)
    with s3.bucket(s3_server):
        export(partition("csi/m").folder, f"s3://{BUCKET}/runs/", "Model M")
        for path in Path("out").rglob("*.*"):
            assert (
                s3_server.get_object(Bucket=BUCKET, Key=f"runs/{path.relative_to('out')}")["Body"].read()
                == path.read_bytes()
            )


def test_a_private_bedrock_host_is_redacted_and_another_suite_is_not_overwritten(providers):
    traces = Traces(2).configure(providers, adapter="bedrock-converse")
    providers.answer = lambda call: HANG_UP if call.attempt == 1 else traces.right(call)
    write("configs/extractors/answer.yaml", "model: x\nbase_url: http://localhost:9")
    evaluate("csi/m")
    export(partition("csi/m").folder, "out", "M")
    assert b"127.0.0.1" in (run_folder("csi/m") / "predictions.jsonl").read_bytes()
    assert b"127.0.0.1" not in gzip.decompress(Path("out/m/predictions.jsonl.gz").read_bytes())
    shutil.copytree("data/runs/csi", "data/runs/other")
    with pytest.raises(WildlifeError, match="run of another suite"):
        export(partition("other/m").folder, "out", "M")
