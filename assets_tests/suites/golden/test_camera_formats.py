"""Camera-trap labels as people keep them, and their corrections."""

import gzip
import shutil
from collections import Counter
from pathlib import Path

import pytest

from assets_tests.support.cameras import jpeg, photos
from assets_tests.support.files import read_csv, write, write_csv
from assets_tests.support.steps import load, tasks_of
from wildlife_assets.commands.relabel import relabel
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError

SAMPLES = Path(__file__).parents[2] / "formats/samples"
GOLDEN = {"kind": "golden", "path": "golden"}
FOX = "Vulpes vulpes"
INSIGHTS = "deployment_id,image_id,filename,sequence_id,is_blank,identified_by,family,genus,species,common_name\n"


def truths(path="golden", **keys):
    tasks = load({**GOLDEN, "path": path}, **{"task": "detection", **keys})
    return {task.name: task.truth for task in tasks.tasks}


def camtrap_dp():
    shutil.copytree(SAMPLES / "camtrap-dp", "golden")
    photos("media/1.JPG", "media/2.JPG", "media/3.JPG")


@pytest.mark.parametrize("given", ["golden", "golden/observations.csv", "golden/datapackage.json"])
def test_an_event_of_camtrap_dp_labels_the_photos_taken_during_it(given):
    camtrap_dp()
    write(
        "golden/datapackage.json",
        f'{{"taxonomic": [{{"scientificName": "{FOX}", "vernacularNames": {{"eng": "fox"}}}}]}}',
    )
    assert truths(given) == {"media/1.JPG + media/2.JPG": FOX, "media/3.JPG": "nocall"}
    tasks = tasks_of("s")
    assert (tasks.short(FOX), set(tasks.slices["camera"].values()), tasks.left_out) == ("fox", {"north", "south"}, {})


def test_what_only_a_machine_classified_is_no_truth():
    camtrap_dp()
    rows = read_csv("golden/observations.csv")
    write_csv("golden/observations.csv", [rows[0], {**rows[1], "classificationMethod": "machine"}])
    tasks = load(GOLDEN, task="detection")
    assert tasks.by_id["media/3.JPG"].segments.unsure and "only a machine" in next(iter(tasks.left_out))


def test_wildlife_insights_finds_each_photo_by_its_id_or_in_its_deployments_folder():
    rows = [
        "north,a,1.JPG,,0,Ann,Canidae,Vulpes,vulpes,Red Fox",
        "north,a,1.JPG,,0,Ann,Muridae,,,Muridae Family",
        "south,b,1.JPG,,1,Ann,,,,Blank",
        "west,c,1.JPG,,1,Ann,,,,Blank",
        "south,d,2.JPG,,1,Computer vision,,,,Blank",
        "south,e,3.MP4,,1,Ann,,,,Blank",
    ]
    write("golden/images_7.csv.gz", gzip.compress((INSIGHTS + "\n".join(rows)).encode()))
    photos("north/1.JPG", "all/b.jpg", "2.JPG", "3.MP4")
    assert truths() == {"north/1.JPG": f"Muridae Family, {FOX}", "all/b.jpg": "nocall"}
    assert tasks_of("s").taxa["Muridae Family"] == {"rank": "family", "family": "Muridae"}
    assert tasks_of("s").left_out == {
        "photos that have not been downloaded into the folder": 1,
        "photos with no annotation by a person (2.JPG)": 1,
        "videos (3.MP4)": 1,
    }
    write("golden/1.JPG", jpeg(9))
    with pytest.raises(WildlifeError, match="Put it in a folder named west"):
        truths()


def test_wildlife_insights_sequences_have_their_labels_in_a_table_of_their_own():
    write("golden/images.csv", f"{INSIGHTS}north,a,1.JPG,7,,,,,,\nnorth,b,2.JPG,7,,,,,,\n")
    write(
        "golden/sequences.csv", "deployment_id,sequence_id,genus,species,common_name\nnorth,7,Vulpes,vulpes,Red Fox\n"
    )
    photos("1.JPG", "2.JPG")
    assert truths() == {"1.JPG + 2.JPG": FOX}


def test_timelapse_has_episodes_flags_and_fields_that_nobody_filled_in():
    header = "File,RelativePath,Episode,Person,Species,Species2"
    rows = ["1.JPG,a\\May,1:1|2,false,Fox,Hare", "2.JPG,a\\May,1:2|2,true,,", "1.JPG,b,1:1|1,false,,"]
    write("golden/TimelapseData.csv", "\n".join([header, *rows]))
    photos("a/May/1.JPG", "a/May/2.JPG", "b/1.JPG", "b/2.JPG")
    assert truths(per="sequence") == {"a/May/1.JPG + a/May/2.JPG": "Fox, Hare, person", "b/1.JPG": "nocall"}
    write("golden/TimelapseData.csv", "\n".join([header, *rows, "2.JPG,b,2:1|1,false,Empty,"]))
    assert truths() == {"a/May/1.JPG": "Fox, Hare", "a/May/2.JPG": "person", "b/2.JPG": "nocall"}


def test_station_folders_are_told_from_species_with_folders_and_a_copy_is_one_photo():
    photos("StationA/Fox/1.JPG", "StationB/Hare/1.JPG", "StationB/Hare/2.AVI")
    assert truths(task="naming") == {"StationA/Fox/1.JPG": "Fox", "StationB/Hare/1.JPG": "Hare"}
    shutil.copytree("golden/StationA/Fox", "golden/StationA/Hare")
    assert truths()["StationA/Fox/1.JPG"] == "Fox, Hare" and list(tasks_of("s").left_out.values()) == [1]
    photos("Camel/site1/1.JPG", "Fox/site1/1.JPG", folder="by-species")
    assert set(truths("by-species").values()) == {"Camel", "Fox"}


def test_cameras_may_each_count_their_own_sequences_but_no_sequence_is_in_two_groups():
    photos("1.jpg", "2.jpg", "3.jpg")
    rows = [{"path": f"{n}.jpg", "label": "Fox", "sequence": 1, "camera": name} for n, name in enumerate("aab", 1)]
    write_csv("golden/manifest.csv", rows)
    assert list(truths(per="sequence")) == ["1.jpg + 2.jpg", "3.jpg"]
    write_csv("golden/manifest.csv", [{**row, "group": row["path"]} for row in rows])
    with pytest.raises(WildlifeError, match="Give them one group"):
        truths()


def test_corrections_go_to_a_plain_manifest_that_keeps_sequences_and_cameras():
    camtrap_dp()
    before, export = truths(), Path("golden/observations.csv").read_bytes()
    decisions = write(
        "decisions.csv", f"path,decision,new_label\nmedia/2.JPG,relabel,blank\nmedia/3.JPG,relabel,{FOX}\n"
    )
    relabel(Workspace.open(), "s", decisions, in_place=False)
    after = {"media/1.JPG + media/2.JPG": "nocall", "media/3.JPG": FOX}
    assert (truths("golden/manifest.corrected.csv"), truths()) == (after, before)
    relabel(Workspace.open(), "s", decisions, in_place=True)
    assert truths() == after and tasks_of("s").slices and Path("golden/observations.csv").read_bytes() == export
    relabel(
        Workspace.open(), "s", write(decisions, f"path,decision,new_label\nmedia/1.JPG,relabel,{FOX}\n"), in_place=True
    )
    assert set(truths().values()) == {FOX}


def test_the_real_camtrap_dp_example(real_data):
    shutil.copytree(real_data / "cameratraps/camtrap-dp", "golden")
    with pytest.raises(WildlifeError, match="not been downloaded into the folder: 413"):
        truths()  # only a machine classified its ten photos
    photos(*(f"media/{row['fileName']}" for row in read_csv("golden/media.csv") if "://" in row["filePath"]))
    assert Counter(bool(task.labelled) for task in load(GOLDEN, task="detection").tasks) == {True: 311, False: 112}
    events = Counter(name for task in load(GOLDEN, per="sequence").tasks for name in task.labelled or ["blank"])
    assert (len(tasks_of("s").tasks), events["Anas platyrhynchos"], events["blank"]) == (34, 12, 6)


def test_the_real_wildlife_insights_table(real_data):
    table = write(
        "golden/images.csv",
        gzip.decompress((real_data / "cameratraps/wildlife-insights/cajambre-images.csv.gz").read_bytes()),
    )
    photos(*(row["filename"] for row in read_csv(table)))
    counts = Counter(truths().values())
    assert (sum(counts.values()), counts["nocall"], counts["Tinamus major"], counts["Bird"]) == (5253, 893, 457, 718)


def test_the_real_camtrapr_folder(real_data):
    counts = Counter(truths(str(real_data / "cameratraps/camtrapR"), task="naming").values())
    assert counts == {"PBE": 26, "TRA": 17, "MNE": 10, "EGY": 9, "VTA": 5, "UNID": 1}
    assert len(set(tasks_of("s").slices["camera"].values())) == 3 and list(tasks_of("s").left_out.values()) == [1]


def test_a_field_set_takes_its_sequences_from_an_export_in_its_folder():
    camtrap_dp()
    write("golden/later.JPG", jpeg(9))
    tasks = load({**GOLDEN, "kind": "field", "verifications": "verified.csv"})
    assert [task.name for task in tasks.tasks] == ["later.JPG", "media/1.JPG + media/2.JPG", "media/3.JPG"]


def timelapse(columns, *cells, name="TimelapseData.csv"):
    photos(*(f"a/{number}.JPG" for number in range(len(cells))))
    rows = (f"{number}.JPG,a,false,{each}" for number, each in enumerate(cells))
    write(f"golden/{name}", "\n".join([f"File,RelativePath,DeleteFlag,{columns}", *rows]))


@pytest.mark.parametrize(
    ("columns", "cells", "expected"),
    [
        (
            "Person,Deer,Fox",
            ["true,false,false", "false,true,true", "false,false,false"],
            ["person", "Deer, Fox", "nocall"],
        ),
        ("Animal,Deer,Count", ["true,2,2", "true,0,1", "false,0,0"], ["Deer", "animal", "nocall"]),
        ("Deer,Fox,Notes", ["2.0,NA,near", "0.0,yes,far"], ["Deer", "Fox"]),
        ("Empty,Fox", ["true,false", "false,true", "false,false"], ["nocall", "Fox"]),
        ("Species,People,Night", ["Dog,2,true", "Fox,0,true"], ["Dog, person", "Fox"]),
        ("Species,SecondSpecies,Species_C", ["Deer,Fox,Hare"], ["Deer, Fox, Hare"]),
        ("Species", ["vide", "Fox"], ["nocall", "Fox"]),
    ],
)
def test_timelapse_has_species_as_fields_flags_or_counters(columns, cells, expected):
    timelapse(columns, *cells)
    assert list(truths().values()) == expected


def test_one_odd_cell_does_not_take_a_counter_out():
    timelapse("Deer,Fox", "1,0", "0,2", "0,about 3")
    with pytest.raises(WildlifeError, match="row 4: `about 3` under fox"):
        truths()


def test_a_further_column_of_species_is_never_passed_over_in_silence(caplog):
    timelapse("CommonName,CommonName2", "Deer,Fox", "Fox,")
    with pytest.raises(WildlifeError, match="further species under common_name2"):
        truths()
    write("golden/plain.csv", "path,species,species2\na/0.JPG,Deer,Fox\na/1.JPG,Fox,\n")
    assert list(truths("golden/plain.csv", task="naming").values()) == ["Deer", "Fox"]
    assert "further species under species2" in caplog.text


@pytest.mark.parametrize(
    ("column", "name", "cause"),
    [("Notes", "a/TimelapseData.csv", "only at the top"), ("Confidence", "TimelapseData.csv", "the score column")],
)
def test_cameras_are_not_taken_for_species_when_an_export_is_not_read(column, name, cause):
    timelapse(f"Species,{column}", "Fox,0.9", name=name)
    with pytest.raises(WildlifeError, match=cause):
        truths()


def test_camtraprs_record_table_does_no_harm_and_an_unsorted_photo_is_named():
    photos("StationA/Fox/1.JPG", "StationA/Fox/2.JPG", "StationB/Hare/1.JPG")
    clean = truths()
    header = "Station,Species,DateTimeOriginal,Directory,FileName"
    write("golden/record_table.csv", f"{header}\nStationA,Fox,2024-05-01 02:00:00,C:/survey/StationA/Fox,1.JPG\n")
    assert truths() == clean
    write("golden/StationA/3.JPG", jpeg(9))
    with pytest.raises(WildlifeError, match=r"StationA/3\.JPG is in no species' folder"):
        truths()
