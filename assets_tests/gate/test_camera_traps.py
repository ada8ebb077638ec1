"""Sequences, roll-ups, blanks and people, from result files to the verdict and its page."""

import json
from pathlib import Path

import pytest

from assets_tests.support import sounds
from assets_tests.support.cameras import DEER, FOX, VISITS, bursts, judged, path_of, results
from assets_tests.support.files import read_csv, write, write_csv
from wildlife_assets import ModelEvaluator
from wildlife_assets.commands.verify.clips import Clips
from wildlife_assets.commands.verify.listening import Listening
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media.store import MediaStore
from wildlife_assets.verdicts.evidence import broken_segments
from wildlife_assets.verdicts.field.rows import field_tables


def pair(truth, old, new, frames=1):
    bursts(truth, frames)
    results("old", old, frames), results("new", new, frames)


def test_missing_each_last_frame_blocks_by_photo_and_passes_by_sequence():
    bursts(), results("old"), results("new", missed=[2])
    by_photo, by_sequence = judged(), judged(per="sequence")
    assert by_photo.report.regressed == [FOX, DEER] and by_photo.report.per_species[FOX].f1 == 0.8
    assert by_sequence.report.passed and by_sequence.report.per_species[FOX].sample_count == 10
    assert by_photo.verdict.comparison.units == by_sequence.verdict.comparison.units == len(VISITS)
    assert {row["slice"] for row in by_sequence.report.slices} == {"cam0", "cam1"}


def test_losing_whole_visits_blocks_and_shows_their_frames_with_the_highest_score_and_the_boxes():
    bursts(), results("old"), results("new", [DEER] * 3 + VISITS[3:])
    run = judged(per="sequence")
    assert run.verdict.found("species_fell").species == (FOX, DEER) and not run.verdict.found("animals_lost")
    miss, *_, false_alarm = broken_segments(run.verdict, run.results)
    assert (miss["task_id"], miss["answer"], false_alarm["score"]) == (path_of(0, 0), DEER, 0.7)
    assert [boxes for *_, boxes in miss["media"]] == [[["animal", 0.9, left, 0.2, 0.3, 0.4]] for left in (0, 0.1, 0.2)]


def test_labels_of_sequences_are_judged_so_unless_asked_otherwise_or_saved_otherwise():
    bursts(VISITS[:20], sequence_level="true"), results("old", VISITS[:20], missed=[1, 2])
    assert judged("old.json").report.per == "sequence"
    assert "labels are of whole sequences" in judged("old.json", None, save_to="b.json", per="photo").report.warnings[0]
    assert judged("old.json", "b.json").report.per == "photo"
    judged("old.json", None, save_to="c.json", per="photo", task="detection")
    assert judged("old.json", "c.json", per="sequence").verdict.found("baseline_per_other").effect == "undecided"


@pytest.mark.parametrize(
    ("options", "fault"),
    [({}, "no sequences"), ({"task": "naming"}, "judged by detection"), ({"per": "visit"}, "photo or sequence")],
)
def test_sequences_that_cannot_be_judged_are_refused(options, fault):
    write_csv("golden/manifest.csv", [{**row, "sequence": ""} for row in read_csv(bursts([FOX, DEER]))])
    with pytest.raises(WildlifeError, match=fault):
        judged(results("new", [FOX, DEER]), **{"per": "sequence", **options})


@pytest.mark.parametrize(
    ("truth", "answer", "false_alarms", "right_at"),
    [
        (FOX, "vulpes species", 0, ["genus", "family", "animal"]),
        (FOX, "canine family", 0, ["family", "animal"]),
        (FOX, "coyote", 1, ["family", "animal"]),
        (FOX, "cat family", 1, ["animal"]),
        (FOX, "animal", 0, ["animal"]),
        (FOX, "no cv result", 0, []),
        ("", "canine family", 1, None),
        ("", "animal", 1, None),
        ("", "no cv result", 0, None),
    ],
)
def test_a_roll_up_is_a_false_alarm_only_where_it_is_wrong(truth, answer, false_alarms, right_at):
    # The update never names the fox, so only the baseline knows its lineage.
    pair([truth, DEER, ""], [truth, DEER, ""], [answer, DEER, ""])
    run = judged()
    assert run.verdict.comparison.precision.counts[1].false_positives == false_alarms
    assert run.report.blanks["animals_lost"] == 0
    if right_at is not None:
        assert [rank for rank in ("species", "genus", "family", "animal") if run.report.right_at[rank] == 1] == right_at


def test_a_label_above_the_species_is_met_by_what_lies_within_it():
    rows = read_csv(bursts(["Canidae", "Canidae", FOX, ""], 1))
    ranks = [{"family": "Canidae", "taxon_rank": "family"}] * 2 + [{"family": "", "taxon_rank": ""}] * 2
    write_csv("golden/manifest.csv", [{**row, **more} for row, more in zip(rows, ranks)])
    species = judged(results("old", [FOX, DEER, "canine family", ""], 1)).report.per_species
    assert (species["Canidae"].hits, species["Canidae"].false_alarms, species[FOX].false_alarms) == (1, 0, 0)


def test_nighthawks_family_is_no_false_alarm_where_one_of_its_species_calls():
    write("golden/night.wav", sounds.wav(sounds.np.zeros(12 * 1000), 1000))
    calls = [{"path": "night.wav", "start": 3 * at + 1, "end": 3 * at + 2, "label": "ovenbi1"} for at in range(3)]
    write_csv("golden/manifest.csv", calls)

    def row(at, family, species=""):
        ranks = {"order": "Passeriformes", "family": family, "group": "", "species": species}
        times = {"start_sec": 3 * at + 1, "end_sec": 3 * at + 2, "filename": "night.wav"}
        return {**times, **ranks, "predicted_category": species or family, "prob": 0.9}

    rows = [row(0, "Parulidae", "ovenbi1"), row(1, "Parulidae"), row(2, "Turdidae"), row(3, "Parulidae")]
    report = judged(*[str(write_csv("night_detections.csv", rows))] * 2).report
    assert report.never_annotated == {"Parulidae": 1, "Turdidae": 1} and not report.blanks
    assert [round(3 * report.right_at[rank]) for rank in ("species", "family", "animal")] == [1, 2, 3]


def test_animals_that_turn_into_blanks_block_although_no_species_falls_and_can_be_accepted():
    truth = [FOX] * 12 + ["human", "", ""]
    pair(truth, [FOX] * 6 + ["canine family"] * 6 + ["human", "", FOX], [FOX] * 6 + [""] * 6 + ["human", "", FOX])
    run = judged()
    assert [each.kind for each in run.verdict.findings if each.blocks] == ["animals_lost"]
    counts = {"baseline_blanks_removed": 1, "blanks_removed": 1, "baseline_animals_lost": 0, "animals_lost": 6}
    assert run.report.blanks == {"blanks": 2, "animals": 12, **counts}
    assert "takes 6 of 12 photos with an animal for blanks, was 0" in run.report.summary
    assert [row["answer"] for row in broken_segments(run.verdict, run.results)] == ["blank"] * 6
    assert judged(require_significance=True).report.verdict == "regressed"
    assert judged(reason="Nobody read those.").report.passed and judged().verdict.found("fall_accepted")


def test_a_rise_that_could_be_noise_is_let_through_only_if_the_policy_says_so():
    pair([FOX] * 7 + [""], [FOX] * 6 + ["animal", ""], [FOX] * 6 + ["", ""])
    assert judged().verdict.found("animals_lost") and judged(threshold=0.2).report.passed
    assert judged(require_significance=True).verdict.found("animals_lost_unconfirmed").effect == "note"


def test_blanks_are_counted_in_naming_too():
    pair([FOX, FOX, DEER, "blank"], [FOX, "animal", DEER, ""], [FOX, "", DEER, ""])
    run = judged()
    assert run.report.task == "naming" and run.verdict.found("animals_lost").numbers["after"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_no_photo_is_shown_that_is_labelled_or_predicted_as_a_person(task):
    truth = ["person", FOX, FOX, FOX, DEER, DEER]
    pair(truth, ["human", FOX, FOX, "human", DEER, DEER], [DEER, "human", DEER, DEER, DEER, DEER])
    judged("old.json", None, save_to="b.json", task=task)
    run = judged(baseline="b.json", task=task)
    shown = {row["task_id"]: bool(row["media"]) for row in broken_segments(run.verdict, run.results)}
    assert shown == {path_of(visit, 0): visit == 2 for visit in range(4)}


def boxes_alone(name, visits):
    def image(visit, seen):
        box = {"category": "2" if seen == "human" else "1", "conf": 0.9 if seen else 0.01, "bbox": [0, 0, 1, 1]}
        return {"file": path_of(visit, 0), "detections": [box]}

    images = [image(*each) for each in enumerate(visits)]
    write(f"{name}.json", json.dumps({"detection_categories": {"1": "animal", "2": "person"}, "images": images}))


def test_a_detector_is_judged_on_animals_but_never_passes_against_a_model_of_species():
    truth = [FOX, DEER, "Homo sapiens", ""]
    bursts(truth, 1), results("species", [FOX, DEER, "human", ""], 1)
    boxes_alone("old", [FOX, DEER, "human", ""]), boxes_alone("new", [FOX, "", "human", ""])
    report = judged().report
    assert (report.task, report.regressed, report.per_species["Homo sapiens"].f1) == ("animals", ["animal"], 1)
    with pytest.raises(WildlifeError, match="task `animals`"):
        judged("old.json", "species.json")
    assert judged("old.json", "species.json", task="animals").report.passed


def test_a_field_set_asks_about_a_burst_once_and_shows_no_person():
    visits = [FOX] * 12 + ["human"]
    bursts([""] * 13), results("old", visits), results("new", ["human"] + [""] * 6 + visits[7:])
    run = judged(verifications="verified.csv")
    assert (run.report.per, run.report.per_species["Vulpes vulpes"].lost) == ("sequence", 7)
    examples = field_tables(run.verdict, run.results)["field_examples"]
    assert {len(row["media"]) for row in examples if row["task_id"] == path_of(0, 0)} == {0}
    assert {len(row["media"]) for row in examples if row["task_id"] != path_of(0, 0)} == {3}

    listening = Listening(run.verdict.unlabelled, [Path("verified.csv")], Clips(MediaStore(Path("cache"))))
    question = listening.state()["question"]
    listening.answer(question["id"], "yes")
    assert question["frames"] == 3 and "problem" not in question and len(read_csv("verified.csv")) == 1
    assert len(judged(verifications="verified.csv").verdict.unlabelled.answers) == 1
    # A yes for the burst says nothing of its first frame.
    by_photo = ModelEvaluator(baseline="old.json", verifications="verified.csv", per="photo")
    assert not any(each.answers for each in by_photo.evaluate("new.json", "golden").per_species.values())


def test_a_photo_that_is_cut_short_is_judged_with_a_warning():
    pair([FOX, DEER], [FOX, DEER], [FOX, DEER])
    cut = Path("golden", path_of(1, 0))
    cut.write_bytes(cut.read_bytes()[:-6])
    report = judged().report
    assert report.passed and [warning.endswith(f"missing: {path_of(1, 0)}.") for warning in report.warnings] == [True]


def shown_beside(labels=None, old="old.json", new="new.json", **options):
    """Tells whether the page shows each of two foxes that the update calls a deer."""
    for name, content in (labels or {}).items():
        Path("golden/manifest.csv").unlink(missing_ok=True)
        write(f"golden/{name}", content)
    run = judged(new, old, **options)
    shown = {row["task_id"]: bool(row["media"]) for row in broken_segments(run.verdict, run.results)}
    return [shown[path_of(visit, 0)] for visit in range(2)]


PATHS = [path_of(visit, 0) for visit in range(3)]
INSIGHTS = "deployment_id,image_id,filename,identified_by,genus,species,common_name\n" + "".join(
    f"cam{visit % 2},{visit},{Path(PATHS[visit]).name},{by},,,{name}\n"
    for visit, by, name in [(0, "Computer Vision", "Human"), (0, "a", FOX), (1, "a", FOX), (2, "a", DEER)]
)
PACKAGE = {
    "media.csv": "mediaID,deploymentID,filePath\n" + "".join(f"{n},c,{path}\n" for n, path in enumerate(PATHS)),
    "observations.csv": "deploymentID,mediaID,observationType,scientificName,classificationMethod\n"
    "c,0,human,,machine\nc,0,animal,Vulpes vulpes,human\nc,1,animal,Vulpes vulpes,human\n"
    "c,2,animal,Capreolus capreolus,human\n",
}


@pytest.mark.parametrize(
    ("labels", "task"),
    [({"images.csv": INSIGHTS}, "naming"), ({"images.csv": INSIGHTS}, "detection"), (PACKAGE, "detection")],
    ids=["insights, naming", "insights", "camtrap"],
)
def test_a_person_that_only_an_exports_machine_saw_is_not_shown(labels, task):
    pair([FOX, FOX, DEER], [FOX, FOX, DEER], [DEER] * 3)
    assert shown_beside(labels, task=task) == [False, True]


@pytest.mark.parametrize("word", ["Mensch", "persons", "Hiker", "Person on bike"])
def test_nor_is_one_under_another_word(word):
    pair([f"{word}, {FOX}", FOX, DEER], [FOX, FOX, DEER], [DEER] * 3)
    assert shown_beside(task="detection") == [False, True]


def test_nor_is_a_persons_box_that_was_classified_as_an_animal():
    pair([FOX, FOX, DEER], [FOX, FOX, DEER], [DEER] * 3)
    boxes = [
        {"category": category, "conf": 0.9, "bbox": [0, 0, 1, 1], "classifications": [["0", 0.9]]} for category in "211"
    ]
    content = {
        "images": [{"file": path, "detections": [box]} for path, box in zip(PATHS, boxes)],
        "detection_categories": {"1": "animal", "2": "person"},
        "classification_categories": {"0": DEER},
    }
    assert shown_beside(new=write("md.json", json.dumps(content)), task="detection") == [False, True]


@pytest.mark.parametrize("cells", ["human,0", f"{DEER},1"])
def test_nor_is_one_that_deepfaune_saw_in_a_sequence_of_animals(cells):
    pair([FOX, FOX, DEER], [FOX, FOX, DEER], [DEER] * 3)
    rows = (f"{path},{DEER},0.9,0.9,{own}\n" for path, own in zip(PATHS, [cells, f"{DEER},0", f"{DEER},0"]))
    table = write("df.csv", "filename,prediction,score,scorebase,predictionbase,humancount\n" + "".join(rows))
    assert shown_beside(new=table, task="detection") == [False, True]
