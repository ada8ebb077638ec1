from collections import Counter

import pytest

from assets_tests.support import datasets, sounds
from assets_tests.support.datasets import ILL, WELL
from assets_tests.support.files import read_csv, write, write_csv
from assets_tests.support.steps import load
from wildlife_assets.core.errors import WildlifeError

RELEASES = {"3-experts": 20_072, "4-experts.3000-rows": 3_000}


def truths(tasks):
    return {task.task_id: task.truth for task in tasks.tasks}


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    "keys", [{"task": "worrying"}, {"task": "type"}, *({"task": "pairs", "label": x} for x in ("type", "severity"))]
)
def test_both_real_coughvid_releases_give_balanced_samples(real_data, release, keys):
    datasets.unpack(real_data / f"coughs/coughvid/metadata_compiled.{release}.csv.gz", "coughvid/metadata_compiled.csv")
    tasks = load({"kind": "coughvid", "path": "coughvid"}, **keys)
    sizes = list(Counter(truths(tasks).values()).values())
    assert len(sizes) == 2 and sizes[0] == sizes[1] >= 20
    assert tasks.left_out["poor quality or no cough"] > 0 and tasks.left_out["experts disagree"] > 0
    assert sum(tasks.left_out.values()) + len(tasks.tasks) <= RELEASES[release]
    assert "expert" in tasks.label_source and "no diagnosis" in tasks.notes[0]


def test_the_rule_for_worrying_and_what_it_leaves_out():
    cold, poor = ("good", "dry", "upper_infection", "mild"), ("poor", *ILL[1:])
    dataset = datasets.coughvid([[WELL], [WELL, WELL], [WELL], [ILL], [cold], [ILL, ILL, WELL], [ILL, poor], []])
    tasks = load(dataset, task="worrying")
    assert {id for id, truth in truths(tasks).items() if truth == "yes"} == {"u3", "u4"}
    assert tasks.left_out == {"experts disagree": 1, "no expert label": 1, "poor quality or no cough": 1}
    rule = {"not_worrying": ["healthy_cough", "upper_infection"], "agreement": "majority", "min_quality": "poor"}
    tasks = load({**dataset, "rule": rule}, task="worrying")
    assert {id for id, truth in truths(tasks).items() if truth == "yes"} == {"u3", "u5", "u6"}


def test_coughvid_recordings_that_may_be_one_persons_are_never_paired():
    dataset = datasets.coughvid([[WELL]] * 3 + [[ILL]] * 3)
    rows = read_csv("coughvid/metadata_compiled.csv")
    for number in (0, 1, 3, 4):
        rows[number].update(latitude="46.5", longitude="6.6", age="30", gender="male")
    write_csv("coughvid/metadata_compiled.csv", rows)
    assert all({"u2", "u5"} & {media.name for media in task.media} for task in load(dataset, task="pairs").tasks)


def test_real_coswara_is_balanced_by_person_and_says_that_it_is_self_reported(real_data):
    dataset = {"kind": "coswara", "path": str(real_data / "coughs/coswara")}
    tasks = load(dataset, task="worrying")
    assert Counter(truths(tasks).values()) == {"yes": 2, "no": 2}
    assert len({id.split("/")[0] for id in truths(tasks)}) == 4
    assert "self-reported" in tasks.label_source
    unclear = 2 * (90 + 146 + 81)
    assert list(tasks.left_out.values()) == [2 * 2746 - unclear - 30, 4, unclear]
    pairs = load(dataset, task="pairs", per_person=2).tasks
    assert len(pairs) == 8 and all(len({media.name.split("/")[0] for media in task.media}) == 2 for task in pairs)


@pytest.mark.parametrize("keys", [{"task": "type"}, {"task": "pairs", "label": "severity"}, {"task": "naming"}])
def test_coswara_refuses_what_it_has_no_labels_for(keys):
    with pytest.raises(WildlifeError, match=f"task `{keys['task']}`, but Coswara has no"):
        load({"kind": "coswara", "path": "anywhere"}, **keys)


def test_an_empty_class_or_a_mistyped_rule_is_named():
    dataset = datasets.coughvid([[WELL], [WELL], [WELL, ILL]])
    with pytest.raises(WildlifeError, match=r"label is wet.*empty class.*experts disagree: 1"):
        load(dataset, task="type")
    with pytest.raises(WildlifeError, match="names covid"):
        load({**dataset, "rule": {"worrying": ["covid"]}}, task="worrying")


def test_a_plain_manifest_serves_for_nococoda():
    kinds = ["Productive", "productive", "wet", "Dry", "dry", "Unknown"]
    for number in range(6):
        write(f"n/{number}.wav", sounds.level(number))
    write_csv(
        "n/manifest.csv", [{"path": f"{n}.wav", "type": kind, "label_source": "expert"} for n, kind in enumerate(kinds)]
    )
    tasks = load({"kind": "golden", "path": "n"}, task="type")
    assert (Counter(truths(tasks).values()), tasks.label_source) == ({"dry": 2, "wet": 2}, "expert")
    unconstrained = load({"kind": "golden", "path": "n"}, task="type", options=False).tasks[0]
    assert not unconstrained.options and "dry" not in unconstrained.prompt
    with pytest.raises(WildlifeError, match="no worrying labels"):
        load({"kind": "golden", "path": "n"}, task="worrying")
