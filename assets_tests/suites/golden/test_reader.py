import shutil

import pytest

from assets_tests.support import sounds
from assets_tests.support.files import suite, write
from assets_tests.support.sounds import CROW, JAY
from assets_tests.support.steps import tasks_of
from wildlife_assets.core.errors import HashMismatch, WildlifeError


def load(manifest=None, **dataset):
    if manifest:
        write("golden/manifest.csv", manifest)
    suite("s", dataset={"kind": "golden", "path": "golden", **dataset})
    return tasks_of("s")


def test_the_hash_ignores_order_and_place_but_not_labels_or_audio():
    sounds.golden([CROW, JAY])
    first = load().tasks_hash
    shutil.copytree("golden", "moved")
    assert load(path="moved/manifest.csv").tasks_hash == first
    assert load(f"file;label\n.\\audio\\01.wav;{JAY}\naudio/00.wav;{CROW}_American Crow\n").tasks_hash == first
    assert load(f"path,label\naudio/00.wav,{JAY}\naudio/01.wav,{CROW}\n").tasks_hash != first
    write("moved/audio/00.wav", sounds.level(9))
    with pytest.raises(HashMismatch, match=f"pins {first}"):
        load(path="moved", tasks_hash=first)


def test_the_hash_that_saved_baselines_hold_stays_the_same():
    assert (
        load(f"path,label,sha256\na.wav,{CROW},{'ab' * 32}\n").tasks_hash
        == "5eccba50cea9a99766a942e1e45fab52ba7df234c125163d6f61b90a5f6acdad"
    )


def test_spellings_of_one_species_are_one_species():
    sounds.golden([CROW] * 4)
    rows = f"audio/00.wav,{CROW},American Crow\naudio/01.wav,{CROW},\n"
    rows += f"audio/02.wav,{CROW.upper()},\naudio/03.wav,,american crow\n"
    assert [label.display for label in load("path,scientific_name,common_name\n" + rows).labels.values()] == [
        f"American Crow ({CROW})"
    ]


def test_every_bad_row_is_listed_at_once():
    sounds.golden([CROW] * 4)
    write("golden/audio/03.wav", "not sound")
    rows = [
        "audio/00.wav,,",
        "audio/01.wav,Crow,xyz",
        "audio/02.wav,Crow,",
        "audio/02.wav,Crow,",
        ",Crow,",
        "gone.wav,Crow,",
        "audio/03.wav,Crow,",
    ]
    with pytest.raises(WildlifeError) as error:
        load("path,label,sha256\n" + "\n".join(rows))
    expected = {
        2: "no species label",
        3: "hexadecimal",
        5: "already listed in row 4",
        6: "empty",
        7: "missing",
        8: "corrupt",
    }
    lines = str(error.value).split("\n")[1:]
    assert len(lines) == len(expected)
    assert all(f"row {row}:" in line and cause in line for line, (row, cause) in zip(lines, expected.items()))
