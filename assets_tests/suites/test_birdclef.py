import random
from collections import Counter
from pathlib import Path

import pytest

from assets_tests.support import datasets, sounds
from assets_tests.support.files import read_csv, write, write_csv
from assets_tests.support.steps import evaluate, load
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.taxonomy.ebird import load_ebird


def test_the_real_labels_give_910_clips_of_182_species_that_all_resolve(real_data):
    tasks = load(datasets.birdclef_labels(real_data))
    assert len(tasks.tasks) == 910 and set(Counter(task.truth for task in tasks.tasks).values()) == {5}
    assert (len(tasks.labels), tasks.chance, tasks.left_out) == (182, 1 / 182, {"listed under two species": 19})
    assert not any("XC403621" in task.task_id for task in tasks.tasks)
    ebird = load_ebird(tasks.taxonomy)
    for label in tasks.labels.values():
        assert ebird.resolve(label.scientific).species_id == ebird.resolve(label.common).species_id == label.code


@pytest.mark.parametrize(
    ("task", "pinned"), [("naming", "6bcebcdf2cff"), ("choice", "332c6f28adb5"), ("pairs", "d4f7c768a0da")]
)
def test_the_real_sample_is_the_same_in_any_row_order_and_on_any_machine(real_data, task, pinned):
    dataset = datasets.birdclef_labels(real_data)
    rows = read_csv("clef/train_metadata.csv")
    first = load(dataset, task=task)
    random.Random(0).shuffle(rows)
    write_csv("clef/train_metadata.csv", rows)
    second = load(dataset, task=task)
    assert [each.task_id for each in first.tasks] == [each.task_id for each in second.tasks]
    assert first.tasks_hash[:12] == second.tasks_hash[:12] == pinned


def test_real_choices_are_balanced_and_avoid_secondary_labels(real_data):
    tasks = load(datasets.birdclef_labels(real_data), task="choice")
    secondary = {row["filename"]: row["secondary_labels"] for row in read_csv("clef/train_metadata.csv")}
    assert sorted(Counter(task.options.index(task.truth) for task in tasks.tasks).values()) == [227, 227, 228, 228]
    for task in tasks.tasks:
        distractors = set(task.options) - {task.truth}
        assert len(distractors) == 3
        assert not any(f"'{tasks.labels[name].code}'" in secondary[task.task_id] for name in distractors)


def test_real_pairs_are_balanced_distinct_and_true(real_data):
    tasks = load(datasets.birdclef_labels(real_data), task="pairs").tasks
    assert Counter(task.truth for task in tasks) == {"same": 455, "different": 455}
    assert len({frozenset(media.name for media in task.media) for task in tasks}) == 910
    for task in tasks:
        one, other = (Path(media.name) for media in task.media)
        assert one != other and (one.parent == other.parent) == (task.truth == "same")


def test_changed_sampling_is_another_suite_and_a_small_limit_spreads_over_species():
    dataset = datasets.birdclef()
    variants = [{}, {"seed": 1}, {"per_species": 2}, {"limit": 7}]
    assert len({load(dataset, **keys).tasks_hash for keys in variants}) == 4
    assert sorted(Counter(task.truth for task in load(dataset, limit=7).tasks).values()) == [1, 1, 1, 1, 1, 2]


def test_a_secondary_label_is_never_a_distractor():
    tasks = load(datasets.birdclef(secondary="['houspa', 'graher1']"), task="choice").tasks
    assert not {"Passer domesticus", "Ardea cinerea"} & {
        name for task in tasks for name in task.options if name != task.truth
    }


@pytest.mark.parametrize(
    ("layout", "task", "cause"),
    [
        ({"species": 3}, "choice", "at least four species"),
        ({"species": 4, "secondary": "['houspa']"}, "choice", "Too few species for four options"),
        ({"each": 1}, "pairs", "no two recordings of the same species"),
        ({"species": 1}, "pairs", "that differ in species"),
        ({}, "worrying", "task `worrying`, but BirdCLEF has no worrying labels"),
    ],
)
def test_a_task_that_cannot_be_built_names_the_cause(layout, task, cause):
    with pytest.raises(WildlifeError, match=cause):
        load(datasets.birdclef(**layout), task=task)


def test_missing_audio_is_named_or_skipped_on_request():
    dataset = datasets.birdclef()
    Path("clef/train_audio/houspa/XC1.ogg").unlink()
    load(dataset)
    with pytest.raises(WildlifeError, match=r"row 3: houspa/XC1\.ogg is missing"):
        evaluate("s/boson")
    assert load({**dataset, "missing_audio": "skip"}).left_out == {"file is missing": 1}


def test_a_small_limit_still_gives_pairs_and_coverage_counts_only_what_is_heard():
    tasks = load(datasets.birdclef(), task="pairs", limit=6)
    assert (len(tasks.tasks), len(tasks.labels), tasks.classes_available) == (6, 3, 6)


def test_the_layout_of_2025_as_a_benchmark_and_as_a_golden_set():
    write("clef/taxonomy.csv", "primary_label,scientific_name,common_name,class_name\n22961,Boana a,Frog,Amphibia\n")
    write("clef/train.csv", "primary_label,secondary_labels,filename\n22961,[''],22961/iNat1.ogg\n")
    write("clef/train_audio/22961/iNat1.ogg", sounds.level(0))
    for dataset in ({"kind": "birdclef"}, {"kind": "golden", "taxonomy": "clef/taxonomy.csv"}):
        (task,) = load({**dataset, "path": "clef"}).tasks
        assert (task.truth, bool(task.content)) == ("Boana a", True)
