import os

import pytest

from assets_tests.support.csi_suite import Traces, write_suite
from assets_tests.support.files import read_json, read_jsonl, suite
from assets_tests.support.steps import tasks_of
from wildlife_assets.core.errors import HashMismatch, WildlifeError
from wildlife_assets.csi import paths, upstream
from wildlife_assets.csi import suite as wildlife_csi


def test_the_real_sample_tasks_hash_as_published_and_obey_the_rules(real_data):
    rows = read_jsonl(real_data / "wildlife-csi/tasks.jsonl")
    manifest = read_json(real_data / "wildlife-csi/manifest.json")
    tasks = wildlife_csi.read(write_suite("three", rows, manifest["storage"]))
    assert tasks.tasks_hash == "b7759746a616f1a6dd02aedc6251bb2dc111da43ec61b17eed5354b01f27e5a3"
    assert manifest["tasks_hash"] == upstream.OFFICIAL_TASKS_HASH


@pytest.mark.parametrize("name", ["tasks.jsonl", "sources.jsonl", "locations.jsonl", "selection.jsonl"])
def test_each_hash_is_checked(name):
    path = Traces(3).path.with_name(name)
    path.write_text(path.read_text().replace('"task_id": "w', '"task_id": "W', 1))
    with pytest.raises(HashMismatch, match=f"{name} (hashes to|does not hash)"):
        wildlife_csi.read(path.parent)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda task: task.update(user_prompt="It is a fox. Which species?"), "prompts"),
        (lambda task: task.update(correct_genus_id=99), "truth differs"),
        (lambda task: task.update(clue_type="egg"), "task_id does not follow"),
        (lambda task: task.update(image_s3_uri="s3://elsewhere/x.jpg"), "image_s3_uri"),
        (lambda task: task["location"].update(is_observation_location=False), "contradicts"),
        (lambda task: task["source"].update(image_path="9_0.jpg"), "image_path"),
        (lambda task: task.pop("correct_taxon"), "field is missing"),
    ],
)
def test_a_task_that_breaks_the_protocol_is_named(change, cause):
    traces = Traces(2, on_s3=True)
    change(traces.tasks[0])
    with pytest.raises(WildlifeError, match=f"task 1 .*{cause}"):
        wildlife_csi.read(write_suite("suite", traces.tasks, read_json("suite/manifest.json")["storage"]))


def test_the_official_suite_is_fetched_once_and_must_match_its_pin(upstream_clone):
    Traces(3, upstream_clone / paths.SUITE.as_posix(), on_s3=True)
    with pytest.raises(HashMismatch, match=upstream.OFFICIAL_TASKS_HASH):
        tasks_of("wildlife-csi")
    suite("unpinned", dataset={"kind": "wildlife-csi"})
    tasks_of("unpinned")
    os.environ["WILDLIFE_CSI_REPO"] = "gone"
    assert len(tasks_of("unpinned").tasks) == 3


def test_a_failed_download_names_the_way_out():
    with pytest.raises(WildlifeError, match="set WILDLIFE_CSI_REPO"):
        tasks_of("wildlife-csi")
