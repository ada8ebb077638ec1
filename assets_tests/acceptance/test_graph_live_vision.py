"""Opt-in: real photos through a real vision model on loopback. docs/development.md says how to serve one."""

import os
from urllib.parse import urlsplit

import pytest

from assets_tests.support.files import model, query, run, suite

URL = os.environ.get("WILDLIFE_LIVE_URL")
NAME = os.environ.get("WILDLIFE_LIVE_NAME", "HuggingFaceTB/SmolVLM-256M-Instruct")


@pytest.mark.skipif(not URL, reason="WILDLIFE_LIVE_URL does not name a local OpenAI-compatible server")
def test_a_real_vision_model_names_real_photos(real_data, providers):
    assert urlsplit(URL).hostname in ("127.0.0.1", "localhost", "::1")
    model("live", model=NAME, base_url=URL, max_output_tokens=24, temperature=0, timeout_s=600, retries=1)
    suite("photos", dataset={"kind": "golden", "path": str(real_data / "photos")}, models=["live"], max_workers=1)
    run("wildlife", "run", "photos/live", timeout=5400)
    rows = query("select task_id, status, reply, level, prompt_tokens from predictions join scores using (task_id)")
    print(*rows, sep="\n")
    assert len(rows) == 50 and all(status != "transport_error" and tokens > 0 for _, status, _, _, tokens in rows)
    # The prompt is the same for every photo, so only the pictures can make the replies differ.
    assert len({reply for _, _, reply, _, _ in rows}) > 10
