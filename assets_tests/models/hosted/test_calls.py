"""Every fault that the providers document, over real HTTP."""

import json
import os
import threading
import time
from email.utils import formatdate

import pytest

from assets_tests.support.providers import HANG_UP, USAGE, Reply, aws_error, chat, converse, error
from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.models.base import Stopped
from wildlife_assets.models.hosted.calls import Hosted
from wildlife_assets.models.hosted.wire import Prompt
from wildlife_assets.runs.bill import Bill

BEDROCK = {"adapter": "bedrock-converse"}
PARTIAL = {"message": {"content": "ANIMAL: Can"}, "finish_reason": "error", "error": {"code": 502, "message": "Cut."}}


class Waits(threading.Event):
    """Notes the waits in place of sleeping."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds += [timeout] if timeout else []
        return False


def ask(providers, *replies, stop=None, **keys):
    """The last reply repeats."""
    providers.answer = lambda call: replies[min(call.attempt, len(replies)) - 1]
    hosted = Hosted(HostedConfig(id="m", **providers.config(**{"retries": 3, **keys})))
    with hosted.session():
        return hosted.call(Prompt("System.", "Question?", image=b"jpeg"), {}, stop or Waits())


def test_the_chat_request(providers):
    ask(
        providers, "x", base_url=f"{providers.url}/v1/?api-version=1", reasoning_effort="high", reasoning_style="nested"
    )
    call = providers.calls[0]
    image = {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,anBlZw=="}}
    messages = [
        {"role": "system", "content": "System."},
        {"role": "user", "content": [{"type": "text", "text": "Question?"}, image]},
    ]
    assert call.body == {"model": "vision", "messages": messages, "max_tokens": 16000, "reasoning": {"effort": "high"}}
    assert (call.path, call.headers["authorization"]) == (
        "/v1/chat/completions?api-version=1",
        f"Bearer {providers.KEY}",
    )


def test_the_converse_request_and_reply(providers):
    row = ask(providers, "ANIMAL: Fox", **BEDROCK, reasoning_effort="high", temperature=0.5).fields
    assert providers.calls[0].path == "/model/vision/converse"
    assert providers.calls[0].body == {
        "system": [{"text": "System."}],
        "messages": [
            {
                "role": "user",
                "content": [{"text": "Question?"}, {"image": {"format": "jpeg", "source": {"bytes": "anBlZw=="}}}],
            }
        ],
        "inferenceConfig": {"maxTokens": 16000},
        "additionalModelRequestFields": {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}},
    }
    assert (row["predictions"], row["estimated_cost_usd"]) == ([{"score": 1.0, "taxon": "ANIMAL: Fox"}], 0.01)


def test_each_bedrock_model_uses_its_own_credentials(providers):
    os.environ.update(
        OTHER_KEY="other-token-123", AWS_ACCESS_KEY_ID="AKIDEXAMPLE", AWS_SECRET_ACCESS_KEY="secret-example"
    )
    for variable in ("TEST_KEY", "OTHER_KEY", None):
        ask(providers, "x", **BEDROCK, api_key_env=variable)
    sent = [call.headers["authorization"] for call in providers.calls]
    assert sent[:2] == [f"Bearer {providers.KEY}", "Bearer other-token-123"]
    assert sent[2].startswith("AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"api_key_env": "UNSET_KEY"}, "needs UNSET_KEY"),
        ({"base_url": None, "base_url_env": "UNSET_URL"}, "needs UNSET_URL"),
        ({"base_url": "localhost:80"}, "is no URL"),
        ({"base_url": "http://127.0.0.999/v1"}, "is no URL"),
        ({**BEDROCK, "api_key_env": None}, "or AWS credentials"),
    ],
)
def test_missing_settings_are_found_before_any_call(providers, keys, cause):
    with pytest.raises(WildlifeError, match=cause):
        ask(providers, "x", **keys)
    assert not providers.calls


@pytest.mark.parametrize(
    ("reply", "keys", "status"),
    [
        (chat([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]), {}, "answered"),
        (chat(None), {}, "empty"),
        (chat("", "length"), {}, "truncated"),
        (chat(None, refusal="I cannot."), {}, "refused"),
        (chat("", "content_filter"), {}, "refused"),
        (error(400, code="content_filter"), {}, "refused"),
        (error(403, "Your input was flagged by moderation", code=403), {}, "refused"),
        (error(200, code="content_filter"), {}, "refused"),
        (error(400, "Bad image."), {}, "transport_error"),
        (aws_error(400, "ValidationException"), BEDROCK, "transport_error"),
        *((converse("x", reason), BEDROCK, "truncated") for reason in ("max_tokens", "model_context_window_exceeded")),
        *((converse("x", reason), BEDROCK, "refused") for reason in ("guardrail_intervened", "content_filtered")),
        *(
            (converse("", reason), BEDROCK, "empty")
            for reason in ("tool_use", "malformed_model_output", "malformed_tool_use")
        ),
        (converse("x", "stop_sequence"), BEDROCK, "answered"),
    ],
)
def test_outcomes_that_are_not_retried(providers, reply, keys, status):
    assert (ask(providers, reply, **keys).fields["status"], len(providers.calls)) == (status, 1)


@pytest.mark.parametrize(
    ("fault", "keys"),
    [
        *((error(status), {}) for status in (408, 409, 429, 500, 502, 503, 529)),
        (error(402, headers={"Retry-After": "0"}), {}),
        (Reply([{"error": {"code": 503, "message": "Overloaded"}}], 503), {}),
        (Reply("<html>Gateway</html>"), {}),
        (Reply({"choices": []}), {}),
        (error(200, code=429), {}),
        (Reply({"choices": [PARTIAL]}), {}),
        (HANG_UP, {}),
        (HANG_UP, BEDROCK),
        (Reply("<html>Gateway</html>"), BEDROCK),
        *((aws_error(status, "ModelErrorException"), BEDROCK) for status in (408, 424, 429, 500, 503)),
    ],
)
def test_a_passing_fault_is_retried_and_a_lasting_one_is_a_failed_call(providers, fault, keys):
    row = ask(providers, fault, "ANIMAL: Fox", **keys).fields
    assert (row["status"], [attempt["outcome"] for attempt in row["attempts_detail"]]) == (
        "answered",
        ["error", "response"],
    )
    row = ask(providers, fault, **keys).fields
    assert (row["status"], row["predictions"], row["usage"]) == ("transport_error", [], {})
    assert 3 <= row["attempts"] <= 4 and "estimated_cost_usd" not in row


@pytest.mark.parametrize(
    ("fault", "keys"),
    [
        (error(401), {}),
        (error(429, type="insufficient_quota"), {}),
        (error(402), {}),
        (error(429, "Quota exceeded for GenerateRequestsPerDay"), {}),
        (aws_error(400, "ServiceQuotaExceededException"), BEDROCK),
        (error(403, "Key limit exceeded"), {}),
        (error(200, code=401), {}),
        (error(429, headers={"Retry-After": "7200"}), {}),
        (Reply([{"error": {"code": 400, "message": "API key not valid."}}], 400), {}),
        (aws_error(403, "ExpiredTokenException", "Bearer Token has expired"), BEDROCK),
    ],
)
def test_a_bad_key_or_no_quota_stops_at_once(providers, fault, keys):
    with pytest.raises(Stopped):
        ask(providers, fault, **keys)
    assert len(providers.calls) == 1


def test_a_host_that_never_answers_is_not_the_models_fault(providers):
    with pytest.raises(Stopped, match="cannot be reached"):
        ask(providers, "x", base_url="http://127.0.0.1:9/v1")


def test_waits_follow_retry_after_or_double_with_jitter(providers, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000.0)
    waits, date = Waits(), formatdate(time.time() + 300, usegmt=True)
    asked = [error(429, headers={"Retry-After": value}) for value in ("45", date)]
    ask(providers, *[error(503)] * 7, *asked, "x", stop=waits, retries=10, backoff_s=1)
    ceilings = [1, 2, 4, 8, 16, 30, 30]
    assert all(ceiling / 2 <= wait <= ceiling for wait, ceiling in zip(waits.seconds, ceilings))
    assert waits.seconds[:7] != ceilings
    assert 45 < waits.seconds[7] < 48 and 300 < waits.seconds[8] < 303


def test_rate_limits_can_be_waited_out_without_limit(providers):
    row = ask(providers, *[error(429)] * 20, "x", wait_out_rate_limits=True).fields
    assert (row["status"], row["attempts"]) == ("answered", 21)


def test_calls_keep_the_configured_delay(providers):
    waits = Waits()
    ask(providers, error(500), "x", stop=waits, delay_s=1000)
    assert 900 < waits.seconds[-1] <= 1000


@pytest.mark.parametrize(
    ("usage", "source", "cost"),
    [
        ({"cost": 0.5}, "provider", 0.5),
        ({"cost": 0.5}, "estimate", 0.01),
        *(({"cost": bad}, "provider", 0.01) for bad in (-1, "0.5", True, float("nan"))),
        ({"prompt_tokens_details": {"cached_tokens": 800}}, "estimate", 0.0068),
    ],
)
def test_cost(providers, usage, source, cost):
    row = ask(providers, chat("x", usage={**USAGE, **usage}), cost_source=source, price_cached_1k_tokens=0.001).fields
    assert row["estimated_cost_usd"] == pytest.approx(cost)


def test_a_billed_failure_is_counted(providers):
    row = ask(providers, Reply({"choices": [PARTIAL], "usage": USAGE}), "x").fields
    assert (row["failed_attempts_cost_usd"], row["estimated_cost_usd"]) == (0.01, 0.01)


@pytest.mark.parametrize("keys", [{}, BEDROCK])
def test_a_key_that_the_provider_echoes_is_never_kept(providers, caplog, keys):
    echo = Reply({"message": providers.KEY, "error": {"message": providers.KEY}}, 500, {"X-Echo": providers.KEY})
    row = ask(providers, echo, providers.KEY, **keys).fields
    assert "[redacted]" in caplog.text and providers.KEY not in json.dumps(row) + caplog.text
    assert "set-cookie" not in row["provider"]["response_headers"]


def test_a_timeout_may_be_billed_and_is_retried_only_twice(providers):
    answered = threading.Event()
    hosted = Hosted(HostedConfig(id="m", **providers.config(timeout_s=0.2)))
    providers.answer = lambda call: answered.wait(60) and "late"
    with hosted.session():
        row = hosted.call(Prompt("System.", "Question?", image=b"jpeg"), {}, Waits()).fields
    answered.set()
    assert (row["status"], row["attempts"], row["provider"]["transport_error_type"]) == (
        "transport_error",
        3,
        "ReadTimeout",
    )
    cheap, dear = ({"estimated_cost_usd": usd} for usd in (0.1, 0.3))
    assert Bill([cheap, row, dear]).unmetered_usd == pytest.approx(3 * 0.3)


NO_MAX_TOKENS = error(400, "Unsupported parameter: 'max_tokens' is not supported with this model.")


def test_the_default_name_of_the_token_limit_gives_way_once_but_a_stated_one_does_not(providers):
    providers.answer = lambda call: NO_MAX_TOKENS if "max_tokens" in call.body else "ANIMAL: Fox"
    rows = []
    for keys in ({}, {"token_param": "max_tokens"}):
        hosted = Hosted(HostedConfig(id="m", **providers.config(**keys)))
        with hosted.session():
            rows += [hosted.call(Prompt("", "Which?", image=b"jpeg"), {}, Waits()).fields for _ in range(2)]
    assert [call.body.get("max_completion_tokens") for call in providers.calls] == [None, 16000, 16000, None, None]
    assert [row["status"] for row in rows[:2]] == ["answered"] * 2
    assert "Set `token_param: max_completion_tokens`" in rows[2]["error"]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"detail": "Server is pinned to 'other'"}, "Server is pinned to 'other'"),
        ({"detail": [{"loc": ["body", "messages"], "msg": "Field required"}]}, "body.messages: Field required"),
        ({"error": "model does not take images"}, "model does not take images"),
        ({"object": "error", "message": "The prompt is too long"}, "The prompt is too long"),
        ([{"error": {"message": "Bad image"}}], "Bad image"),
        ({"fault": "größe"}, '{"fault": "größe"}'),
        ("image too small\n", "image too small"),
        ("<html><h1>400</h1></html>", "Bad Request"),
        ({}, "Bad Request"),
    ],
)
def test_a_failed_call_keeps_the_servers_own_words(providers, body, said):
    assert ask(providers, Reply(body, 400)).fields["error"] == f"HTTP 400: {said}"
