import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from assets_tests.support import sounds
from assets_tests.support.files import model, read_csv, read_json, run, suite, write, write_csv
from assets_tests.support.sounds import CROW, JAY
from assets_tests.support.steps import evaluate, gate_run, run_folder, summary, table, tasks_of
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.models.external import results
from wildlife_assets.runs.run import Run

SAMPLES = Path(__file__).parents[2] / "formats/samples"
COUNTS = ("true_positives", "false_positives", "false_negatives")


def configure(path, task="naming", dataset=None, **keys):
    model("m", adapter="results", path=str(path), **keys)
    suite("s", dataset={"kind": "golden", "path": "golden", **(dataset or {})}, task=task, models=["m"])


def recordings(labels, seconds=0.1):
    for number, name in enumerate(labels):
        write(f"golden/{name}", sounds.level(number, seconds, 1000))
    write_csv("golden/manifest.csv", [{"path": name, "label": label} for name, label in labels.items()])


def replies(text, **keys):
    configure(write("results.csv", text), **keys)
    evaluate("s/m")
    return [row["reply"] for row in table("s/m", "predictions")]


def test_powdermills_results_give_the_counts_and_verdicts_of_the_weights(real_data):
    folder, results = real_data / "soundscapes", real_data / "results/powdermill"
    dataset = {"path": str(folder / "powdermill"), "taxonomy": str(folder / "ibp-alpha-codes_2021.csv")}
    for release in ("v2.2", "v2.3", "v2.4"):
        configure(results / f"birdnet-{release}.csv", "detection", dataset)
        evaluate("s/m")
        *species, others = (
            r for r in read_csv(folder / "reference-counts.csv") if (r["set"], r["model"]) == ("powdermill", release)
        )
        ours = {row["species"]: [row[column] for column in COUNTS] for row in table("s/m", "species_metrics")}
        assert ours == {row["species"]: [int(row[column]) for column in ("tp", "fp", "fn")] for row in species}
        outside = sum(row["outcome"] == "false_alarm" and not row["in_set"] for row in table("s/m", "detections"))
        assert outside == int(others["fp"]) and not summary("s/m")["notes"]

    def gate(old, new, *more, exits=1):
        models = ["--baseline", results / f"birdnet-{old}.csv", "--model", results / f"birdnet-{new}.csv", *more]
        options = ["--dataset", dataset["path"], "--taxonomy", dataset["taxonomy"], "--json", "report.json"]
        run("orpheus-model-eval", *models, *options, exits=exits)
        return read_json("report.json")

    blocked = gate("v2.2", "v2.3")
    assert len(blocked["regressed"]) == 8 and gate("v2.3", "v2.4")["regressed"] == ["Mniotilta varia"]
    # The weights show that most of these scores only shifted, which files that stop at 0.1 cannot tell.
    assert "lost skill" not in blocked["reason"] and "lower cut-off to learn the cause" in blocked["markdown"]
    reason = gate("v2.3", "v2.4", "--min-confidence", "0.05", exits=0)["reason"]
    assert all(f"results of birdnet-{each} have no score under 0.1" in reason for each in ("v2.3", "v2.4"))
    with pytest.raises(WildlifeError, match="has different results as"):
        ModelEvaluator(taxonomy=dataset["taxonomy"]).evaluate(results, dataset["path"])


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("2022-03/soundscape.BirdNET.results.txt", 0.4102),
        ("2022-03/soundscape.BirdNET.results.csv", 0.4102),
        ("2022-08/soundscape.BirdNET.selection.table.txt", 0.6618),
        ("2024-12/soundscape.BirdNET.selection.table.txt", 0.8141),
    ],
)
def test_each_years_files_of_birdnet_analyzer(real_data, name, first):
    write("golden/soundscape.flac", sounds.level(1, 120, 1000))
    names = {"scientific_name": "Poecile atricapillus", "common_name": "Black-capped Chickadee"}
    write_csv("golden/manifest.csv", [{"path": "soundscape.flac", "start": 0, "end": 3, **names}])
    path = real_data / "annotations/birdnet" / name
    configure(path, "detection", min_confidence=0.01)
    evaluate("s/m")
    found = table("s/m", "detections")
    assert (
        len(found)
        == sum(line[0].isdigit() or line.startswith("example") for line in path.read_text().splitlines())
        > 20
    )
    assert [row["score"] for row in found if row["outcome"] == "hit"] == [first]


def test_the_files_of_birdnet_tools_opensoundscape_and_speciesnet(real_data):
    recordings({"14_01_20210213_210000.WAV": "Barred Owl"})
    configure(real_data / "annotations/birdnet/birdnetTools")
    evaluate("s/m")
    assert summary("s/m")["correct"] == 1

    wide = read_csv(real_data / "results/opensoundscape/predictions.csv")
    files = {Path(row["file"]).name.replace(".mp3", ".wav") for row in wide}
    recordings(dict.fromkeys(files, ""), 300)
    write_csv("golden/manifest.csv", [{"path": name, "start": 0, "end": 300, "label": "NOCA"} for name in files])
    configure(
        real_data / "results/opensoundscape",
        "detection",
        {"taxonomy": str(real_data / "soundscapes/ibp-alpha-codes_2021.csv")},
        min_confidence=0.5,
    )
    evaluate("s/m")
    (cardinal,) = table("s/m", "species_metrics")
    assert (cardinal["species"], cardinal["true_positives"]) == (
        "Cardinalis cardinalis",
        sum(float(row["NOCA"]) > 0 for row in wide),
    )

    frames = sorted((real_data / "cameratraps/ena24").glob("*.jpg"))
    truths = {"african_elephants.jpg": "Loxodonta africana", "bear.jpg": "American Black Bear"}
    for frame, name in zip(frames, truths):
        shutil.copy(frame, f"golden/{name}")
    write_csv("golden/manifest.csv", [{"path": name, "label": label} for name, label in truths.items()])
    old, new = (real_data / f"results/speciesnet/output_{name}.json" for name in ("classifier", "ensemble"))
    for task in ("naming", "detection"):
        report = ModelEvaluator(baseline=old, task=task).evaluate(new, "golden")
        assert (report.verdict, report.overall_accuracy) == ("passed", 1)
    changed = read_json(new)
    changed["predictions"][1]["prediction"] = "id;mammalia;carnivora;ursidae;;;bear family"
    assert ModelEvaluator(baseline=old).evaluate(write("new.json", json.dumps(changed)), "golden").regressed == [
        "American Black Bear"
    ]
    changed["predictions"][1]["failures"] = ["CLASSIFIER"]
    with pytest.raises(WildlifeError, match=r"failed on bear\.jpg"):
        ModelEvaluator(absent_is_silent=True).evaluate(write("new.json", json.dumps(changed)), "golden")


@pytest.mark.parametrize(
    "text",
    [
        f"path,label,score\na/1.wav,{CROW},0.9\na/1.wav,{JAY},0.2\nb/1.wav,{JAY},0.8\n",
        f"File;Species;Confidence\nD:\\Old\\A\\1.WAV;{CROW};0,9\n/mnt/b/1.flac;{JAY};80%\nx/c/1.wav;{CROW};1\n",
        f"file,{CROW},{JAY}\na/1.wav,2.5,-1\nb/1.wav,-3,0.5\n",
        f"path,label,prediction,score\na/1.wav,{JAY},{CROW},0.9\nb/1.wav,{CROW},{JAY},0.8\n",
        f"file,scientific_name,top1,top1_prob\na/1.wav,{JAY},{CROW},0.9\nb/1.wav,{CROW},{JAY},0.8\n",
        f"file,lat,{CROW},{JAY},remarks\na/1.wav,52.1,0.9,0.1,checked\nb/1.wav,52.1,0.2,0.5,wind\n",
        json.dumps([{"path": "a/1.wav", "label": CROW, "score": 1}, {"path": "b/1.wav", "label": JAY, "score": 1}]),
    ],
)
def test_plain_tables_with_another_machines_paths(text):
    recordings({"a/1.wav": CROW, "b/1.wav": JAY})
    assert replies(text) == [CROW, JAY] and summary("s/m")["mean_auroc"] == 1


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["1.wav", "2.wav"], "1.wav in .* may be a/1.wav, b/1.wav"),
        (["s/a/1.wav", "s/b/1.wav", "x/2.wav", "y/2.wav"], "a/2.wav has different results as"),
        (["s/a/1.wav", "s/b/1.wav", "s/c/2.wav"], "no results for 1 of 3 files: a/2.wav.*--absent-is-silent"),
        (["other.wav"], "names none of the set's files"),
    ],
)
def test_an_ambiguous_or_missing_recording_is_refused(rows, cause):
    recordings({"a/1.wav": CROW, "b/1.wav": JAY, "a/2.wav": JAY})
    with pytest.raises(WildlifeError, match=cause):
        replies("path,label,score\n" + "".join(f"{path},{CROW},0.{n + 1}\n" for n, path in enumerate(rows)))


def test_absence_is_silence_only_where_the_user_or_the_files_say_so():
    recordings({"1.wav": CROW, "2.wav": JAY, "3.wav": JAY, "4.wav": JAY})
    raven = "Selection\tBegin Time (s)\tEnd Time (s)\tCommon Name\tConfidence\tBegin Path\tFile Offset (s)\n"
    write("out/all.txt", raven + f"1\t600\t603\t{CROW}\t0.9\t1.wav\t0\n2\t0\t3\tnocall\t1.0\t2.wav\t0\n")
    write("out/3.BirdNET.results.txt", "")
    write("out/BirdNET_analysis_params.csv", "Sample rate\n48000\n")
    options = ["--model", "out", "--dataset", "golden", "--task", "detection", "--save-baseline", "b.json"]
    assert "no results for 1 of 4 files: 4.wav" in run("orpheus-model-eval", *options, exits=2).output
    assert "Overall recall: 0.250" in run("orpheus-model-eval", *options, "--absent-is-silent").output
    write("out/4.BirdNET.results.csv", "damaged")
    with pytest.raises(WildlifeError, match=r"4\.BirdNET\.results\.csv is no table of results"):
        ModelEvaluator(absent_is_silent=True).evaluate("out", "golden")


def test_logits_become_scores_and_other_numbers_are_refused():
    recordings({"1.wav": CROW, "2.wav": JAY})
    text = f"path,{CROW},{JAY}\n1.wav,2,0\n2.wav,0,3\n"
    with pytest.raises(WildlifeError, match="set `activation` in a model YAML"):
        replies(text, task="detection")
    replies(text, task="detection", activation="sigmoid", min_confidence=0.6)
    assert [row["score"] for row in table("s/m", "detections")] == pytest.approx(1 / (1 + np.exp([-2, -3])), abs=1e-5)


@pytest.mark.parametrize(
    "times",
    [
        "window_start,window_end",
        "start_time_sec,end_time_sec",
        "t_start,t_end",
        "begin_s,stop_s",
        "from,to",
        "onset,offset",
        "offset,duration",
    ],
)
def test_times_under_other_names_are_not_dropped(times):
    write("golden/1.wav", sounds.level(1, 9, 1000))
    write_csv("golden/manifest.csv", [{"path": "1.wav", "start": 0, "end": 9, "label": CROW}])
    replies(f"path,{times},label,score\n1.wav,0,3,{CROW},0.9\n", task="detection")
    assert [row["outcome"] for row in table("s/m", "detections")] == ["hit", "miss", "miss"]


def test_a_number_that_is_no_score_does_not_make_the_scores_logits():
    recordings({"1.wav": CROW, "2.wav": JAY})
    with pytest.raises(WildlifeError, match="numbers under temperature"):
        replies(f"path,temperature,{CROW},{JAY}\n1.wav,-4,0.9,0\n2.wav,-4,0,0.9\n", task="detection")


def test_the_verdict_counts_the_files_that_a_baseline_leaves_out():
    recordings({"1.wav": CROW, "2.wav": JAY, "3.wav": JAY})
    old = write("old.csv", f"path,label,score\n1.wav,{CROW},0.9\n2.wav,{JAY},0.9\n")
    new = write("new.csv", f"{old.read_text()}3.wav,{JAY},0.9\n")
    assert "old leave out 1 file" in ModelEvaluator(baseline=old, absent_is_silent=True).evaluate(new, "golden").reason


def test_the_report_says_how_the_files_were_read_also_on_a_rerun(monkeypatch):
    recordings({"1.wav": CROW, "2.wav": JAY})
    for name, species in (("1", CROW), ("2", JAY)):
        write(f"out/{name}.csv", f"File,Species,Logit\n{name}.wav,{species},2\n{name}.wav,{CROW},-3\n")
    write("out/notes.txt", "Run on a laptop.")
    for _ in range(2):
        report = ModelEvaluator(baseline="out").evaluate("out", "golden")
        assert "| out (2 files) | Plain table of results; scores taken as logits, with a sigmoid" in report.markdown
        assert "label: Species, path: File, score: Logit | 4 rows |" in report.markdown and "notes.txt" in report.reason
        monkeypatch.setattr(results, "read_results", None)


def test_a_run_does_not_outlive_its_reader(monkeypatch):
    recordings({"1.wav": CROW, "2.wav": JAY})
    replies(f"path,label,score\n1.wav,{CROW},0.9\n2.wav,{JAY},0.9\n")
    first = run_folder("s/m")
    monkeypatch.setattr(results, "code_sha256", lambda: "another release")
    evaluate("s/m")
    assert run_folder("s/m") != first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"path,label,species,score\n1.wav,{CROW},{CROW},1\n2.wav,{JAY},{CROW},1\n", "`label` and under `species`"),
        (f"path,label,guess,score\n1.wav,{CROW},{CROW},1\n2.wav,{JAY},Engine,1\n", "`label` and under `guess`"),
        (
            f"path,common_name,label,score\n1.wav,{CROW},{JAY},1\n2.wav,{JAY},{JAY},1\n",
            "`common_name` and under `label`",
        ),
        (f"path,old_pred,new_pred,score\n1.wav,{CROW},{JAY},1\n2.wav,{JAY},{JAY},1\n", "under `new_pred`"),
        (f"path,{CROW},{JAY}\n1.wav,0.9,0.1\n2.wav,0.1,\n", rf"failed on 2.wav \(empty cells under {JAY}\)"),
        (f"path,{CROW},{JAY}\n1.wav,0.9,\n2.wav,0.1,\n", f"no scores for {JAY}"),
        (f"path,{CROW},{JAY}\n1.wav,0.9,n/a\n2.wav,0.1,n/a\n", f"no scores for {JAY}"),
        (f"path,{CROW},{JAY},wind\n1.wav,0.9,0.1,3.5\n2.wav,0.1,0.9,0\n", "numbers under wind"),
        (f"path,{CROW},{JAY},batch\n1.wav,2.5,-1.5,7\n2.wav,-2.5,3.5,8\n", "numbers under batch"),
        (f"path,{CROW},{JAY}\n1.wav,0.9,-1\n2.wav,-1,0.9\n", "a score of -1 among scores from 0 to 1"),
        (f"path,{CROW},{JAY}\n1.wav,0.9,-999\n2.wav,0.1,0.9\n2.wav,0.1,0.8\n", "a score of -999"),
    ],
)
def test_a_table_that_the_sets_species_show_to_mislead_is_refused(text, cause):
    recordings({"1.wav": CROW, "2.wav": JAY})
    with pytest.raises(WildlifeError, match=cause):
        replies(text)


def test_other_columns_that_leave_no_doubt_are_ignored():
    recordings({"1.wav": CROW, "2.wav": JAY})
    text = f"path,species,class,copy,truth,score\n1.wav,{JAY},Aves,{JAY},{CROW},1\n2.wav,{CROW},Aves,{CROW},{JAY},1\n"
    assert replies(text) == [JAY, CROW]


def test_wide_tables_must_have_the_same_species_and_every_annotated_window():
    recordings({"1.wav": CROW, "2.wav": JAY}, 9)
    write("out/1.csv", f"start,end,{CROW},{JAY}\n0,3,0.9,0\n3,6,0.9,0\n")
    for text, cause in ((f"{CROW}\n0,3,0\n3,6,0", f"no scores for {JAY}"), (f"{CROW},{JAY}\n0,3,0,1", "window at 3 s")):
        write("out/2.csv", f"start,end,{text}\n")
        write_csv("golden/manifest.csv", [{"path": f"{n}.wav", "start": 0, "end": 9, "label": JAY} for n in (1, 2)])
        with pytest.raises(WildlifeError, match=cause):
            ModelEvaluator(task="detection").evaluate("out", "golden")
    assert ModelEvaluator(baseline="out", task="detection", absent_is_silent=True).evaluate("out", "golden").passed


def test_a_table_in_another_language_is_read_by_its_codes_or_refused():
    recordings({"1.wav": "Gavia immer_Common Loon", "2.wav": "Blue Jay"})
    header = "Selection\tBegin Time (s)\tEnd Time (s)\tCommon Name\tSpecies Code\tConfidence\tBegin Path\n"
    text = header + "1\t0\t3\tGreat Northern Diver\tcomloo\t0.9\t1.wav\n2\t0\t3\tBlue Jay\tblujay\t0.9\t2.wav\n"
    with pytest.raises(WildlifeError, match=r"Great Northern Diver \(comloo\), which may be the set's Common Loon"):
        replies(text)
    write("codes.csv", "SPECIES_CODE,PRIMARY_COM_NAME,SCI_NAME,CATEGORY\ncomloo,Common Loon,Gavia immer,species\n")
    replies(text, dataset={"taxonomy": "codes.csv"})
    assert summary("s/m")["correct"] == 2


def test_two_forms_of_one_result_are_one_and_swapped_labels_are_not():
    recordings({"1.wav": CROW})
    write("out/1.BirdNET.results.txt", f"0\t3\t{CROW}, American Crow\t0.9\n0\t3\t{JAY}, Blue Jay\t0.4\n")
    write("out/1.csv", "start,end,label,score\n0,3,Blue Jay,0.4\n0,3,American Crow,0.9\n")
    assert ModelEvaluator(baseline="out").evaluate("out", "golden").overall_accuracy == 1
    write("out/1.csv", "start,end,label,score\n0,3,Blue Jay,0.9\n0,3,American Crow,0.4\n")
    with pytest.raises(WildlifeError, match="different results"):
        ModelEvaluator().evaluate("out", "golden")


def test_a_misspelled_cut_off_is_named():
    recordings({"1.wav": CROW, "2.wav": JAY})
    write("cuts.csv", f"species,min_confidence\n{CROW},0.8\nCyanocita,0.8\n")
    replies(f"path,label,score\n1.wav,{CROW},0.9\n2.wav,{JAY},0.5\n", task="detection", min_confidence="cuts.csv")
    assert f"no row for {JAY}, so 0.25 is used. Its rows for Cyanocita fit no species" in summary("s/m")["notes"]


def test_a_softmax_is_taken_over_each_windows_rows():
    recordings({"1.wav": CROW}, 6)
    write_csv("golden/manifest.csv", [{"path": "1.wav", "start": 0, "end": 6, "label": CROW}])
    text = f"path,start,end,label,score\n1.wav,0,3,{CROW},12\n1.wav,3,6,{CROW},5\n1.wav,0,3,{JAY},10\n"
    replies(text, task="detection", activation="softmax")
    assert [row["score"] for row in table("s/m", "detections")] == pytest.approx([1 / (1 + np.exp(-2)), 1], abs=1e-5)


def test_the_settings_that_two_files_state_are_compared_and_a_sensitivity_is_applied_once():
    recordings({"1.wav": CROW, "2.wav": JAY})
    for name, stated in (("old", "1.25"), ("new", "1.0")):
        rows = f"1.wav,{CROW},0.5,{stated},0,{name}\n2.wav,{JAY},0.5,{stated},0.0,{name}\n"
        write(f"{name}.csv", "path,label,score,sensitivity,overlap,model\n" + rows)
    differences = gate_run(ModelEvaluator(baseline="old.csv"), "new.csv").verdict.found("settings_differ")
    assert differences.details == {"sensitivity": ["1.25", "1"]}
    configure("new.csv", sensitivity=1.25)
    evaluate("s/m")
    assert [row["score"] for row in table("s/m", "predictions")] == pytest.approx([1 / (1 + np.exp(-2.5))] * 2)
    configure("old.csv", sensitivity=1.25)
    with pytest.raises(WildlifeError, match=r"made at a sensitivity of 1\.25"):
        evaluate("s/m")


def photos(labels):
    Path("golden").mkdir(exist_ok=True)
    for number in range(1, len(labels) + 1):
        Image.new("RGB", (8, 8), (60 * number, 0, 0)).save(f"golden/{number}.jpg")
    write_csv("golden/manifest.csv", [{"path": f"{n}.jpg", "label": name} for n, name in enumerate(labels, start=1)])


@pytest.mark.parametrize("task", ["naming", "detection"])
def test_a_run_keeps_each_photos_boxes_and_each_labels_lineage(task):
    photos(["red fox", "blank", "red fox"])
    configure(SAMPLES / "speciesnet.json", task)
    evaluate("s/m")
    kept = Run(run_folder("s/m") / "predictions.jsonl")
    first, second, _ = (kept.replies(tasks_of("s")).by_task[task.task_id].boxes for task in tasks_of("s").tasks)
    assert first[0] == {"label": "Vulpes vulpes_red fox", "score": 0.9, "box": [0.1, 0.2, 0.3, 0.4]}
    assert len(first) == 2 and not second and kept.ranking()["taxa"]["canine family"]["family"] == "Canidae"


def test_boxes_alone_are_a_model_of_animals_and_people_but_not_of_species():
    given = read_json(SAMPLES / "megadetector.json")
    given["images"][0]["detections"] = given["images"][0]["detections"][1:2]
    boxes = write("boxes.json", json.dumps(given))
    photos(["animal", "blank", "human"])
    assert ModelEvaluator(baseline=boxes).evaluate(boxes, "golden").overall_accuracy == 1
    photos(["red fox", "blank", "human"])
    with pytest.raises(WildlifeError, match="only animal, person, vehicle or blank, but the set has red fox"):
        ModelEvaluator(task="detection").evaluate(boxes, "golden")
