"""GitHub's comments API on loopback, with the environment of a pull request's job."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from assets_tests.support.files import write

TOKEN = "ghs_0123456789abcdef"
_COMMENTS = "/repos/o/r/issues/7/comments"


@contextmanager
def pull_request():
    state = SimpleNamespace(comments=[], writable=True)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            if url.path != _COMMENTS or self.headers["Authorization"] != f"Bearer {TOKEN}":
                return self.reply(403, {})
            page = int(parse_qs(url.query).get("page", [1])[0])
            link = f'<{os.environ["GITHUB_API_URL"]}{_COMMENTS}?page={page + 1}>; rel="next"'
            self.reply(200, state.comments[(page - 1) * 30 : page * 30], link if state.comments[page * 30 :] else "")

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
            if not state.writable or len(body) > 65_536:
                return self.reply(422 if state.writable else 403, {})
            if (self.command, self.path) == ("POST", _COMMENTS):
                state.comments.append({"id": len(state.comments), "body": body, "user": {"type": "Bot"}})
            else:
                state.comments[int(self.path.removeprefix("/repos/o/r/issues/comments/"))]["body"] = body
            self.reply(200, {})

        do_PATCH = do_POST

        def reply(self, status, body, link=""):
            self.send_response(status)
            self.send_header("Link", link)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    event = write("event.json", json.dumps({"pull_request": {"number": 7, "head": {"sha": "abc1234"}}}))
    os.environ.update(
        GITHUB_TOKEN=TOKEN,
        GITHUB_API_URL=f"http://127.0.0.1:{server.server_port}",
        GITHUB_REPOSITORY="o/r",
        GITHUB_EVENT_PATH=str(event.absolute()),
        GITHUB_STEP_SUMMARY=os.path.abspath("summary.md"),
    )
    try:
        yield state
    finally:
        server.shutdown()
        server.server_close()
