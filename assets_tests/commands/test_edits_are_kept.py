"""A command that rewrites a user's file holds a lock on it, and loses nothing that was typed there."""

import json
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from assets_tests.support.files import read_csv, read_json, write, write_csv
from assets_tests.support.sounds import CROW, JAY, WREN
from assets_tests.support.soundscapes import LOGITS, detector, gated
from assets_tests.support.steps import evaluate, partition
from wildlife_assets.commands.thresholds import write_thresholds
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.hashing import sha256
from wildlife_assets.grading.detection.deployment import Deployment, recording_marks
from wildlife_assets.grading.one_answer.reviews import add_reviews
from wildlife_assets.runs import accepted

TABLE = Path("thresholds/d/new.csv")


def acceptance(model, reason="Smaller"):
    runs = {"model": model, "model_sha256": model, "baseline": "b", "baseline_sha256": "b"}
    return accepted.Acceptance(reason=reason, accepted_at="2026-01-01", f1={}, overall={}, **runs)


def test_a_second_acceptance_waits_for_the_first(monkeypatch):
    path, usual = Path("set/accepted.json"), accepted.write_atomic
    second = threading.Thread(target=accepted.record, args=(path, acceptance("second")))

    def write_after_the_second_has_begun(*given):
        monkeypatch.setattr(accepted, "write_atomic", usual)
        second.start()
        second.join(0.2)
        usual(*given)

    monkeypatch.setattr(accepted, "write_atomic", write_after_the_second_has_begun)
    accepted.record(path, acceptance("first"))
    second.join()
    assert [each.model for each in accepted.read_accepted(path)] == ["first", "second"]
    assert [each.name for each in path.parent.iterdir()] == ["accepted.json"]


def test_accepting_keeps_added_keys_earlier_reasons_and_a_link():
    entries = [{**acceptance(name, "Agreed with Zoë").model_dump(), "ticket": name} for name in "ab"]
    write("shared.json", json.dumps({"owner": "field team", "accepted": entries}))
    Path("accepted.json").symlink_to("shared.json")
    accepted.record(Path("accepted.json"), acceptance("b", "Faster"))
    saved = read_json("shared.json")
    assert saved["owner"] == "field team" and saved["accepted"][0] == entries[0]
    assert saved["accepted"][1] == {**entries[1], "reason": "Faster", "earlier_reasons": ["Agreed with Zoë"]}


def test_a_new_review_keeps_the_note_the_added_cells_and_the_comments():
    own = write("reviews.csv", "task_id;decision;note;seen on\n# May, first pass\na;accept;blurred;2 May\n")
    add_reviews(own, write("given.csv", "task_id,decision\na,abstain\nb,accept\n"), {"a", "b"})
    first, second, comment = read_csv(own)
    assert (first["decision"], first["note"], first["seen_on"]) == ("abstain", "blurred", "2 May")
    assert (second["task_id"], comment["task_id"]) == ("b", "# May, first pass")


def fit():
    said = write_thresholds(Workspace.open(), "d/new", None, None)
    return said, {row["species"]: row for row in read_csv(TABLE)}


@pytest.fixture
def fitted():
    gated(LOGITS + 2)
    evaluate("d/new")
    return fit()[1]


def test_a_new_fit_keeps_typed_cut_offs_rows_and_columns(fitted):
    rows = [
        {**fitted[CROW], "min_confidence": "0.77", "site": ""},
        {**fitted[JAY], "min_confidence": fitted[JAY]["min_confidence"].replace(".", ",") + "0", "site": "marsh"},
        {**fitted[WREN], "note": "Agreed in May", "site": ""},
        {"species": "Engine", "min_confidence": "0.99"},
        {"species": "# Deployed in May"},
    ]
    write_csv(TABLE, rows)
    for _ in range(2):
        said, now = fit()
        assert f"{CROW} (0.77)" in said and "# Deployed in May" in now
        assert (now[CROW]["min_confidence"], now["Engine"]["min_confidence"]) == ("0.77", "0.99")
        assert (now[WREN]["note"], now[WREN]["min_confidence"]) == ("Agreed in May", fitted[WREN]["min_confidence"])
        assert (now[JAY]["site"], now[JAY]["min_confidence"]) == ("marsh", fitted[JAY]["min_confidence"])


def test_a_released_table_still_warns_and_is_copied_before_a_new_fit(fitted):
    short = "/".join(mark[:8] for mark in fitted[CROW]["fitted_on"].split("/"))
    rows = [{**{k: v for k, v in row.items() if k != "as_written"}, "fitted_on": short} for row in fitted.values()]
    rows[0].update(min_confidence="0.771")
    rows[1].update(min_confidence="0.66", precision="")
    before = write_csv(TABLE, rows).read_bytes()
    detector("new", LOGITS + 2, min_confidence=str(TABLE))
    evaluate("d/new")
    assert partition("d/new").results().sheet.facts["fitted_here"]
    said, now = fit()
    assert "(0.771)" in said and now[rows[1]["species"]]["min_confidence"] == "0.66"
    assert Path("thresholds/d/new.earlier.csv").read_bytes() == before


@pytest.mark.parametrize(("recordings", "rows"), [(9, 3), (1000, 3), (1000, 40), (6000, 2)])
def test_every_recording_of_the_fit_is_remembered(recordings, rows):
    def set_of(numbers):
        return SimpleNamespace(media=[SimpleNamespace(sha256=sha256(str(number))) for number in numbers])

    cells = recording_marks(set_of(range(recordings)), rows)
    assert len(cells) >= rows and max(map(len, cells)) < 32_767
    deployment = Deployment(write_csv("t.csv", [{"species": "", "min_confidence": "", "fitted_on": c} for c in cells]))
    assert all(deployment.was_fitted_on(set_of([number])) for number in range(0, recordings, recordings // 9))
    assert not deployment.was_fitted_on(set_of(range(recordings, 2 * recordings)))


def test_an_empty_file_is_no_table_to_keep(fitted):
    write(TABLE, "")
    assert fit()[1] == fitted


def test_a_new_fit_keeps_a_title_and_comments_that_have_commas(fitted):
    write(TABLE, f"North ridge, station 4\n{TABLE.read_text(encoding='utf-8')}# Crow stays high, as agreed\n")
    for _ in range(2):
        assert list(fit()[1])[-2:] == ["# North ridge, station 4", "# Crow stays high, as agreed"]
