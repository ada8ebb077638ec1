"""Serves the page of questions on loopback, until a person asks for the report or presses Ctrl-C.

The page's address holds a secret, so other users and other web pages on this machine can neither hear nor answer.
"""

from __future__ import annotations

import io
import logging
import os
import secrets
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Callable

from flask import Blueprint, Flask, Response, abort, jsonify, request, send_file
from werkzeug.serving import make_server

from wildlife_assets.commands.verify.clips import Clips
from wildlife_assets.commands.verify.listening import Listening
from wildlife_assets.core.errors import WildlifeError, explain
from wildlife_assets.core.progress import log
from wildlife_assets.gate.field.comparison import FieldComparison
from wildlife_assets.media.store import MediaStore

_STATIC = Path(__file__).with_name("static")
_HOSTS = ["127.0.0.1", "localhost"]
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"


def ask(
    field: FieldComparison, paths: list[Path], store: MediaStore, report: Callable[[], str], accepted: list[str | None]
) -> None:
    """Asks the questions, and writes the answers to the first path. `report` draws the page that ends it."""
    clips, done, secret = Clips(store), threading.Event(), secrets.token_urlsafe(16)
    app = make_app(Listening(field, paths, clips, accepted), clips, secret, report, done.set)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/{secret}/"
    try:
        with suppress(KeyboardInterrupt):
            log.info(
                "Answer the questions at %s\nEach answer is saved at once. Ctrl-C stops, and gives the verdict.",
                address,
            )
            _open(address)
            done.wait()
    finally:
        server.shutdown()
        clips.close()


def _open(address: str) -> None:
    # With no screen, Python would start a text browser in this very terminal.
    if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


def make_app(
    listening: Listening, clips: Clips, secret: str, report: Callable[[], str], finish: Callable[[], None]
) -> Flask:
    page = Blueprint("page", __name__, static_folder=_STATIC, url_prefix=f"/{secret}")
    one_at_a_time = threading.Lock()

    @page.get("/")
    def index() -> Response:
        response = send_file(_STATIC / "page.html")
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    @page.post("/act")
    def act() -> Response:
        if request.origin != request.host_url.rstrip("/"):
            abort(403)
        with one_at_a_time:
            _carry_out(listening, request.get_json())
            return jsonify(listening.state())

    @page.get("/clip/<id>.<any(jpg, wav):kind>")
    def clip(id: str, kind: str) -> Response:
        with one_at_a_time:
            made = clips.prepare(listening.asked.get(id) or abort(404))
        content = made.result().picture if kind == "jpg" else made.result().sound
        return send_file(io.BytesIO(content), "image/jpeg" if kind == "jpg" else "audio/wav")

    @page.get("/report")
    def last_page() -> Response:
        with one_at_a_time:
            response = Response(report())
        response.call_on_close(finish)
        return response

    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=_HOSTS, MAX_CONTENT_LENGTH=1000)
    app.register_blueprint(page)
    app.after_request(_privately)
    for fault in (WildlifeError, OSError):
        app.register_error_handler(fault, lambda error: (jsonify(problem=explain(error)), 409))
    return app


def _carry_out(listening: Listening, sent: object) -> None:
    action, id = (str(sent.get(key)) if isinstance(sent, dict) else "" for key in ("action", "id"))
    if action in ("yes", "no", "unsure") and id in listening.asked:
        listening.answer(id, action)
    elif action == "skip" and id in listening.asked:
        listening.skip(id)
    elif action == "undo":
        listening.undo()
    elif action == "unskip":
        listening.ask_skipped()
    elif action != "show":
        abort(400)


def _privately(response: Response) -> Response:
    response.headers.update({"Cache-Control": "no-store", "Referrer-Policy": "same-origin"})
    return response
