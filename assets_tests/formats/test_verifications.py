from collections import Counter
from pathlib import Path

import pytest

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.formats.verifications import placed, read_verifications

SAMPLES = Path(__file__).with_name("samples")
HEADER = "path,start,end,label,present,sha256,note\n"


def table(tmp_path, text):
    (tmp_path / "verified.csv").write_text(text)
    return read_verifications(tmp_path / "verified.csv")


def said(answers):
    return [(each.path, each.start_s, each.end_s, each.label, each.present) for each in answers]


def test_our_table_gives_stretches_photos_and_hashes(tmp_path):
    found = table(tmp_path, HEADER + "a.wav,3,6,Blue Jay,Yes,AB,faint\n'+b.jpg,,,Fox,unsure,,\nc.wav,0,3,Wren,,,\n")
    assert said(found.answers) == [("a.wav", 3, 6, "Blue Jay", "yes"), ("+b.jpg", None, None, "Fox", "unsure")]
    assert [each.sha256 for each in found.answers] == ["ab", ""]
    assert found.unchecked == 1


def test_a_table_that_is_absent_or_has_no_rows_has_no_answers(tmp_path):
    assert not read_verifications(tmp_path / "verified.csv").answers
    assert not table(tmp_path, "").answers
    assert not table(tmp_path, HEADER).answers


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (HEADER + "a.wav,0,3,Wren,song,,\n", "row 2: `song` under present is no answer"),
        (HEADER + "a.wav,3,3,Wren,yes,,\n", "row 2: it ends at 3 s"),
        (HEADER + "a.wav,0,3,,yes,,\n", "row 2: the path or the species is empty"),
        ("path,start,end,label,score\na.wav,0,3,Wren,0.9\n", "Its columns are: path, start, end, label, score"),
    ],
)
def test_what_is_no_answer_is_refused(tmp_path, text, error):
    with pytest.raises(WildlifeError, match=error):
        table(tmp_path, text)


def test_another_tools_checked_detections_are_placed_by_the_end_of_their_paths():
    found = read_verifications(SAMPLES / "checked-detections.csv")
    inside, outside = placed(found, {"marsh/dawn.wav": "1"})
    jay = "Cyanocitta cristata_Blue Jay"
    assert said(inside) == [("marsh/dawn.wav", 0, 3, jay, "yes"), ("marsh/dawn.wav", 3, 6, jay, "no")]
    assert (outside, found.unchecked) == ([], 1)
    with pytest.raises(WildlifeError, match="may be of"):
        placed(found, {"marsh/dawn.wav": "1", "wood/dawn.wav": "2"})


def test_an_answer_follows_its_content_and_never_goes_to_another_sites_file(tmp_path):
    rows = "old.wav,0,3,Wren,yes,aa,\nedited.wav,0,3,Wren,yes,bb,\nsite2/c.wav,0,3,Wren,no,,\n"
    inside, outside = placed(table(tmp_path, HEADER + rows), {"new.wav": "aa", "edited.wav": "ff", "site1/c.wav": "cc"})
    assert [each.path for each in inside] == ["new.wav"]
    assert [each.path for each in outside] == ["edited.wav", "site2/c.wav"]


def test_the_names_of_reviewed_clips_say_their_recording_and_time(tmp_path):
    for name in ("Positive/0.850_1_marsh_2_3.00s_6.00s.wav", "Negative/0.310_2_marsh_2_9.0s_12.0s.wav", "todo.wav"):
        (tmp_path / "Blue Jay" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "Blue Jay" / name).touch()
    found = read_verifications(tmp_path)
    assert said(placed(found, {"a/marsh_2.flac": "1"})[0]) == [
        ("a/marsh_2.flac", 9, 12, "Blue Jay", "no"),
        ("a/marsh_2.flac", 3, 6, "Blue Jay", "yes"),
    ]
    assert found.unchecked == 1


def test_the_park_services_checked_detections(real_data):
    found = read_verifications(real_data / "annotations/verified/nsnsd-verified.csv")
    assert Counter(each.present for each in found.answers) == {"yes": 718, "no": 110}
