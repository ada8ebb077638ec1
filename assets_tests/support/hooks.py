"""A webhook receiver on loopback."""

import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SECRET = "T0/B0/s3cretS3cret"


@contextmanager
def receiver(*statuses):
    """Yields the messages so far. It answers with `statuses` in turn, then with 200; 0 hangs up."""
    messages, waiting = [], list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if status := waiting.pop(0) if waiting else 200:
                self.send_response(status if self.path == f"/{SECRET}" else 404)
                self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        os.environ["WILDLIFE_WEBHOOK_URL"] = f"http://127.0.0.1:{server.server_port}/{SECRET}"
        try:
            yield messages
        finally:
            del os.environ["WILDLIFE_WEBHOOK_URL"]
            server.shutdown()
