"""Each stage reads the stored rows before it, runs once, and is never left behind by the verdict."""

from collections import Counter

import pytest

from assets_tests.support import sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, read_csv, suite, write, write_csv
from assets_tests.support.steps import evaluate, partition, run_folder, summary, table
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.csi.grading import CsiNaming
from wildlife_assets.grading.one_answer.naming import Naming
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.hosted import chat
from wildlife_assets.models.local import inference
from wildlife_assets.models.local.runtimes import Onnx
from wildlife_assets.stages import catalog


@pytest.fixture
def calls(monkeypatch):
    """Counts the work of each stage."""
    counted = Counter()

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: counted.update([name]) or original(*given, **named))

    for owner, name in ((Naming, "resolve"), (Naming, "score"), (MediaStore, "prepare"), (Onnx, "run")):
        count(owner, name)
    return counted


@pytest.fixture
def photos(providers):
    """The hosted model `m` passes against `old`. Both get all eight right."""
    traces = Traces(8).configure(providers, {"gate": {"baseline": "old"}})
    model("old", **providers.config(model="old"))
    providers.answer = traces.right
    assert [evaluate(key).outcome for key in ("csi/old", "csi/m")] == ["passed", "passed"]
    return traces


def overrule(key, traces):
    write_csv(run_folder(key) / "reviews.csv", [{"task_id": traces.tasks[0]["task_id"], "decision": "wrong"}])


def test_a_cold_partition_does_each_thing_once_and_a_rerun_grades_nothing(calls):
    sounds.gated("base")
    evaluate("s/base")
    assert calls == {"resolve": 1, "score": 1, "prepare": 1, "run": 50}
    evaluate("s/base")
    assert calls == {"resolve": 1, "score": 1, "prepare": 2, "run": 50}


def test_a_baseline_that_is_run_for_a_candidate_verifies_no_media_again(calls):
    sounds.gated("base")
    evaluate("s/better")
    assert calls == {"resolve": 2, "score": 2, "prepare": 1, "run": 100}


def test_a_review_regrades_the_stored_resolutions_and_the_verdict_alone_agrees_with_scores(photos, monkeypatch):
    overrule("csi/m", photos)
    monkeypatch.setattr(CsiNaming, "resolve", None)
    assert partition("csi/m").regression_verdicts().outcome == "regressed"
    assert (table("csi/m", "scores")[0]["level"], summary("csi/m")["correct"]) == ("wrong", 7)
    assert {"actual": "Canis latrans", "predicted": "status:wrong", "count": 1} in table("csi/m", "confusion_matrices")


def test_a_review_of_the_baseline_reaches_its_own_verdict_and_withdraws_the_others(photos):
    overrule("csi/old", photos)
    partition("csi/old").results()
    assert partition("csi/old").verdict()["accuracy"] == summary("csi/old")["accuracy"] == 7 / 8
    assert "The baseline has changed" in partition("csi/m").verdict()["reason"]


@pytest.mark.parametrize("name", ["predictions", "resolutions", "scores", "species_metrics", "run_summaries"])
def test_rows_that_were_changed_on_disk_are_made_again_before_they_are_judged(name):
    sounds.gated("base")
    evaluate("s/better"), evaluate("s/worse")
    path = f"_tables/{name}.jsonl"
    before = (run_folder("s/worse") / path).read_bytes()
    write(run_folder("s/worse") / path, (run_folder("s/better") / path).read_bytes())
    assert partition("s/worse").regression_verdicts().outcome == "regressed"
    assert (run_folder("s/worse") / path).read_bytes() == before


def test_a_change_that_the_tasks_hash_does_not_cover_is_graded_again():
    sounds.gated("base")
    evaluate("s/base")
    write_csv("golden/manifest.csv", [{**row, "label_source": "a survey"} for row in read_csv("golden/manifest.csv")])
    partition("s/base").regression_verdicts()
    assert summary("s/base")["label_source"] == "a survey"


def test_a_deleted_score_file_is_written_again(photos):
    (run_folder("csi/m") / "score/summary.json").unlink()
    evaluate("csi/m")
    assert (run_folder("csi/m") / "score/summary.json").exists()


def test_a_new_method_revision_meets_no_cached_output_and_no_old_run(calls, monkeypatch, providers):
    sounds.gated("base")
    model("chat", **providers.config())
    suite("open", dataset={"kind": "golden", "path": "golden"}, models=["chat"])
    keys = ("s/base", "open/chat")
    first = [evaluate(key) and run_folder(key) for key in keys]
    for module in (inference, chat):
        monkeypatch.setattr(module, "METHOD_REVISION", 2)
    assert not {evaluate(key) and run_folder(key) for key in keys} & set(first)
    assert (calls["run"], len(providers.calls)) == (100, 100)


def test_a_new_way_of_grading_is_one_class_and_one_entry(monkeypatch):
    class CrowOrNot(Naming):
        def tally(self, answers):
            return {
                unit: {name: n for name, n in counts.items() if name == sounds.CROW}
                for unit, counts in super().tally(answers).items()
            }

    sounds.gated("base")
    suite("s", dataset={"kind": "golden", "path": "golden"}, task="crows", models=["worse"], gate={"baseline": "base"})
    with pytest.raises(WildlifeError, match="unknown `task` crows"):
        evaluate("s/worse")
    monkeypatch.setitem(catalog.GRADINGS, "crows", {"audio": CrowOrNot})
    assert [(c.species, c.status) for c in evaluate("s/worse").comparison.changes] == [(sounds.CROW, "regressed")]


def test_a_baseline_whose_journal_lost_a_row_is_asked_again_despite_its_stamps():
    sounds.gated("base")
    evaluate("s/better")
    journal = run_folder("s/base") / "predictions.jsonl"
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[1:]))
    assert evaluate("s/better").outcome == "passed" and len(journal.read_text().splitlines()) == 50
