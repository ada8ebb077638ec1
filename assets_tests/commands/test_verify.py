"""The server behind the page of questions, and the page itself in a browser."""

import io
import json
import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from assets_tests.support import fields, sounds
from assets_tests.support.browser import PHONE
from assets_tests.support.fields import TRUTH, judged, pair, without_every
from assets_tests.support.files import read_csv, read_json, start, write, write_csv
from assets_tests.support.sounds import CROW, JAY
from wildlife_assets.commands.verify.clips import Clips
from wildlife_assets.commands.verify.listening import Listening
from wildlife_assets.commands.verify.server import make_app
from wildlife_assets.commands.verify.start import verify_in_browser
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.media import audio, preview
from wildlife_assets.media.store import MediaStore

OWN = {"Origin": "http://localhost"}
TWO_FALLS = {**without_every(CROW, 2), **without_every(JAY, 2)}


class Tab:
    """A page on a server of its own, as after a start of the command."""

    def __init__(self, table="verified.csv", **options):
        self.field = judged(verifications=table, **options).verdict.unlabelled
        clips = Clips(MediaStore(Path("data/cache/media")))
        self.listening = Listening(self.field, [Path(table).absolute()], clips)
        self.client = make_app(self.listening, clips, "secret", lambda: "the report", lambda: None).test_client()
        self.press("show", "")

    def press(self, action, id=None, status=200):
        sent = {"action": action, "id": self.id if id is None else id}
        response = self.client.post("/secret/act", json=sent, headers=OWN)
        assert response.status_code == status
        if status == 200:
            self.state = response.json
            self.id = self.state["question"] and self.state["question"]["id"]
        return response.json


def test_answers_are_on_disk_at_once_and_lead_to_the_verdict_of_the_table():
    pair(TWO_FALLS)
    tab, names = Tab(), []
    while not tab.state["is_blocked"]:
        names.append(tab.state["question"]["name"])
        tab.press("yes")
        assert len(read_csv("verified.csv")) == len(names) == tab.state["answers"]
    assert set(names) == {"American Crow"} and judged().report.regressed == [CROW]
    assert tab.state["question"]["name"] == "Blue Jay" == Tab().state["question"]["name"]


def test_the_page_is_told_nothing_of_the_models():
    pair(TWO_FALLS)
    tab = Tab()
    assert tab.state["question"].keys() == {"id", "name", "scientific", "is_photo", "frames", "marked", "slowed"}
    assert not re.search("lost|gained|both|score|old|new", json.dumps(tab.state))


def test_a_clip_has_its_context_and_can_be_heard():
    pair(TWO_FALLS)
    tab = Tab()
    span = tab.listening.asked[tab.id].span
    samples, rate = soundfile.read(io.BytesIO(tab.client.get(f"/secret/clip/{tab.id}.wav").data))
    before, after = min(span[0], 2), min(300 - span[1], 2)
    assert len(samples) / rate == pytest.approx(before + 3 + after) and 0.5 < np.abs(samples).max() < 0.9
    assert tab.state["question"]["marked"] == pytest.approx(np.array([before, before + 3]) / (before + 3 + after))
    assert Image.open(io.BytesIO(tab.client.get(f"/secret/clip/{tab.id}.jpg").data)).width > 500


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "OGG", "MP3"])
def test_seeking_lands_on_the_very_sample(kind):
    sweep = 0.3 * np.sin(2 * np.pi * 200 * (np.arange(12 * 32_000) / 32_000) ** 2)
    soundfile.write(path := Path(f"sweep.{kind}"), sweep, 32_000, format=kind)
    # An MP3 decoder needs a frame or two to settle.
    assert np.corrcoef(audio.by_seeking(path, 7, 9, 32_000)[3200:], sweep[7 * 32_000 + 3200 : 9 * 32_000])[0, 1] > 0.999


def test_bats_are_slowed_down_until_they_can_be_heard():
    call = 0.1 * np.sin(2 * np.pi * 48_000 * np.arange(3 * 256_000) / 256_000)
    write("field/bat.wav", sounds.wav(call, 256_000))
    for name, score in (("old", 0.9), ("new", 0.1)):
        write_csv(f"{name}.csv", [{"path": "bat.wav", "start": 0, "end": 3, "label": "Myotis", "score": score}])
    tab = Tab(min_samples=1)
    samples, _ = soundfile.read(io.BytesIO(tab.client.get(f"/secret/clip/{tab.id}.wav").data))
    pitch = np.abs(np.fft.rfft(samples[: preview.CLIP_RATE])).argmax()
    assert (tab.state["question"]["slowed"], pitch) == (8, 6000)


def test_only_its_own_page_hears_and_answers():
    pair(TWO_FALLS)
    tab = Tab()
    sent = {"action": "yes", "id": tab.id}
    refused = [
        tab.client.post("/secret/act", json=sent, headers={"Origin": "http://localhost:8000"}),
        tab.client.post("/secret/act", json=sent),
        tab.client.post("/secret/act", data=json.dumps(sent), headers=OWN),
        tab.client.post("/guess/act", json=sent, headers=OWN),
        tab.client.post("/secret/act", json={**sent, "id": "0" * 16}, headers=OWN),
        tab.client.get(f"/secret/clip/{tab.id}.wav", headers={"Host": "elsewhere.test"}),
        tab.client.get(f"/secret/clip/{'0' * 16}.wav"),
        tab.client.get("/"),
    ]
    assert [each.status_code for each in refused] == [403, 403, 415, 404, 400, 400, 404, 404]
    assert not Path("verified.csv").exists()


def test_undo_brings_the_question_back_and_skip_moves_to_another_species():
    pair(TWO_FALLS)
    tab = Tab()
    first = tab.id
    tab.press("no"), tab.press("unsure"), tab.press("undo"), tab.press("undo")
    assert (
        tab.id == first
        and read_csv("verified.csv") == []
        and "no answer to undo" in tab.press("undo", status=409)["problem"]
    )
    tab.press("skip")
    assert tab.state["question"]["name"] == "Blue Jay" and read_csv("verified.csv") == []


def test_a_second_tab_and_a_second_command_lose_nothing():
    pair(TWO_FALLS)
    one, other = Tab(), Tab()
    shared = one.id
    one.press("yes"), one.press("yes", shared), other.press("yes", shared)
    assert len(read_csv("verified.csv")) == 1
    other.press("yes"), one.press("no", shared)
    assert [row["present"] for row in read_csv("verified.csv")] == ["yes", "yes", "no"]
    assert sorted(one.field.answers.values()) == ["unsure", "yes"]


def test_a_table_that_a_spreadsheet_saved_keeps_its_columns_and_its_form():
    pair(TWO_FALLS)
    saved = "Listener;path;start;end;label;present\r\nZoë;site0/0.wav;0;3;American Crow;yes\r\n".encode("cp1252")
    write("verified.csv", saved)
    tab = Tab()
    tab.press("yes")
    added = Path("verified.csv").read_bytes().removeprefix(saved)
    assert re.fullmatch(rb";site\d/\d\.wav;\d+;\d+;Corvus brachyrhynchos_American Crow;yes\r\n", added)
    tab.press("undo")
    assert Path("verified.csv").read_bytes() == saved


def test_another_tools_table_is_never_written_to():
    pair(TWO_FALLS)
    write_csv("checked.csv", [{**fields.place(0), "species": CROW, "confidence": 0.9, "verify": 1}])
    with pytest.raises(WildlifeError, match="Name a new CSV file"):
        Tab("checked.csv")


def test_answers_follow_a_renamed_file_and_lapse_with_its_content():
    pair(TWO_FALLS)
    tab = Tab()
    while not tab.state["is_blocked"]:
        tab.press("yes")
    Path("field/site0").rename("field/north")
    for name in ("old.csv", "new.csv"):
        write(name, Path(name).read_text().replace("site0", "north"))
    assert judged().report.regressed == [CROW] and not judged().verdict.found("answers_of_other_files")
    for number, path in enumerate(Path("field").rglob("*.wav")):
        write(path, sounds.level(number, 300, 1000))
    assert not judged().verdict.unlabelled.answers


def serving():
    os.environ["BROWSER"] = "true"
    models = ["--model", "new.csv", "--baseline", "old.csv", "--dataset", "field", "--json", "r.json"]
    process = start("orpheus-model-eval", *models, "--verifications", "verified.csv", "--verify")
    return process, next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))


def press(page, key):
    page.wait_for_selector("body[data-showing]")
    shown = page.get_attribute("body", "data-showing")
    page.keyboard.press(key)
    page.wait_for_selector(f"body:not([data-showing='{shown}'])")


def test_by_keyboard_to_a_verdict_through_a_reload_and_a_kill(browser):
    pair({CROW: TRUTH[CROW] - set(sorted(TRUTH[CROW])[::2])})
    page = browser.new_page(viewport=PHONE)
    process, address = serving()
    try:
        page.goto(address)
        press(page, "n"), press(page, "z"), press(page, "y")
        assert page.inner_text("h1") == "Is there an American Crow in this clip?"
        assert page.evaluate("!sound.paused && document.documentElement.scrollWidth <= innerWidth")
        page.reload()
        press(page, "y")
        process.send_signal(signal.SIGKILL), process.communicate()
        page.keyboard.press("y")
        page.wait_for_selector("#problem:has-text('did not count')")
        assert [row["present"] for row in read_csv("verified.csv")] == ["yes", "yes"]
        assert read_json("r.json")["verdict"] == "incomplete"

        process, address = serving()
        page.goto(address)
        page.wait_for_selector("#saved:has-text('2 answers')")
        while page.is_hidden("#ending"):
            press(page, "y")
        assert page.inner_text("#verdict") == "Blocked"
        page.keyboard.press("Enter")
        page.wait_for_selector(".banner:has-text('American Crow')")
        assert process.wait(60) == 1 and read_json("r.json")["regressed"] == [CROW]
    finally:
        process.kill(), process.communicate()
        page.close()


def test_a_photo_can_be_zoomed_and_ctrl_c_gives_the_verdict_so_far(browser):
    for number in range(40):
        Image.new("RGB", (640, 480), (6 * number, 90, 0)).save(write(f"field/{number}.jpg", ""))
    for name, seen in (("old", 40), ("new", 10)):
        write_csv(
            f"{name}.csv",
            [{"path": f"{n}.jpg", "label": "<b>fox</b>", "score": 0.9 if n < seen else 0.1} for n in range(40)],
        )
    page = browser.new_page()
    process, address = serving()
    try:
        page.goto(address)
        press(page, "y")
        assert page.inner_text("h1") == "Is there a <b>fox</b> in this photo?"
        width = page.locator("#picture").bounding_box()["width"]
        page.keyboard.press("Space")
        assert page.locator("#picture").bounding_box()["width"] > 2 * width
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 2 and read_json("r.json")["per_species"]["<b>fox</b>"]["answers"] == 1
    finally:
        process.kill(), process.communicate()
        page.close()


def test_a_fall_that_was_accepted_does_not_end_the_questions(monkeypatch):
    pair(TWO_FALLS)
    while not judged().report.regressed:
        fields.answer(each for each in judged().report.questions if each["label"] == CROW)
    assert judged(reason="Known").report.verdict == "incomplete"
    states = []

    def show(field, paths, store, report, accepted):
        states.append(Listening(field, paths, Clips(store), accepted).state())

    monkeypatch.setattr("wildlife_assets.commands.verify.server.ask", show)
    run = judged()
    verify_in_browser(run.results, lambda: run.verdict, [Path("verified.csv")], Workspace.open())
    assert [(state["is_blocked"], bool(state["question"])) for state in states] == [(False, True)]
