"""Tells a webhook of a failed gate, in the form that Slack and its imitators take."""

import html
import logging
import time

import httpx

from wildlife_assets.core.files import Row
from wildlife_assets.core.model_config import env
from wildlife_assets.core.progress import log

VARIABLE = "WILDLIFE_WEBHOOK_URL"
_TIMEOUT_S = 10.0
_WAITS_S = (0, 1, 2)
"""Before each try."""
_LONGEST_REASON = 1500


def notify(key: str, judged: Row) -> None:
    """Never raises, and never shows the URL, which is a secret."""
    if not (url := env(VARIABLE)):
        return

    # httpx logs the URL of each request.
    def keep(record: logging.LogRecord) -> bool:
        return False

    logging.getLogger("httpx").addFilter(keep)
    try:
        fault = _post(url, _message(key, judged))
    except Exception as error:
        fault = type(error).__name__
    finally:
        logging.getLogger("httpx").removeFilter(keep)
    if fault:
        log.warning("The webhook was not told of %s (%s). The verdict stands. Check %s.", key, fault, VARIABLE)


def _message(key: str, judged: Row) -> Row:
    suite, _, model = key.partition("/")
    reason = judged["reason"].encode("utf-8", "replace").decode()
    shown = reason if len(reason) <= _LONGEST_REASON else reason[:_LONGEST_REASON] + "…"
    return {
        "text": f"`{key}`: {judged['verdict']}\n```\n{_inert(shown)}\n```",
        "unfurl_links": False,
        "unfurl_media": False,
        "suite": suite,
        "model": model,
        "verdict": judged["verdict"],
        "reason": reason,
        "run_id": judged["run_id"],
    }


def _inert(text: str) -> str:
    """Labels and providers' errors can neither close the code block, nor make a link or a mention in it."""
    return html.escape(text, quote=False).replace("`", "'").replace("@", "@\N{ZERO WIDTH SPACE}")


def _post(url: str, message: Row) -> str | None:
    """What went wrong, if anything."""
    fault = None
    for wait_s in _WAITS_S:
        time.sleep(wait_s)
        try:
            with httpx.stream("POST", url, json=message, timeout=_TIMEOUT_S) as reply:
                fault = None if reply.is_success else f"HTTP {reply.status_code}"
                if not reply.is_server_error and reply.status_code != httpx.codes.TOO_MANY_REQUESTS:
                    break
        except (httpx.NetworkError, httpx.RemoteProtocolError, httpx.ConnectTimeout) as error:
            fault = type(error).__name__
    return fault
