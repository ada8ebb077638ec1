"""2,000 tasks in the official format, from S3 through faulty providers, by both routes."""

import json
import os
from pathlib import Path

import pytest

from assets_tests.support import s3
from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import materialize, model, query, read_json, run, write
from assets_tests.support.providers import HANG_UP, Reply, aws_error, chat, converse, decision, error
from assets_tests.support.steps import run_folder

NOW = {"Retry-After": "0"}
CUT_OFF = {"message": {"content": "ANIMAL: Ca"}, "finish_reason": "error", "error": {"code": 502, "message": "Cut."}}
ANSWERS = ["ANIMAL: Coyote", "ANIMAL: Canis lupus arctos", "ANIMAL: Canis sp.", "A fox or a Gray Wolf", "UNKNOWN"]
PASSING = {
    False: [
        *(error(code, headers=NOW) for code in (402, 408, 409, 429, 500, 502, 503)),
        Reply([{"error": {}}], 503),
        HANG_UP,
    ],
    True: [*(aws_error(code, "ModelErrorException") for code in (408, 424, 429, 500, 503)), HANG_UP],
}
LASTING = {
    False: [
        *(Reply("<html>"), Reply({"choices": []}), error(200, code=502), Reply({"choices": [CUT_OFF]}), error(400)),
        *(chat(None), chat("", "length"), chat(None, refusal="No."), error(403, "Flagged by moderation")),
    ],
    True: [
        *(aws_error(code, "ValidationException") for code in (400, 403, 404)),
        *(converse("", reason) for reason in ("max_tokens", "guardrail_intervened", "content_filtered", "tool_use")),
    ],
}
VARIES = {"predictions_sha256", "resolutions_sha256", "extractions_sha256", "latency_s", "estimated_cost_usd"}


@pytest.mark.slow
def test_the_graph_and_csi_benchmark_give_equal_scores(providers, home, with_marts, s3_server):
    traces = Traces(2000, on_s3=True).configure(providers, {"models": ["m", "rock"], "max_workers": 8})
    model("rock", **providers.config(adapter="bedrock-converse"))

    def answer(call):
        place, passing, lasting = traces.number(call) % 100, PASSING[call.bedrock], LASTING[call.bedrock]
        if place < len(passing) and call.attempt % 2:
            return passing[place]
        if 20 <= place < 20 + len(lasting):
            return lasting[place - 20]
        return ANSWERS[place % 5] if place >= 70 else traces.right(call)

    providers.answer = answer
    providers.extract = lambda reply: decision("Gray Wolf") if "Wolf" in reply else chat("not JSON")
    providers.inaturalist_faults = [error(429), error(503), HANG_UP]
    os.environ["DAGSTER_HOME"] = str(write("dagster/dagster.yaml", "telemetry: {enabled: false}").parent.absolute())
    # Dagster loads this over the shell's key, which must win all the same.
    write(".env", "TEST_KEY=\n")
    with s3.bucket(s3_server, traces) as requests:
        output = "".join(materialize(f"csi/{name}", new_python=True).output for name in ("m", "rock"))
        assert len(requests) == 2000 and {(method, signed) for method, _, signed in requests} == {("GET", False)}
        work = (len(providers.calls), len(providers.extractions), len(providers.look_ups), len(requests))
        materialize("csi/m")
        assert (len(providers.calls), len(providers.extractions), len(providers.look_ups), len(requests)) == work
        done = run("csi", "benchmark", "--models", "all", "--tasks", traces.path, "--out", "bench", "--max-workers", 8)
    for name, failed, misses in (("m", 5, 9), ("rock", 3, 7)):
        ours, theirs = (
            read_json(run_folder(f"csi/{name}") / "score/summary.json"),
            json.loads(done.stdout)["models"][name]["score"],
        )
        assert {k: v for k, v in ours.items() if k not in VARIES} == {
            k: v for k, v in theirs.items() if k not in VARIES
        }
        assert (run_folder(f"csi/{name}") / "score/scores.jsonl").read_bytes() == Path(
            f"bench/{name}/score/scores.jsonl"
        ).read_bytes()
        # In each hundred, 70 are right but for the lasting faults, and a few of the last 30 by coincidence.
        lucky = sum((place % 5, place % 4) in {(0, 0), (1, 1), (3, 1)} for place in range(70, 100))
        assert (ours["overall"]["exact"], ours["overall"]["transport_error"]) == (
            20 * (70 - misses + lucky),
            20 * failed,
        )
        assert query("select accuracy, tasks from leaderboard where model = ?", name) == [
            (ours["exact_accuracy"], 2000)
        ]
    assert providers.KEY not in output + done.output
    assert not [path for path in home.rglob("*") if path.is_file() and providers.KEY.encode() in path.read_bytes()]
