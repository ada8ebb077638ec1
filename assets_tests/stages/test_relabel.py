"""Decisions on labels, applied to manifests as people save them."""

import gzip
import json
import threading
from pathlib import Path

import openpyxl
import pytest

from assets_tests.support import sounds
from assets_tests.support.files import suite, write
from assets_tests.support.steps import tasks_of
from wildlife_assets.commands import relabel as command
from wildlife_assets.commands.relabel import checked_labels, relabel
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError

DECISIONS = "path,decision,new_label\n0.wav,relabelled,blue jay\n1.wav,left out,\n2.wav,right,\n"
HEAD, TAIL = "Our set\r\nFile;Species;Label;Note\r\n", '# kept\r\n"2.wav";Blue Jay;song;x'
BEFORE = f'{HEAD}0.wav;Rook;song;"née; here"\r\n1.wav;Rook;call;\r\n{TAIL}'
AFTER = f'{HEAD}0.wav;Blue Jay;song;"née; here"\r\n{TAIL}'
ROWS = [{"path": f"{n}.wav", "label": name, "depth": n / 2} for n, name in enumerate(["Rook", "Rook", "Blue Jay"])]
CORRECTED = [{**ROWS[0], "label": "Blue Jay"}, ROWS[2]]


@pytest.fixture(autouse=True)
def recordings():
    for number in range(3):
        write(f"golden/{number}.wav", sounds.level(number))
    suite("s", dataset={"kind": "golden", "path": "golden"})


def apply(decisions=DECISIONS, in_place=True):
    return relabel(Workspace.open(), "s", write("decisions.csv", decisions), in_place=in_place)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_only_the_decided_rows_change_and_applying_twice_changes_no_more(encoding):
    manifest = write("golden/manifest.csv", BEFORE.encode(encoding))
    for _ in range(2):
        apply()
        assert manifest.read_bytes() == AFTER.encode(encoding)
    assert [(row["path"], row["label"]) for row in checked_labels(Workspace.open(), "s")] == [
        ("0.wav", "Blue Jay"),
        ("2.wav", "Blue Jay"),
    ]


def test_json_and_workbooks_keep_their_format():
    manifest = write("golden/manifest.jsonl.gz", gzip.compress("\n".join(map(json.dumps, ROWS)).encode()))
    apply()
    assert list(map(json.loads, gzip.decompress(manifest.read_bytes()).splitlines())) == CORRECTED
    manifest.unlink()
    book = openpyxl.Workbook()
    for row in [list(ROWS[0]), *(list(row.values()) for row in ROWS)]:
        book.active.append(row)
    book.save("golden/manifest.xlsx")
    apply(in_place=False)
    rows = list(openpyxl.load_workbook("golden/manifest.corrected.xlsx").active.values)[1:]
    assert rows == [tuple(row.values()) for row in CORRECTED]
    book.create_sheet()["A1"] = "=1+1"
    book.save("golden/manifest.xlsx")
    with pytest.raises(WildlifeError, match="has formulas"):
        apply()


def test_a_new_species_keeps_none_of_the_old_ones_names():
    header = "path,scientific_name,common_name,species_code\n"
    manifest = write("golden/manifest.csv", header + "0.wav,Pica pica,Magpie,mag\n1.wav,Pica pica,Magpie,mag\n")
    said = apply("path,decision,new_label\n0.wav,relabel,Rook (Corvus frugilegus)\n1.wav,Relabelled,Blue Jay\n")
    assert manifest.read_text() == header + "0.wav,Corvus frugilegus,Rook,\n1.wav,,Blue Jay,\n"
    assert "check the spelling: Blue Jay, Rook (Corvus frugilegus)" in said


def test_folders_get_a_manifest_only_on_request():
    for number, name in enumerate(["Rook", "Rook", "Jay"]):
        write(f"golden/{name}/{number}.wav", Path(f"golden/{number}.wav").read_bytes())
        Path(f"golden/{number}.wav").unlink()
    decisions = "path,decision,new_label\nRook/0.wav,relabelled,Jay\n"
    with pytest.raises(WildlifeError, match="Pass --in-place"):
        apply(decisions, in_place=False)
    apply(decisions)
    assert {task.task_id: task.truth for task in tasks_of("s").tasks} == {
        "Jay/2.wav": "Jay",
        "Rook/0.wav": "Jay",
        "Rook/1.wav": "Rook",
    }


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0.wav,maybe,,,", "`maybe` is no decision"),
        ("0.wav,relabelled,,,", "is no name"),
        ("0.wav,relabelled,=1+1,,", "is no name"),
        ("9.wav,right,,,", "has no file 9.wav"),
        ("1.wav,right,,,", "decided twice"),
        ("0.wav,left out,,Blue Jay,", "now labelled Rook, not Blue Jay"),
        ("0.wav,right,,,abc", "has changed since it was checked"),
    ],
)
def test_one_bad_decision_changes_nothing(row, cause):
    manifest = write("golden/manifest.csv", BEFORE)
    with pytest.raises(WildlifeError, match=f"row 3: .*{cause}"):
        apply(f"path,decision,new_label,label,sha256\n1.wav,left out,,,\n{row}\n")
    assert manifest.read_bytes() == BEFORE.encode() and not Path("checked-labels").exists()


def test_another_file_in_the_copys_place_is_kept():
    write("golden/manifest.csv", BEFORE)
    mine = write("golden/manifest.corrected.csv", "mine")
    with pytest.raises(WildlifeError, match="exists, with other content"):
        apply(in_place=False)
    assert mine.read_text() == "mine"


def test_a_label_column_of_notes_is_kept():
    manifest = write(
        "golden/manifest.csv", "path,species,label\n0.wav,Rook,at dawn\n1.wav,Rook,young\n2.wav,Blue Jay,\n"
    )
    apply()
    assert manifest.read_text() == "path,species,label\n0.wav,Blue Jay,at dawn\n2.wav,Blue Jay,\n"


def test_a_workbooks_links_stay_with_their_rows():
    book = openpyxl.Workbook()
    book.active.append(["path", "label"])
    for number, row in enumerate(ROWS):
        book.active.append([row["path"], row["label"]])
        book.active.cell(number + 2, 1).hyperlink = f"https://example.invalid/{number}"
    book.save("golden/manifest.xlsx")
    apply()
    cells = openpyxl.load_workbook("golden/manifest.xlsx").active["A"][1:]
    assert [(cell.value, cell.hyperlink.target[-1]) for cell in cells] == [("0.wav", "0"), ("2.wav", "2")]


@pytest.mark.parametrize(
    ("damage", "new_label", "cause"),
    [
        (lambda: Path("golden/manifest.csv").chmod(0o444), "Blue Jay", "is read-only"),
        (lambda: write("golden/1.wav", sounds.level(0)), "Blue Jay", "are the same file"),
        (lambda: None, "Corvus corax_=1+1", "is no name"),
    ],
)
def test_a_rewrite_that_would_do_harm_is_refused(damage, new_label, cause):
    manifest = write("golden/manifest.csv", BEFORE)
    damage()
    with pytest.raises(WildlifeError, match=cause):
        apply(f"path,decision,new_label\n0.wav,relabelled,{new_label}\n")
    assert manifest.read_bytes() == BEFORE.encode()


def test_a_file_to_leave_out_that_is_no_task_is_named():
    write("golden/manifest.csv", BEFORE)
    assert "check the paths: 00.wav" in apply("path,decision\n00.wav,left out\n")


def test_notes_typed_among_the_checked_labels_stay():
    write("golden/manifest.csv", BEFORE)
    typed = "label;path;sha256;note\n# ask about this one\nRook;9.wav;abc;faint"
    checked = write("checked-labels/s.csv", typed)
    apply()
    assert checked.read_text().startswith(typed + "\nBlue Jay;0.wav;")
    assert len(checked_labels(Workspace.open(), "s")) == 3


def test_two_commands_at_once_both_count(monkeypatch):
    manifest = write("golden/manifest.csv", "path,label\n0.wav,Rook\n1.wav,Rook\n2.wav,Blue Jay\n")
    second = write("second.csv", "path,decision\n1.wav,left out\n")
    other = threading.Thread(target=relabel, args=(Workspace.open(), "s", second), kwargs={"in_place": True})
    corrected = command.corrected

    def overtaken(*arguments):
        content = corrected(*arguments)
        if other.ident is None:
            other.start()
            other.join(0.3)
        return content

    monkeypatch.setattr(command, "corrected", overtaken)
    apply("path,decision,new_label\n0.wav,relabelled,Blue Jay\n")
    other.join()
    assert manifest.read_text() == "path,label\n0.wav,Blue Jay\n2.wav,Blue Jay\n"


def test_a_folder_that_is_named_like_a_formula_survives_its_new_manifest():
    for number, folder in enumerate(["+Rook", "Jay", "Jay"]):
        write(f"golden/{folder}/{number}.wav", Path(f"golden/{number}.wav").read_bytes())
        Path(f"golden/{number}.wav").unlink()
    apply("path,decision\nJay/2.wav,left out\n")
    assert {task.task_id: task.truth for task in tasks_of("s").tasks} == {"+Rook/0.wav": "+Rook", "Jay/1.wav": "Jay"}
