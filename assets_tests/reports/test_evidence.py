"""The cards and curves on a verdict's page."""

import io
import re
from itertools import combinations

import numpy as np
import pytest
import soundfile

from assets_tests.support.soundscapes import LOGITS, TRUTH, gated
from assets_tests.support.steps import evaluate, partition
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.media import preview
from wildlife_assets.reports import verdict_page
from wildlife_assets.reports.cards import Players
from wildlife_assets.verdicts.evidence import broken_segments, unannotated_segments


def judged(logits):
    gated(logits)
    return evaluate("d/new"), partition("d/new").results()


def drawn(verdict, results):
    return verdict_page.evidence_of(results, verdict, Workspace.open())


def test_misses_and_false_alarms_are_counted_apart_and_say_which_species_is_absent():
    logits = LOGITS.copy()
    found, silent = np.flatnonzero(TRUTH[:, 0] & (LOGITS[:, 0] > 0)), np.flatnonzero(LOGITS[:, 0] < -3)
    logits[found[:5], 0], logits[silent[:2], 0] = -9, 9
    verdict, results = judged(logits)
    rows = {(row["outcome"], row["truth"][:3], row["answer"][:3]) for row in broken_segments(verdict, results)}
    assert rows == {("miss", "Ame", "no "), ("false_alarm", "no ", "Ame")}
    page = drawn(verdict, results)["broke"]
    assert "5 newly missed, 2 new false alarms" in page and "<dd>no American Crow</dd>" in page
    assert re.findall("<h3>(.*)</h3>", page) == ["Misses", "False alarms"]


def test_a_class_that_is_never_annotated_has_players_for_its_surest_detections():
    logits = LOGITS.copy()
    logits[[3, 14, 25, 36], 3] = [1, 4, 2, 3]
    verdict, results = judged(logits)
    rows = unannotated_segments(results, None)
    assert [(row["task_id"], row["start_s"]) for row in rows] == [("1.wav", 12), ("3.wav", 18), ("2.wav", 15)]
    page = drawn(verdict, results)["outside"]
    assert page.count("<audio") == 3 and "reported 4 times" in page


def test_a_single_file_shares_its_room_among_the_species_and_curves_have_their_cut_offs(monkeypatch):
    verdict, results = judged(LOGITS - 3)
    monkeypatch.setattr(verdict_page, "_MOST_MEDIA_BYTES", 1)
    parts = drawn(verdict, results)
    by_species = parts["broke"].split('<details class="broke')[1:]
    assert [each.count("<audio") for each in by_species] == [1, 1, 1] and "To keep this file small" in parts["broke"]
    assert parts["broke"].count("<figure>") == len(broken_segments(verdict, results))
    marks = re.findall(r'(?s)class="mark (old|new|restores).*?>([\d.]+)</text>', parts["curves"].split("</svg>")[0])
    restoring = {f"{each.restoring_cut_off:g}" for each in verdict.diagnoses.values()}
    assert marks[:2] == [("old", "0.25"), ("new", "0.25")] and marks[2][1] in restoring


def test_the_numbers_of_boxes_at_one_place_do_not_cover_each_other():
    boxes = [[name, False, 0.5, 2, 1000, 3000] for name in "abcda"]
    (card,) = Players(None, str).cards([{"media": [], "boxes": boxes, "start_s": 0, "end_s": 3}])
    assert [box["number"] for box in card["boxes"]] == [1, 2, 3, 4, 1] and card["others"] == list("abcd")
    assert all(abs(one["label"][0] - other["label"][0]) > 5 for one, other in combinations(card["boxes"], 2))


@pytest.mark.parametrize(("level", "peak"), [(0.028, 0.7), (1.5, 0.7), (0, 0)])
def test_an_excerpt_is_brought_to_one_level(level, peak):
    tone = level * np.sin(np.arange(preview.CLIP_RATE, dtype=np.float32) / 3) * np.hanning(preview.CLIP_RATE)
    heard, _ = soundfile.read(io.BytesIO(preview.mp3(tone)))
    assert np.abs(heard).max() == pytest.approx(peak, abs=0.05)
