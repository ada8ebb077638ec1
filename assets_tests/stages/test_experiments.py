"""Dry runs, trials, a suite's own prompts, and repeats."""

import random
import re
from pathlib import Path
from statistics import stdev

import pytest

from assets_tests.support import sounds
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, read_json
from assets_tests.support.listeners import GOLDEN, birds, heard, naming, wildlife_run
from assets_tests.support.providers import chat, decision, error, usage
from assets_tests.support.sounds import COMMON, CROW, JAY
from assets_tests.support.steps import evaluate, load, partition, run_folder, summary, tasks_of
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.stats.metrics import wilson
from wildlife_assets.suites import prompts


def files():
    return {path: path.read_bytes() for path in Path("data").rglob("*") if path.is_file() and "cache" not in path.parts}


def test_a_dry_run_guesses_from_prices_then_from_measured_calls_and_changes_nothing(providers):
    birds(providers, 12)
    said = wildlife_run("s", "--dry-run")
    sent = 1000 + len(prompts.JSON_ONLY + prompts.ANY_NAMING) // 4
    assert "s/m: would ask 12 of 12 tasks." in said and prompts.ANY_NAMING in said and "no cap" in said
    assert f"about ${12 * (sent * 0.005 + 300 * 0.05) / 1000:.4f}. That is a guess" in said
    assert f"all 16,000 tokens, it would be ${12 * (sent * 0.005 + 16_000 * 0.05) / 1000:.4f}" in said
    assert not providers.calls and not files()
    providers.answer = lambda call: chat(naming(CROW), usage=usage(100 + 400 * (len(providers.calls) % 2)))
    wildlife_run("s", "--limit", 4, "--max-workers", 1)
    before = files()
    said = wildlife_run("s", "--dry-run", "--max-cost", 0.1)
    assert "would ask 8 of 12 tasks; 4 to be reused" in said and "would stop it after about 5 of them" in said
    assert "about $0.1600. That is $0.0200 a call, the mean of 4 earlier calls" in said
    assert "would ask 12 of 12" in wildlife_run("s", "--dry-run", "--fresh")
    assert "would ask 2 of 6" in wildlife_run("s", "--dry-run", "--limit", 6)
    assert (len(providers.calls), files()) == (4, before)


def test_a_dry_run_of_a_finished_an_unpriced_and_a_broken_model(providers):
    birds(providers, 3, models=["m", "unpriced", "missing"])
    model("unpriced", **providers.config(price_input_1k_tokens=0, price_output_1k_tokens=0))
    providers.answer = lambda call: naming(CROW) if heard(call) else error(400)
    evaluate("s/m")
    said = wildlife_run("s", "--dry-run", exits=2)
    assert "would ask 0 of 3 tasks; 2 answered already; 1 failed" in said
    assert "The cost is unknown. Its YAML has no prices" in said and "There is no model missing" in said
    assert "would ask 1 of 3" in wildlife_run("s/m", "--dry-run", "--retry-failed")
    assert partition("s/m").verdict()["verdict"] == "ungated"


def test_a_capped_run_projects_its_total_early_and_when_it_stops(providers, caplog):
    birds(providers, 30)
    caplog.set_level("INFO", "wildlife")
    with pytest.raises(WildlifeError, match=r"15 tasks of 30 unasked\. The whole run will cost about \$0\.3000"):
        evaluate("s/m", max_cost=0.15, max_workers=1)
    assert caplog.text.count("will cost about $0.3000, which is over the cap of $0.15") == 1


def test_a_trial_shows_seeded_replies_and_grades_has_no_verdict_and_is_reused(providers):
    truths = birds(providers, 12)
    providers.answer = lambda call: "<think>\x1b[2J\ns/m: passed</think>" + naming(CROW)
    said, chosen = wildlife_run("s", "--limit", 4), set(map(heard, providers.calls))
    levels = {int(number): level for number, level in re.findall(r"audio/(\d+)\.wav: (\w+)", said)}
    assert levels == {number: "exact" if truths[number] == CROW else "wrong" for number in chosen}
    assert len(chosen) == 4 and chosen != {0, 1, 2, 3} and "Read as: American Crow" in said
    assert "\x1b" not in said and "\ns/m: passed" not in said
    assert not Path("data/runs").exists() and not partition("s/m").verdict()
    wildlife_run("s", "--limit", 6)
    assert len(providers.calls) == 6
    evaluate("s/m")
    assert sorted(map(heard, providers.calls)) == list(range(12))


def test_a_trial_of_photos_of_a_classifier_and_of_calls_that_fail(providers):
    Traces(6).configure(providers)
    providers.answer, providers.extract = lambda call: "A fox or a coyote", lambda reply: decision("coyote")
    assert wildlife_run("csi", "--limit", 2).count("Read as: Canis latrans") == 2
    providers.answer = lambda call: error(400, "Bad image.")
    assert "Bad image." in wildlife_run("csi", "--limit", 3, exits=2)
    assert "spending cap" in wildlife_run("csi", "--limit", 4, "--max-cost", 0, exits=2)
    sounds.gated("base")
    assert "s/worse: a trial of 1 task" in wildlife_run("s/worse", "--limit", 1)


def test_own_prompts_are_sent_word_for_word_and_enter_the_hash(providers):
    sounds.golden([*COMMON] * 2)
    model("m", **providers.config())
    own = 'Pick one:\n{options}\nSay {"answer": "A"}.'
    variants = [{}, {"system_prompt": prompts.JSON_ONLY}, {"prompt": own}, {"prompt": own, "system_prompt": ""}]
    hashes = [load(GOLDEN, task="choice", models=["m"], **keys).tasks_hash for keys in variants]
    assert hashes[0] == hashes[1] and len(set(hashes)) == 3
    evaluate("s/m")
    for call in providers.calls:
        assert [message["role"] for message in call.body["messages"]] == ["user"]
        assert re.fullmatch(
            r'Pick one:\nA\. .+\nB\. .+\nC\. .+\nD\. .+\nSay \{"answer": "A"\}\.', call.content[0]["text"]
        )


def test_a_benchmark_with_another_prompt_says_that_it_is_not_comparable(providers):
    providers.answer = Traces(2).configure(providers, {"prompt": "Seen in {country}. Who?"}).right
    assert evaluate("csi/m").outcome == evaluate("csi/m").outcome == "ungated"
    assert [call.content[0]["text"] for call in providers.calls] == ["Seen in Canada. Who?"] * 2
    assert "not comparable" in read_json(run_folder("csi/m") / "score/summary.json")["note"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"task": "choice", "prompt": "Which?"}, "Add {options}"),
        ({"prompt": "Is it a {species}?"}, "unknown placeholder {species}"),
        ({"prompt": "In {{country}}?"}, "unknown placeholder {{country}}"),
        ({"system_prompt": "You are in {country}."}, "has no country"),
        ({"prompt": " "}, "`prompt` is empty"),
        ({"repeats": 0}, "`repeats`"),
        ({"task": "detection", "repeats": 2}, "not detection"),
    ],
)
def test_an_experiment_that_cannot_work_is_refused(keys, cause):
    sounds.golden([*COMMON])
    with pytest.raises(WildlifeError, match=re.escape(cause)):
        load(GOLDEN, **keys)


@pytest.mark.parametrize("key", ["prompt", "system_prompt", "user_prompt", "prompts", "prompt_file", "repeats"])
def test_a_prompt_in_a_models_yaml_is_refused_before_any_call(providers, key):
    birds(providers, 3)
    model("m", **providers.config(**{key: "Name it."}))
    with pytest.raises(WildlifeError, match=f"takes no `{key}`.*in the suite's YAML"):
        evaluate("s/m")
    assert not providers.calls


def test_repeats_give_the_mean_and_the_spread(providers):
    truths = birds(providers, 6, repeats=3)
    providers.answer = lambda call: naming(truths[heard(call)] if heard(call) < 2 * call.attempt else "Pica pica")
    evaluate("s/m", max_workers=1)
    figures = [summary("s/m")[key] for key in ("repeats", "accuracy", "accuracy_min", "accuracy_max", "accuracy_sd")]
    assert figures == pytest.approx([3, 2 / 3, 1 / 3, 1, stdev([1 / 3, 2 / 3, 1])]) and len(providers.calls) == 18
    assert len({task.unit for task in tasks_of("s").tasks}) == 6


def test_repeats_of_a_model_that_never_varies_narrow_no_interval_and_confirm_no_fall(providers):
    truths = birds(providers, 9, repeats=6, gate={"baseline": "b.json", "require_significance": True})
    evaluate("s/m"), partition("s/m").promote()
    providers.answer = lambda call: naming(truths[heard(call)] if heard(call) else JAY)
    verdict = evaluate("s/m", fresh=True)
    assert (verdict.outcome, verdict.comparison.units, verdict.comparison.changes[0].p_value) == ("passed", 9, 0.5)
    assert (summary("s/m")["accuracy_low"], summary("s/m")["accuracy_high"]) == pytest.approx(wilson(8, 9))


def test_with_repeats_a_models_own_variation_passes_and_a_silent_change_does_not(providers):
    truths = birds(providers, 24, repeats=3, gate={"baseline": "b.json", "require_significance": True})
    skill = dict.fromkeys(truths, 0.8)

    def varying(call):
        truth = truths[heard(call)]
        return naming(truth if random.Random(f"{heard(call)} {call.attempt}").random() < skill[truth] else "Pica pica")

    providers.answer = varying
    evaluate("s/m"), partition("s/m").promote()
    same = [evaluate("s/m", fresh=True) for _ in range(2)]
    assert [each.outcome for each in same] == ["passed"] * 2
    assert any(each.comparison.having("unconfirmed") for each in same)
    skill[JAY] = 0.05
    assert [change.species for change in evaluate("s/m", fresh=True).comparison.having("regressed")] == [JAY]
