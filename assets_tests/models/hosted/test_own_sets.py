"""A chat model on a user's own set: its failures, its cap, its default prompts and grading with no network."""

import json
import shutil
from pathlib import Path

import pytest

from assets_tests.support import sounds
from assets_tests.support.csi_suite import jpeg
from assets_tests.support.files import model, read_json, run, suite, write
from assets_tests.support.providers import Reply, error
from assets_tests.support.sounds import CROW, JAY
from assets_tests.support.steps import evaluate, partition, summary, table, tasks_of
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.grading.one_answer import naming

GATED = {"dataset": {"kind": "golden", "path": "golden"}, "models": ["m"], "gate": {"baseline": "baseline.json"}}
COMMAND = ("orpheus-model-eval", "--model", "configs/models/m.yaml", "--dataset", "golden")


def photos(*names):
    for number, name in enumerate(names):
        write(f"golden/{name}/{number}.jpg", jpeg(number))


@pytest.mark.parametrize(("status", "action"), [(400, "mend_request"), (503, "retry")])
def test_a_verdict_quotes_the_provider_and_advises_a_rerun_only_if_that_can_help(providers, status, action):
    sounds.golden([CROW, JAY])
    model("m", **providers.config(retries=0))
    suite("s", **GATED)
    providers.answer = lambda call: Reply({"detail": "No audio here"}, status)
    verdict = evaluate("s/m")
    found = verdict.found("run_has_gaps")
    assert (found.details["errors"], found.way_out.action) == ([[f"HTTP {status}: No audio here", 2]], action)
    assert "No audio here" in verdict.reason
    with pytest.raises(WildlifeError, match="No audio here") as refused:
        partition("s/m").promote()
    assert refused.value.way_out.action == action


def test_the_command_stops_at_its_cap_and_goes_on_under_a_higher_one(providers):
    sounds.golden([CROW, JAY] * 5)
    model("m", **providers.config())
    providers.answer = lambda call: json.dumps({"scientific_name": CROW})
    assert "spending cap" in run(*COMMAND, "--max-cost", "0.03", "--save-baseline", "b.json", exits=2).stderr
    assert 0 < len(providers.calls) <= 4
    run(*COMMAND, "--max-cost", "1", "--save-baseline", "b.json")
    assert len(providers.calls) == 10
    with pytest.raises(WildlifeError, match="max_cost is nan"):
        ModelEvaluator(max_cost=float("nan"))


def test_offline_grades_by_the_sets_own_names_and_is_compared_only_with_its_like(providers):
    photos("Canis latrans", "Canis latrans", "Vulpes vulpes")
    write("golden/synonyms.csv", "old,new\nCoyote,Canis latrans\n")
    replies = iter(["ANIMAL: Coyote", "ANIMAL: Blurry thing", "ANIMAL: Red Fox"])
    providers.answer = lambda call: next(replies)
    model("m", **providers.config())
    suite("s", **GATED, max_workers=1)
    providers.inaturalist_faults = [error(403)]
    with pytest.raises(WildlifeError, match="offline: true"):
        evaluate("s/m")
    providers.look_ups.clear()
    suite("s", **GATED, offline=True)
    evaluate("s/m")
    assert [row["level"] for row in table("s/m", "scores")] == ["exact", "unresolved", "unresolved"]
    assert (summary("s/m")["grading"], summary("s/m")["genus_accuracy"], providers.look_ups) == ("offline", None, [])
    partition("s/m").promote()
    run(*COMMAND, "--offline", "--baseline", "baseline.json", "--json", "r.json", exits=0)
    assert read_json("r.json")["verdict"] == "passed" and not providers.look_ups
    suite("s", **GATED)
    assert evaluate("s/m").found("baseline_graded_otherwise")
    assert (summary("s/m")["correct"], len(providers.calls)) == (2, 3)


@pytest.mark.parametrize(("name", "asked"), [("Vulpes vulpes", "scientific name"), ("Red Fox", "common name")])
def test_a_photos_prompt_asks_for_the_kind_of_name_that_the_set_has(name, asked):
    photos(name)
    suite("s", **GATED)
    (task,) = tasks_of("s").tasks
    assert asked in task.system_prompt and "trace" not in task.system_prompt


def test_fitted_prompts_void_no_hash_reply_or_baseline_of_an_earlier_release(providers, monkeypatch):
    def asked_for_birds():
        found = ["bird" in call.content[0]["text"] for call in providers.calls]
        providers.calls.clear()
        return found

    sounds.golden([CROW, JAY] * 2)
    model("m", **providers.config())
    suite("s", **GATED)
    providers.answer = lambda call: json.dumps({"scientific_name": CROW})
    with monkeypatch.context() as released:
        released.setattr(naming, "reworded", lambda tasks, *prompts: tasks)
        evaluate("s/m"), partition("s/m").promote()
    assert asked_for_birds() == [True] * 4 and tasks_of("s").tasks_hash == summary("s/m")["tasks_hash"]
    assert evaluate("s/m").outcome == "passed" and asked_for_birds() == []
    sounds.golden([CROW, JAY] * 2 + [JAY])
    assert not evaluate("s/m").found("settings_differ") and asked_for_birds() == [True]

    shutil.rmtree(Path("data"))
    verdict = evaluate("s/m")
    assert asked_for_birds() == [False] * 5 and verdict.outcome == "passed"
    assert verdict.found("settings_differ").details == {"default_prompt": [None, "fitted"]}
    assert evaluate("s/m").outcome == "passed" and asked_for_birds() == []
