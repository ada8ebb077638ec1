"""One loopback HTTP server that stands in for a chat provider, Bedrock and iNaturalist."""

import base64
import hashlib
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


def usage(completion_tokens):
    return {"prompt_tokens": 1000, "completion_tokens": completion_tokens, "total_tokens": 1000 + completion_tokens}


USAGE = usage(100)


@dataclass
class Reply:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Reply(None, 0)


def chat(text, finish_reason="stop", usage=USAGE, **message):
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return Reply({"model": "served", "choices": [choice], "usage": usage}, headers={"Set-Cookie": "private=1"})


def converse(text, stop_reason="end_turn"):
    blocks = [{"reasoningContent": {"reasoningText": {"text": "ANIMAL: Not this"}}}, {"text": text}]
    usage = {"inputTokens": 1000, "outputTokens": 100, "totalTokens": 1100, "cacheReadInputTokens": 0}
    return Reply(
        {"output": {"message": {"role": "assistant", "content": blocks}}, "stopReason": stop_reason, "usage": usage}
    )


def error(status, message="It failed.", headers=None, **more):
    return Reply({"error": {"message": message, **more}}, status, headers or {})


def aws_error(status, kind, message="It failed."):
    return Reply({"message": message}, status, {"x-amzn-ErrorType": f"{kind}:http://internal.example/"})


def decision(span, kind="single"):
    return chat(json.dumps({"decision": kind, "source_span": span, "uncertain": False, "reason": "It is named."}))


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    time: float
    attempt: int = 0

    @property
    def bedrock(self):
        return self.path.endswith("/converse")

    @property
    def content(self):
        return self.body["messages"][-1]["content"]

    @property
    def media(self):
        part = self.content[1]
        if self.bedrock:
            return base64.b64decode(part["image"]["source"]["bytes"])
        return base64.b64decode(
            part["input_audio"]["data"] if "input_audio" in part else part["image_url"]["url"].split(",")[1]
        )

    @property
    def sha256(self):
        return hashlib.sha256(self.media).hexdigest()


def taxon(id, name, rank, *ancestors, common=None, synonym=None):
    lineage = [step for parent in ancestors for step in [*parent["ancestors"], parent]]
    known = {"id": id, "name": name, "rank": rank, "preferred_common_name": common, "synonym": synonym}
    return {**known, "ancestors": lineage, "ancestor_ids": [step["id"] for step in lineage]}


CANIDAE = taxon(1, "Canidae", "family")
CANIS = taxon(2, "Canis", "genus", CANIDAE)
VULPES = taxon(3, "Vulpes", "genus", CANIDAE)
CRICETIDAE = taxon(4, "Cricetidae", "family")
NEOTOMA = taxon(5, "Neotoma", "genus", CRICETIDAE)
COYOTE = taxon(11, "Canis latrans", "species", CANIS, common="Coyote")
WOLF = taxon(12, "Canis lupus", "species", CANIS, common="Gray Wolf", synonym="Canis spelaeus")
FOX = taxon(13, "Vulpes vulpes", "species", VULPES, common="Red Fox")
WOODRAT = taxon(14, "Neotoma bryanti", "species", NEOTOMA)
TAXA = [
    *(CANIDAE, CANIS, VULPES, CRICETIDAE, NEOTOMA, COYOTE, WOLF, FOX, WOODRAT),
    taxon(21, "Canis lupus arctos", "subspecies", WOLF),
    taxon(22, "Neotoma", "subgenus", NEOTOMA),
    taxon(23, "Vulpes vulpes", "complex", VULPES),
]
FOX["ancestor_ids"].append(23)


class Providers:
    KEY = "sk-test-0123456789abcdef"

    def __init__(self):
        self.calls, self.extractions, self.look_ups = [], [], []
        self.answer = lambda call: "ANIMAL: Canis latrans"
        self.extract = lambda reply: decision("", "none")
        self.inaturalist_faults = []
        self._attempts = {}
        self._lock = threading.Lock()
        outer = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                self.send(outer._inaturalist(self.path))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.send(
                    outer._model(
                        Call(self.path, {k.lower(): v for k, v in self.headers.items()}, body, time.monotonic())
                    )
                )

            def do_CONNECT(self):
                """As a proxy, it opens no tunnel."""
                self.send(Reply("", 403))

            def send(self, reply):
                self.close_connection = reply is HANG_UP or "Content-Length" in reply.headers
                data = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
                if reply is not HANG_UP:
                    with suppress(ConnectionError):
                        self.send_response(reply.status)
                        for name, value in {"Content-Length": len(data), **reply.headers}.items():
                            self.send_header(name, value)
                        self.end_headers()
                        self.wfile.write(data)

            def log_message(self, *arguments):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self._server.shutdown()
        self._server.server_close()

    def config(self, **keys):
        """A hosted model's YAML keys. Each call costs 0.01 USD."""
        hosted = {"model": "vision", "base_url": f"{self.url}/v1", "api_key_env": "TEST_KEY", "backoff_s": 0.001}
        return {**hosted, "price_input_1k_tokens": 0.005, "price_output_1k_tokens": 0.05, **keys}

    def _model(self, call):
        if isinstance(call.content, str):
            self.extractions.append(call)
            return self.extract(json.loads(call.content)["assistant_reply"])
        with self._lock:
            key = (call.path, call.body.get("model"), call.sha256)
            call.attempt = self._attempts[key] = self._attempts.get(key, 0) + 1
            self.calls.append(call)
        reply = self.answer(call)
        return reply if isinstance(reply, Reply) else (converse if call.bedrock else chat)(reply)

    def _inaturalist(self, path):
        self.look_ups.append((path, time.monotonic()))
        if self.inaturalist_faults:
            return self.inaturalist_faults.pop(0)
        url = urlsplit(path)
        if not url.path.endswith("autocomplete"):
            return Reply({"results": [known for known in TAXA if known["id"] == int(url.path.split("/")[-1])]})
        asked = parse_qs(url.query)["q"][0].casefold()
        # As in the real search, the first result can be another species, and a prefix matches.
        results = [{**WOODRAT, "matched_term": "something else"}]
        for known in TAXA:
            terms = [known[key] for key in ("name", "preferred_common_name", "synonym") if known[key]]
            results += [{**known, "matched_term": term} for term in terms if term.casefold().startswith(asked)][:1]
        return Reply({"results": [{k: v for k, v in hit.items() if k != "ancestors"} for hit in results]})
