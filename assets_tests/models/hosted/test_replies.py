"""Replies as real servers send them: what they cost, what they answer, and whose fault a failure is."""

import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assets_tests.models.hosted.test_calls import BEDROCK, ask
from assets_tests.support import sounds
from assets_tests.support.csi_suite import Traces, jpeg
from assets_tests.support.files import model, read_jsonl, suite, write, write_csv
from assets_tests.support.listeners import GOLDEN, birds, heard, naming
from assets_tests.support.providers import HANG_UP, USAGE, Reply, chat, converse, decision, error
from assets_tests.support.steps import evaluate, partition, run_folder, summary, table
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.grading.replies.final_answer import final_answer
from wildlife_assets.models.hosted.responses import parse_body

SPARROW = {"level": "exact", "predicted": "Passer domesticus", "calls": 1}
COYOTE = {"level": "exact", "predicted": "Canis latrans", "calls": 1}
RIGHT = {
    "8,010 output tokens are priced": {**SPARROW, "completion_tokens": 8010, "cost_usd": pytest.approx(0.4055)},
    "costs $0.04": {**SPARROW, "cost_usd": 0.04},
    "costs $0.04, not $0.08": {**SPARROW, "cost_usd": 0.04},
    "House Sparrow": SPARROW,
    "Canis latrans": COYOTE,
    "invalid": {"level": "invalid", "predicted": None, "calls": 1},
    "a failed call, tried again": {"level": "transport_error", "calls": 3},
    "refused, asked once": {"level": "refused", "calls": 1},
}


def own_photo(providers, **keys):
    write("golden/1.jpg", jpeg(1))
    write_csv("golden/manifest.csv", [{"path": "1.jpg", "scientific_name": "Canis latrans"}])
    model("m", **providers.config())
    suite("s", dataset=GOLDEN, models=["m"], **keys)


@pytest.mark.parametrize("line", range(12))
def test_each_recorded_fault_gets_its_right_result(real_data, providers, line):
    cases = read_jsonl(real_data / "faults/replies.jsonl")
    assert len(cases) == 12
    own_photo(providers)
    if cases[line]["task"] == "audio":
        write("golden/1.wav", sounds.level(1))
        names = {"scientific_name": "Passer domesticus", "common_name": "House Sparrow"}
        write_csv("golden/manifest.csv", [{"path": "1.wav", **names}])
    model("m", **providers.config(cost_source="provider"))
    providers.answer = lambda call: Reply(cases[line]["body"])
    evaluate("s/m")
    found = {**table("s/m", "predictions")[0], **table("s/m", "scores")[0], "calls": len(providers.calls)}
    expected = RIGHT[cases[line]["right"]]
    assert {key: found[key] for key in expected} == expected


WRAPPINGS = [
    "<think>DRAFT</think>ANSWER",
    "DRAFT\n</think>\n\nANSWER",
    "<THINKING>DRAFT</THINKING>\n<think>DRAFT</think>\nANSWER",
    "<thought>DRAFT</thought>ANSWER<end_of_turn>",
    "<seed:think>DRAFT</seed:think>ANSWER",
    "◁think▷DRAFT◁/think▷ANSWER",
    "[THINK]DRAFT[/THINK]ANSWER</s>",
    "<|channel|>analysis<|message|>DRAFT<|end|><|start|>assistant<|channel|>final<|message|>ANSWER<|return|>",
    "analysisDRAFT.assistantfinalANSWER",
    "<|channel>thought\nDRAFT<channel|>ANSWER",
    "<|START_THINKING|>DRAFT<|END_THINKING|><|START_RESPONSE|>ANSWER<|END_RESPONSE|>",
    "<|begin_of_thought|>DRAFT<|end_of_thought|><|begin_of_solution|>ANSWER<|end_of_solution|>",
    "<think>I will write <answer>DRAFT</answer></think><answer>ANSWER</answer>",
    "DRAFT, or not.\n<answer>\nANSWER\n</answer>",
    "<think>DRAFT</think>It is <|begin_of_box|>ANSWER<|end_of_box|>.",
    "<think><reflection>DRAFT</reflection>DRAFT</think>ANSWER",
    "ANSWER\n<reasoning>DRAFT</reasoning>",
    "First guess: \\boxed{Fox}\nANSWER",
    "<response>It is a loud call.</response>\nANSWER",
    "<think>DRAFT</think>ANSWER</think>",
    "```text\nANSWER\n```<｜end▁of▁sentence｜>",
]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("form", ["ANIMAL: %s", '{"common_name": "%s"}'])
def test_the_final_answer_is_taken_out_of_its_wrapping(wrapping, form):
    reply = wrapping.replace("DRAFT", form % "Fox").replace("ANSWER", form % "Coyote")
    assert final_answer(reply) == form % "Coyote"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>ANIMAL: Fox", ""),
        ("ANIMAL: Fox</think>", ""),
        ("<think>a</think>ANIMAL: Fox<think>Or not", "ANIMAL: Fox"),
        ("ANIMAL: <|begin_of_box|>Fox<|end_of_box|> or wolf", "ANIMAL: Fox or wolf"),
        ('{"answer": "<|begin_of_box|>B<|end_of_box|>", "confidence": 1}', '{"answer": "B", "confidence": 1}'),
        ("<answer>A</answer> <answer>B</answer>", "A B"),
        ("Not A or C, so $\\boxed{\\text{B}}$.", "B"),
        (" I think it is a <b>fox</b>.\n", " I think it is a <b>fox</b>.\n"),
    ],
)
def test_a_draft_is_no_answer_and_a_hedge_stays_one(reply, answer):
    assert final_answer(reply) == answer


@given(
    st.lists(st.sampled_from(["<think>", "ANIMAL: Wolf", "<answer>", "</answer>", "```", "\n", "x", "\\boxed{", "}"]))
)
def test_whatever_the_thinking_holds_is_never_read(pieces):
    assert final_answer(f"<think>{''.join(pieces)}</think>ANIMAL: Fox") == "ANIMAL: Fox"


def test_the_published_grading_reads_a_reply_whole_and_the_others_its_final_answer(providers):
    providers.answer = lambda call: "<think>\nANIMAL: Vulpes vulpes\nNo.</think>ANIMAL: Canis latrans"
    graded = []
    for grading in ("published", "improved", "published"):
        Traces(1).configure(providers, {"grading": grading})
        evaluate("csi/m")
        graded.append(table("csi/m", "scores")[0]["predicted"])
    assert (graded, len(providers.calls)) == (["Vulpes vulpes", "Canis latrans", "Vulpes vulpes"], 1)


def test_with_own_photos_the_extractor_sees_no_draft_and_may_think_itself(providers):
    Traces(1).configure(providers)
    own_photo(providers, extractor="answer")
    providers.answer = lambda call: "<think>A wolf?</think>A fox or, more likely, a coyote"
    said = decision("coyote").body["choices"][0]["message"]["content"]
    providers.extract = lambda reply: chat(f"<think>Easy.</think>```json\n{said}\n```")
    evaluate("s/m")
    assert summary("s/m")["accuracy"] == 1 and "wolf" not in providers.extractions[0].content
    assert "wolf" in read_jsonl(run_folder("s/m") / "score/scores.jsonl")[0]["raw_answer"]
    evaluate("csi/m")
    assert table("csi/m", "resolutions")[0]["extractor_status"] == "invalid"


def choice(**keys):
    return Reply({"choices": [keys], "usage": USAGE})


@pytest.mark.parametrize(
    ("reply", "keys", "status", "calls"),
    [
        *((choice(finish_reason=each), {}, "refused", 1) for each in ("SAFETY", "content-filter", "RECITATION")),
        (chat("", "sensitive"), {}, "refused", 1),
        (choice(finish_reason="error", native_finish_reason="PROHIBITED_CONTENT"), {}, "refused", 1),
        (Reply({"promptFeedback": {"blockReason": "OTHER"}}), {}, "refused", 1),
        (chat([{"type": "refusal", "refusal": "No."}]), {}, "refused", 1),
        (error(200, "Blocked: PROHIBITED_CONTENT", code=502), {}, "refused", 1),
        (error(400, "Rejected by our safety system."), {}, "refused", 1),
        (error(400, code="data_inspection_failed"), {}, "refused", 1),
        (choice(finish_reason="MAX_TOKENS"), {}, "truncated", 1),
        (chat([{"type": "thinking", "text": "a"}]), {}, "empty", 1),
        (chat("x", None), {}, "answered", 1),
        (error(200, "The moderation service is unavailable", code=503), {}, "transport_error", 3),
        *((chat("ANI", each), {}, "transport_error", 3) for each in ("aborted", "ERROR", "content_filter_error")),
        (chat("", "insufficient_system_resource"), {}, "transport_error", 3),
        (chat("", usage=None), {}, "transport_error", 3),
        (chat("", None), {}, "transport_error", 3),
        (
            Reply({"stopReason": "end_turn", "usage": {"inputTokens": 9, "outputTokens": 0}}),
            BEDROCK,
            "transport_error",
            3,
        ),
    ],
)
def test_a_filter_is_a_refusal_and_a_fault_in_a_200_is_a_failed_call(providers, reply, keys, status, calls):
    assert (ask(providers, reply, **keys).fields["status"], len(providers.calls)) == (status, calls)


def test_a_fault_in_a_200_is_never_a_regression(providers):
    birds(providers, 3, gate={"baseline": "b.json"})
    evaluate("s/m"), partition("s/m").promote()
    providers.answer = lambda call: chat('{"sci', "abort") if heard(call) else naming(sounds.CROW)
    assert evaluate("s/m", fresh=True).outcome == "incomplete"


CACHED = converse("x").body | {
    "usage": {"inputTokens": 100, "outputTokens": 100, "cacheReadInputTokens": 500, "cacheWriteInputTokens": 400}
}
WRITTEN = {"prompt_tokens_details": {"cached_tokens": 500, "cache_write_tokens": 400}}


@pytest.mark.parametrize(
    ("reply", "keys", "cost"),
    [
        (chat("x", usage={**USAGE, **WRITTEN}), {}, 0.0085),
        (chat("x", usage={**USAGE, **WRITTEN}), {"price_cache_write_1k_tokens": 0.01}, 0.01),
        (Reply(CACHED), BEDROCK, 0.0085),
        (chat("x", usage={**USAGE, "completion_tokens_details": {"reasoning_tokens": 90}}), {}, 0.01),
        (chat("x", usage={**USAGE, "cost": 0.002, "is_byok": True}), {"cost_source": "provider"}, 0.012),
        (chat("x", usage={"cost": 0, "cost_details": {"upstream_inference_cost": 3}}), {"cost_source": "provider"}, 3),
    ],
)
def test_cache_writes_and_the_users_own_key_are_priced(providers, reply, keys, cost):
    row = ask(providers, reply, price_cached_1k_tokens=0.001, **keys).fields
    assert row["estimated_cost_usd"] == pytest.approx(cost) and "unmetered" not in row


@pytest.mark.parametrize(
    ("fault", "keys", "unmetered", "timed_out"),
    [
        *(
            (fault, keys, 3, 0)
            for fault in (HANG_UP, Reply("{", headers={"Content-Length": 900}), Reply("<html>"))
            for keys in ({}, BEDROCK)
        ),
        (error(504), {}, 3, 3),
        (error(503), {}, None, None),
        (Reply("{", 429, {"Content-Length": 900}), {}, None, None),
        (error(200, code=429), {}, None, None),
    ],
)
def test_a_call_that_may_have_been_billed_is_marked_and_tried_three_times(providers, fault, keys, unmetered, timed_out):
    row = ask(providers, fault, retries=10, backoff_s=0, **keys).fields
    marked = row.get("unmetered", {})
    assert (marked.get("calls"), marked.get("timed_out"), row["attempts"]) == (unmetered, timed_out, unmetered or 11)


@pytest.mark.parametrize("adapter", ["openai-compatible", "bedrock-converse"])
@pytest.mark.parametrize(
    "odd",
    [
        "1e999",
        "-5",
        "9" * 5000,
        "9" * 25,
        '"many"',
        "NaN",
        "[" * 900 + "]" * 900,
        '{"a":' * 20_000 + "1" + "}" * 20_000,
    ],
    ids=lambda text: f"{text[:5]}-{len(text)}",
)
def test_no_odd_value_loses_a_paid_reply(providers, adapter, odd):
    Traces(1).configure(providers, adapter=adapter, cost_source="provider")
    body = (chat if adapter == "openai-compatible" else converse)("ANIMAL: Canis latrans").body
    text = json.dumps({**body, "model": "ODD", "usage": {**dict.fromkeys(body["usage"], "ODD"), "cost": "ODD"}})
    providers.answer = lambda call: Reply(text.replace('"ODD"', odd))
    evaluate("csi/m")
    assert (summary("csi/m")["accuracy"], summary("csi/m")["unmetered_calls"], len(providers.calls)) == (1, 1, 1)
    assert 0 < summary("csi/m")["cost_usd"] < 1


@given(st.recursive(st.text('[]{}"\\a') | st.integers(-9, 9), lambda inner: st.lists(inner, max_size=3), max_leaves=9))
def test_brackets_in_strings_are_not_taken_for_nesting(value):
    assert parse_body(json.dumps([["[" * 40], value])) == [["[" * 40], value]


@pytest.mark.parametrize(
    ("variable", "proxy", "keys", "cause"),
    [
        ("HTTPS_PROXY", "refusing", {"base_url": "https://127.0.0.1:9/v1"}, "proxy in HTTPS_PROXY.*403"),
        ("HTTPS_PROXY", "refusing", BEDROCK, "proxy in HTTPS_PROXY"),
        *(("HTTP_PROXY", status, {}, f"proxy in HTTP_PROXY.*{status}") for status in (403, 407, 502)),
        ("HTTP_PROXY", "http://me:hunter2@127.0.0.1:9", {}, "proxy in HTTP_PROXY"),
        ("ALL_PROXY", "socks://me:hunter2@127.0.0.1:9", {}, "ALL_PROXY is set to a SOCKS proxy"),
        ("HTTPS_PROXY", "socks5://127.0.0.1:9", BEDROCK, "HTTPS_PROXY is set to a SOCKS proxy"),
        ("HTTP_PROXY", "ftp://127.0.0.1:9", {}, "no valid proxy URL"),
    ],
)
def test_a_proxy_that_fails_stops_the_run_and_records_nothing(providers, variable, proxy, keys, cause):
    Traces(8).configure(providers, retries=1, **keys)
    os.environ[variable] = proxy if "://" in str(proxy) else providers.url
    os.environ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME"] = "https://127.0.0.1:9"
    providers.answer = lambda call: Reply("<p>Blocked by the content filter</p>", proxy)
    with pytest.raises(WildlifeError, match=f"{cause}.*Nothing was counted against the model") as stopped:
        evaluate("csi/m", max_cost=1)
    assert not table("csi/m", "predictions") and len(providers.calls) <= 2 and "hunter2" not in str(stopped.value)


def test_a_socks_setting_does_not_concern_a_host_that_it_exempts(providers):
    Traces(2).configure(providers)
    os.environ.update(ALL_PROXY="socks://127.0.0.1:9", NO_PROXY="127.0.0.1")
    evaluate("csi/m")
    assert [row["level"] for row in table("csi/m", "scores")] == ["exact", "genus_only"]
