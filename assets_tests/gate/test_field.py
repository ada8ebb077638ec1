"""The gate on a field set: what it finds from the counts, and from a listener's answers."""

import random
import shutil
from pathlib import Path

import pytest
from PIL import Image

from assets_tests.support import fields, sounds, soundscapes
from assets_tests.support.fields import EVERYWHERE, TRUTH, answer, judged, listen, pair, place, without_every
from assets_tests.support.files import read_csv, read_json, run, write, write_csv
from assets_tests.support.sounds import CROW, JAY, WREN
from assets_tests.support.steps import gate_run, load
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.formats.verifications import placed, read_verifications

OWL = "Strix varia"
DEAF = without_every(CROW, 2)
COMMAND = ["--model", "new.csv", "--baseline", "old.csv", "--dataset", "field"]


def counts(report):
    return {name: (each.both, each.lost, each.gained, each.finding) for name, each in report.per_species.items()}


def test_what_changed_needs_no_answers_and_nothing_is_written():
    pair({**DEAF, JAY: TRUTH[JAY] | {1, 2}, OWL: {7}, "Bubo bubo": set()}, {**TRUTH, "Bubo bubo": {5, 105}})
    report = judged(slices="folder").report
    assert counts(report) == {
        CROW: (150, 150, 0, "cannot tell"),
        JAY: (200, 0, 2, "no worse"),
        WREN: (120, 0, 0, "no worse"),
        "Bubo bubo": (0, 2, 0, None),
        OWL: (0, 0, 1, None),
    }
    assert (report.verdict, report.vanished, report.appeared) == ("incomplete", ["Bubo bubo"], [OWL])
    assert {
        "dimension": "folder",
        "slice": "site1",
        "species": CROW,
        "both": 75,
        "lost": 75,
        "gained": 0,
    } in report.slices
    assert report.questions[0].keys() == {"path", "start", "end", "label"} and report.answers_left > 0
    assert report.per_species[CROW].f1 is None and not Path("verified.csv").exists()


def test_an_update_within_the_threshold_at_worst_passes_with_no_answers():
    pair({CROW: TRUTH[CROW] - {0, 2, 4} | {1, 3}})
    report = judged().report
    assert report.passed and not report.questions and report.answers_left == 0


def test_lost_calls_block_and_lost_false_alarms_do_not():
    pair(DEAF)
    blocked = listen()
    assert blocked.verdict.found("species_worse").species == (CROW,) and len(read_csv("verified.csv")) <= 24
    assert blocked.report.per_species[CROW].change_high < 0 and blocked.report.regressed == [CROW]
    Path("verified.csv").unlink()
    pair(TRUTH, {**TRUTH, CROW: TRUTH[CROW] | set(EVERYWHERE[1::4])})
    assert listen().report.passed


def test_more_of_a_species_that_is_not_there_blocks_by_overall_precision():
    pair({OWL: set(EVERYWHERE[::3])}, {**TRUTH, OWL: set(EVERYWHERE[::60])})
    verdict = listen().verdict
    assert verdict.outcome == "regressed" and verdict.found("precision_worse") and not verdict.found("species_worse")


@pytest.mark.parametrize("before", [set(), {0}])
def test_a_new_species_that_is_not_there_blocks_though_precision_hardly_falls(before):
    pair({OWL: set(EVERYWHERE[::40])}, {**TRUTH, OWL: before})
    assert judged().report.per_species[OWL].finding == "cannot tell"
    run = listen()
    assert run.verdict.found("species_invented").blocks and run.report.regressed == [OWL]
    assert not run.verdict.found("precision_worse") and judged(reason="Filtered later").report.passed


def test_one_real_call_clears_a_new_species_and_being_unsure_does_not():
    pair({OWL: set(EVERYWHERE[::40])})
    assert listen(lambda question: "unsure").verdict.found("too_unsure").species == (OWL,)
    Path("verified.csv").unlink()
    answer(judged().report.questions[:1], lambda question: "yes")
    assert judged().report.passed


def test_a_model_that_reports_nothing_has_lost_every_detection():
    pair({})
    for number in range(fields.FILES):
        write(f"silent/{number}.BirdNET.results.csv", "Start (s),End (s),Scientific name,Common name,Confidence\n")
    assert counts(judged("silent").report)[CROW][:3] == (0, 300, 0)


def test_each_copy_of_a_recording_keeps_its_answers_when_the_folder_moves():
    paths = ["2024/backup/site0/0.wav", "2024/site0/0.wav"]
    rows = [{**place(0), "path": path[5:], "label": CROW, "present": "yes", "sha256": "a" * 64} for path in paths]
    inside, _ = placed(read_verifications(write_csv("verified.csv", rows)), dict.fromkeys(paths, "a" * 64))
    assert [each.path for each in inside] == paths


def test_files_that_a_dying_recorder_left_empty_are_named_and_left_out():
    pair({})
    write("field/site0/dead.wav", b""), write("field/site0/header.wav", sounds.wav([], fields.RATE))
    run = judged()
    assert run.report.passed and run.results.tasks.left_out == {"empty files (site0/dead.wav, site0/header.wav)": 2}


def test_a_recording_whose_header_is_padded_to_4_kb_is_not_taken_for_empty():
    pair({})
    path = Path("field/site0/0.wav")
    head, mark, sound = path.read_bytes()[8:].partition(b"data")
    filler = 4096 - len(head) - 24
    body = head + b"FLLR" + filler.to_bytes(4, "little") + bytes(filler) + mark + sound
    path.write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)
    tasks = judged().results.tasks
    assert len(tasks.tasks) == fields.FILES and not tasks.left_out


def test_the_pages_table_keeps_its_names_as_a_golden_set():
    pair({})
    answer([{**place(0), "label": f"{CROW}_American Crow"}], lambda question: "yes", "field/verified.csv")
    assert load({"kind": "golden", "path": "field/verified.csv"}, task="detection").short(CROW) == "American Crow"


def test_many_small_changes_that_no_species_shows_still_block_together():
    species = [f"Genus species{letter}" for letter in "abcdefghijklmnopqrst"]
    truth = {name: set(range(30 * n, 30 * n + 20)) for n, name in enumerate(species)}
    pair({name: own | {25, 26} for name, own in truth.items()}, truth)
    report = judged(thresholds=dict.fromkeys(species, 0.2)).report
    assert report.verdict == "incomplete" and {each.finding for each in report.per_species.values()} == {"no worse"}
    run = listen(lambda question: fields.truly(question, truth), thresholds=dict.fromkeys(species, 0.2))
    assert run.verdict.found("precision_worse")


@pytest.mark.parametrize("nth", [2, 16])
def test_a_listener_who_is_always_unsure_gets_no_pass_and_is_not_asked_for_ever(nth):
    pair(without_every(CROW, nth))
    run = listen(lambda question: "unsure")
    assert run.report.verdict == "incomplete" and run.verdict.found("too_unsure")
    assert len(read_csv("verified.csv")) < 80


def test_being_unsure_of_each_real_lost_call_gives_no_pass():
    lost_calls, false_alarms = set(sorted(TRUTH[CROW])[::3]), set(EVERYWHERE[1::6])
    pair({CROW: TRUTH[CROW] - lost_calls}, {**TRUTH, CROW: TRUTH[CROW] | false_alarms})
    run = listen(lambda question: "no" if fields.truly(question) == "no" else "unsure")
    assert run.report.verdict == "incomplete"


def test_answers_that_were_not_drawn_settle_only_their_own_segments():
    lost_calls, false_alarms = set(sorted(TRUTH[CROW])[::3]), set(EVERYWHERE[1::6])
    pair({CROW: TRUTH[CROW] - lost_calls}, {**TRUTH, CROW: TRUTH[CROW] | false_alarms})
    write_csv(
        "checked.csv",
        [{**place(at), "species": "American Crow", "confidence": 0.9, "verify": 0} for at in false_alarms],
    )
    both = {"verifications": ["verified.csv", "checked.csv"]}
    assert judged(**both).report.verdict == "incomplete" and judged(**both).report.per_species[CROW].answers == 100
    assert listen(**both).report.regressed == [CROW]


def test_a_review_folder_inside_the_set_counts_as_answers_and_not_as_recordings():
    pair({WREN: TRUTH[WREN] - {0, 5, 10, 15, 20, 25, 30, 35}})
    assert judged().report.verdict == "incomplete"
    for number, start in enumerate(range(0, 120, 15)):
        write(f"field/review/House Wren/Negative/0.900_{number}_0_{start}.0s_{start + 3}.0s.wav", sounds.level(number))
    report = judged(verifications="field/review").report
    assert report.passed and report.judged == fields.FILES


def test_the_same_answers_give_the_same_verdict_in_any_order_and_under_any_name():
    pair(DEAF)
    first = listen().report
    rows = read_csv("verified.csv")
    random.Random(0).shuffle(rows)
    write_csv(
        "verified.csv",
        [{"Listener": "x", **row, "label": sounds.COMMON[row["label"]].lower()} for row in [*rows, *rows]],
    )
    shutil.rmtree("data")
    shutil.move("field", "moved")
    again = judged(dataset="moved").report
    assert (again.verdict, again.questions) == (first.verdict, first.questions)
    assert again.per_species[CROW].change_low == first.per_species[CROW].change_low


def test_the_next_update_reuses_the_answers():
    pair(DEAF)
    listen()
    fields.results("next", {**TRUTH, CROW: DEAF[CROW] | {1}})
    asked = len(read_csv("verified.csv"))
    assert listen(new="next.csv").report.regressed == [CROW] and len(read_csv("verified.csv")) <= asked + 6


def test_a_grown_set_is_not_passed_on_the_answers_about_its_old_part():
    first = {name: {at for at in own if at < 300} for name, own in TRUTH.items()}
    false_alarms = set(range(1, 300, 4))
    pair(first, {**first, CROW: first[CROW] | false_alarms})
    shutil.rmtree("field"), fields.recordings(3)
    assert listen().report.passed
    pair({CROW: first[CROW]}, {**TRUTH, CROW: TRUTH[CROW] | false_alarms})
    assert judged().report.verdict == "incomplete" and listen().report.regressed == [CROW]


def test_a_yes_and_a_no_count_as_unsure_and_answers_about_other_files_are_pointed_out():
    pair(DEAF)
    question = judged().report.questions[0]
    answer([question, {**question, "path": "gone.wav"}], lambda _: "yes"), answer([question], lambda _: "no")
    verdict = judged().verdict
    assert list(verdict.unlabelled.answers.values()) == ["unsure"]
    assert verdict.found("answers_disputed") and verdict.found("answers_of_other_files").numbers == {"answers": 1}


def test_no_pass_where_no_model_could_fail():
    pair({}, {CROW: set(range(0, 18, 2))})
    options = {"absent_is_silent": True}
    assert judged(**options).verdict.found("baseline_detects_too_little").effect == "undecided"
    assert judged(min_samples=9, **options).report.passed
    assert judged(min_samples=9, min_accuracy=0.5, **options).verdict.found("floor_needs_labels")


def test_a_model_with_only_common_names_is_compared_species_by_species():
    pair({})
    write_csv("new.csv", [{**row, "label": row["label"].partition("_")[2]} for row in read_csv("new.csv")])
    assert (
        counts(judged().report)[CROW]
        == counts(judged("old.csv", baseline="new.csv").report)[CROW]
        == (300, 0, 0, "no worse")
    )


def test_copies_of_one_recording_are_asked_about_apart():
    pair(DEAF)
    for path in Path("field").rglob("*.wav"):
        write(path, Path("field/site0/0.wav").read_bytes())
    run = listen()
    assert run.report.regressed == [CROW] and len(run.verdict.unlabelled.answers) == len(read_csv("verified.csv"))


def test_a_fall_can_be_accepted_for_these_two_models_only():
    pair(DEAF)
    listen(until=())
    assert judged(reason="Crows do not matter here").report.passed and judged().report.accepted
    fields.results("new", {**TRUTH, CROW: DEAF[CROW] - {2}})
    assert judged().report.verdict == "regressed"


def test_the_command_takes_a_saved_baseline_and_a_manifest_of_paths():
    pair(DEAF)
    write_csv("field/list.csv", [{"path": fields.path_of(n), "habitat": "ab"[n < 2]} for n in range(fields.FILES)])
    options = ["--dataset", "field/list.csv", "--verifications", "verified.csv", "--slice", "habitat"]
    assert "--save-baseline" in run("orpheus-model-eval", "--model", "new.csv", *options, exits=2).stdout
    run("orpheus-model-eval", "--model", "old.csv", *options, "--save-baseline", "field/baseline.json")
    command = ["orpheus-model-eval", "--model", "new.csv", *options, "--json", "r.json", "--output", "r.html"]
    run(*command, exits=2)
    answer(read_json("r.json")["questions"])
    assert listen().report.regressed == [CROW] and "American Crow" in run(*command, exits=1).stdout
    assert {row["slice"] for row in read_json("r.json")["slices"]} == {"a", "b"}
    assert "150 lost" in Path("r.html").read_text() and "<audio" in Path("r.html").read_text()


@pytest.mark.parametrize("layout", ["stations", "flat", "paths"])
def test_a_folder_with_no_labels_is_refused_with_the_way_here(layout):
    sounds.crow_models()
    for number in range(4):
        write(f"field/{f'site{number % 2}/' * (layout == 'stations')}{number}.wav", sounds.level(number))
    if layout == "paths":
        write_csv("field/manifest.csv", [{"path": f"{number}.wav"} for number in range(4)])
    with pytest.raises(WildlifeError, match="--verifications"):
        ModelEvaluator(baseline="models/base.onnx").evaluate("models/worse.onnx", "field")


def test_weights_are_judged_at_their_cut_off():
    soundscapes.gated(soundscapes.LOGITS - [4, 0, 0, 0])
    Path("dawn/manifest.csv").unlink()
    gate = ModelEvaluator(baseline="configs/models/old.yaml", verifications="dawn/verified.csv")
    crow = gate_run(gate, "configs/models/new.yaml", "dawn").report.per_species[CROW]
    old, new = (soundscapes.LOGITS[:, 0] - shift >= -1.0986 for shift in (0, 4))
    assert (crow.both, crow.lost, crow.gained) == (new.sum(), old.sum() - new.sum(), 0)


def test_photos_are_asked_about_whole():
    for number in range(40):
        Image.new("RGB", (16, 16), (6 * number, 0, 0)).save(write(f"field/{number}.jpg", ""))
    for name, seen in (("old", range(40)), ("new", range(10))):
        write_csv(
            f"{name}.csv",
            [{"path": f"{n}.jpg", "label": "Vulpes vulpes", "score": 0.9 if n in seen else 0.1} for n in range(40)],
        )
    assert judged().report.questions[0]["start"] is None
    assert listen(lambda question: "yes").report.regressed == ["Vulpes vulpes"]


def test_the_table_is_a_golden_set_of_the_verified_segments():
    pair(DEAF)
    listen()
    rows = [row for row in read_csv("verified.csv") if row["label"] == CROW]
    write_csv("field/verified.csv", rows)
    report = ModelEvaluator(baseline="old.csv").evaluate("new.csv", "field/verified.csv")
    assert (report.regressed, report.per_species[CROW].sample_count) == ([CROW], len(rows))
