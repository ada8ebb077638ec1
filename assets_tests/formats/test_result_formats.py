import json
from pathlib import Path

import numpy as np
import pytest

from assets_tests.support.files import read_csv, read_json, write
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.models.external.results import read_results
from wildlife_assets.tables import reader

SAMPLES = Path(__file__).with_name("samples")
JAY, FOX = "Cyanocitta cristata_Blue Jay", "Vulpes vulpes_red fox"


def content(path):
    """Each path's rows as (label, score), with the start and the end where there are any."""
    found = {}
    for given, rows in read_results(Path(path))[0].rows.items():
        found[given] = [
            (rows.labels[number].line, score, *(each for each in rows.spans[row].tolist() if not np.isnan(each)))
            for row, number, score in zip(*(each.tolist() for each in rows.flat()))
        ]
    return found


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("dawn.BirdNET.selection.table.txt", {"/survey/dawn.wav": [("Blue Jay", 0.9, 3, 6)], "/survey/noon.wav": []}),
        ("dawn.BirdNET.results.csv", {"/survey/dawn.wav": [(JAY, 0.9, 3, 6)]}),
        ("BirdNET_Kaleidoscope.csv", {"//survey/dawn.wav": [(JAY, 0.9, 3, 6)]}),
        ("dawn.BirdNET.results.txt", {"": [(JAY, 0.9, 3, 6)]}),
        ("night_detections.csv", {"/survey/night.wav": [("ovenbi1", 0.9, 1, 2.2), ("Parulidae", 0.85, 4, 5)]}),
        ("night_audacity.txt", {"": [("ovenbi1", 0.9, 1, 2.2), ("Parulidae", 0.85, 4, 5)]}),
        ("bat.wav.csv", {"": [("Nyctalus noctula", 0.7, 0.25, 0.26)]}),
        ("bat.wav.json", {"": [("Nyctalus noctula", 0.7, 0.25, 0.26)]}),
        (
            "kaleidoscope-id.csv",
            {"D:\\bats/pond/a.wav": [("MYOLUC", 0.9, 0, 1.5)], "D:\\bats/pond/b.wav": [], "D:\\bats/pond/c.wav": []},
        ),
        (
            "birdclef-submission.csv",
            {
                "dawn_01": [
                    ("22961", 0.25, 0, 5),
                    ("blujay", 0.5, 0, 5),
                    ("22961", 0.75, 5, 10),
                    ("blujay", 0.125, 5, 10),
                ]
            },
        ),
        ("speciesnet.json", {"1.jpg": [(FOX, 0.9)], "2.jpg": [("blank", 1)], "3.jpg": [("canine family", 0.7)]}),
        (
            "megadetector.json",
            {
                "1.jpg": [("red fox", 0.9), ("coyote", 0.1)],
                "2.jpg": [("blank", 0.95)],
                "3.jpg": [("person", 0.7)],
                "4.jpg": [],
            },
        ),
        (
            "deepfaune.csv",
            {"/cams/1.jpg": [("renard", 0.9)], "/cams/2.jpg": [("blank", 1)], "/cams/3.jpg": [("animal", 0.4)]},
        ),
        ("results.csv", {"dawn.wav": [("Blue Jay", 0.9, 3, 6)], "noon.wav": []}),
        ("results-wide.csv", {"dawn.wav": [("American Crow", 0.25, 0, 3), ("Blue Jay", 0.5, 0, 3)]}),
    ],
)
def test_what_each_tools_file_says(sample, expected):
    assert content(SAMPLES / sample) == expected


def test_a_tools_own_mark_of_failure_is_kept():
    failed = [
        read_results(SAMPLES / name)[0].failed for name in ("megadetector.json", "species_v2_model_predictions.csv")
    ]
    assert failed == [{"4.jpg": "image access failure"}, {"/cams/3.jpg": "image_error"}]


def test_a_roll_up_keeps_its_rank_and_lineage():
    canines = {"class": "Mammalia", "order": "Carnivora", "family": "Canidae"}
    assert read_results(SAMPLES / "speciesnet.json")[0].taxa == {
        FOX: {"rank": "species", **canines, "genus": "Vulpes", "species": "Vulpes vulpes"},
        "canine family": {"rank": "family", **canines},
    }
    warblers = {"rank": "family", "class": "Aves", "order": "Passeriformes", "family": "Parulidae"}
    assert read_results(SAMPLES / "night_detections.csv")[0].taxa["Parulidae"] == warblers


def test_boxes_alone_answer_with_their_categories_or_blank():
    given = read_json(SAMPLES / "megadetector.json")
    for box in given["images"][0]["detections"]:
        box.pop("classifications", None)
    result, _ = read_results(write("boxes.json", json.dumps(given)))
    best = [[(label.name, score) for label, score in rows.highest()] for rows in result.rows.values()]
    assert result.has_boxes_alone
    assert best == [[("animal", 0.95)], [("blank", 0.95), ("animal", 0.05)], [("person", 0.7)], []]


def test_the_times_of_a_time_expanded_recording_are_its_own():
    given = {**read_json(SAMPLES / "bat.wav.json"), "time_exp": 10}
    assert content(write("renamed.json", json.dumps(given))) == {"bat.wav": [("Nyctalus noctula", 0.7, 2.5, 2.6)]}


@pytest.mark.parametrize(
    ("header", "label", "score"),
    [
        ("label,y_pred,score", "y_pred", "score"),
        ("species,model_prediction,model_confidence", "model_prediction", "model_confidence"),
        ("true_label,predicted_label,pred_prob", "predicted_label", "pred_prob"),
        ("top2,top1,top1_score", "top1", "top1_score"),
        ("y_true,Class,Class Prob", "Class", "Class Prob"),
    ],
)
def test_the_answer_is_read_and_the_truth_is_not(header, label, score):
    path = write("r.csv", f"path,{header}\n1.wav,Blue Jay,House Wren,0.5\n")
    assert content(path) == {"1.wav": [("House Wren", 0.5)]}
    assert read_results(path)[1].columns == {"path": "path", "label": label, "score": score}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,label,score,confidence\n1.wav,a,0.5,0.9\n", "both `score` and `confidence`"),
        ("path,species,conf,species_conf\n1.wav,a,0.5,0.9\n", "both `conf` and `species_conf`"),
        ("file,filename,label,score\n1.wav,2.wav,a,0.5\n", "both `file` and `filename`"),
        ("path,start,start_time,end,label,score\n1.wav,0,7,3,a,0.5\n", "both `start` and `start_time`"),
        ("path,end,label,score\n1.wav,3,a,0.5\n", "no column named start"),
        ("path,start,end,label,score\n1.wav,0,3,a,0.5\n1.wav,0,3,a,0.9\n", "a two different scores at 0 s of 1.wav"),
        ("path,start,end,a,b\n1.wav,0,3,0.1,0.5\n1.wav,0,3,0.1,0.9\n", "a window two different scores"),
        ("path,label,score,model\n1.wav,a,0.5,old\n1.wav,a,0.9,new\n", "results of new and old"),
        ("path,label,score\n1.wav,a,0.5\n2.wav,a,nan\n", "row 3: `nan` under score is no number"),
        ("path,label,score\n1.wav,a,0.5\n2.wav,a\n", "row 3: `` under score"),
        ("path,label,score\n1.wav,a,0.5\n,a,0.5\n", "row 3: the path is empty"),
        ("path,start,end,label,score\n1.wav,3,0,a,0.5\n", "row 2: it ends at 0 s"),
        ("path,offset,duration,label,score\n1.wav,,3,a,0.5\n", "row 2: `` under offset"),
        ("path,a,b\n1.wav,0.5,inf\n", "row 2: `inf` under b"),
        ("row_id,a\ndawn,0.5\n", "row 2: `dawn` is no recording's name and end"),
        ("clip,verdict\n1.wav,a\n", "Its columns are: clip, verdict. A plain table has"),
    ],
)
def test_a_table_that_is_ambiguous_or_contradicts_itself_is_refused(text, cause):
    with pytest.raises(WildlifeError, match=cause):
        read_results(write("r.csv", text))


@pytest.mark.parametrize(
    ("sample", "old", "new", "cause"),
    [
        ("speciesnet.json", '"score": 0.9}', '"score": NaN}', "nan in place of a number"),
        ("speciesnet.json", "3.jpg", "1.jpg", "two different results for 1.jpg"),
        ("megadetector.json", '"0", 0.9', '"7", 0.9', "it lacks '7'"),
        ("megadetector.json", '"3.jpg"', '"3.jpg", "manually_checked": true', "a person's corrections, as for 3.jpg"),
        ("bat.wav.json", "0.7", "Infinity", "inf in place of a number"),
        ("deepfaune.csv", "renard,0.9", "renard,15.0", "a person's correction"),
        ("deepfaune.csv", "renard,0.9", ",0.0", "row 2: there is no prediction"),
    ],
)
def test_a_tools_file_that_is_damaged_or_was_corrected_is_refused(sample, old, new, cause):
    with pytest.raises(WildlifeError, match=cause):
        read_results(write(sample, (SAMPLES / sample).read_text("utf-8").replace(old, new)))


def test_a_wide_tables_own_bookkeeping_is_no_species():
    text = "row_id,file,onset,offset,duration,Blue Jay,threshold,lat\n7,1.wav,3,6,3,0.5,0.1,0.2\n"
    assert content(write("r.csv", text)) == {"1.wav": [("Blue Jay", 0.5, 3, 6)]}


def test_two_candidates_that_say_the_same_are_no_doubt():
    text = "path,filename,label,score,confidence\nsite/1.wav,1.wav,a,0.5,0.5\n"
    assert content(write("r.csv", text)) == {"site/1.wav": [("a", 0.5)]}


@pytest.mark.parametrize("cells", [1, 7, 50_000])
def test_blocks_of_any_size_give_the_same_rows(monkeypatch, cells):
    monkeypatch.setattr(reader, "_BLOCK_CELLS", cells)
    monkeypatch.setattr(reader, "_PIECE_CHARACTERS", cells)
    text = 'path,label,score,note\n1.wav,a,0.5,\n\n# a remark\n2.wav,\xa0b ,"0,25","two\nlines"\n'
    text += "path,label,score,note\n1.wav,b,75%\n,,,\n"
    assert content(write("long.csv", text)) == {"1.wav": [("a", 0.5), ("b", 0.75)], "2.wav": [("b", 0.25)]}
    wide = content(write("wide.csv", "path,a\n1.wav,0.5\n2.wav,0.25\n\npath,a\n1.wav,1\n"))
    assert wide == {"1.wav": [("a", 0.5), ("a", 1)], "2.wav": [("a", 0.25)]}


def test_real_files_of_bat_tools_and_birdclef(real_data):
    table = real_data / "bats/kaleidoscope-id.csv"
    named = [(row["AUTO ID*"], float(row["MATCH RATIO"])) for row in read_csv(table) if row["AUTO ID*"].isupper()]
    assert [row[:2] for rows in content(table).values() for row in rows] == named and len(content(table)) == 47
    for path in (real_data / "bats/batdetect2/anns").iterdir():
        calls = [(call["class"], call["class_prob"]) for call in read_json(path)["annotation"]]
        assert [row[:2] for row in content(path)[""]] == calls
    (rows,) = content(real_data / "annotations/birdclef-2026/sample_submission.csv").values()
    assert len(rows) == 3 * 234 and {row[2:] for row in rows} == {(0, 5), (5, 10), (10, 15)}


def test_real_files_of_megadetector(real_data):
    result, _ = read_results(real_data / "cameratraps/speciesnet/megadetector-format-with-species.json")
    best = {path: rows.highest()[0][0].name for path, rows in result.rows.items() if path not in result.failed}
    assert best["african_elephants.jpg"] == "Loxodonta africana" and best["ocelot.jpg"] == "Leopardus pardalis"
    assert [best[name] for name in ("blank.jpg", "vehicle.jpg", "human.jpg")] == ["blank", "vehicle", "Homo sapiens"]
    assert len(result.boxes["african_elephants.jpg"]) == 6 and list(result.failed) == ["african_elephants_cmyk.jpg"]
    assert read_results(real_data / "cameratraps/speciesnet/megadetector-boxes-only.json")[0].has_boxes_alone
