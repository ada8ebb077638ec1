"""Tells a webhook of a failed gate, in the form that Slack and its imitators take."""

import html
import logging

from tenacity import Retrying, retry_if_exception_type, retry_if_result, stop_after_attempt, wait_chain, wait_fixed

from wildlife_assets.config.environment import env
from wildlife_assets.core.files import Row
from wildlife_assets.core.progress import log

VARIABLE = "WILDLIFE_WEBHOOK_URL"
_TIMEOUT_S = 10.0
_WAITS_S = (1, 2)
_LONGEST_REASON = 1500


def notify(key: str, judged: Row) -> None:
    """Posts a verdict to the webhook, if one is set. It never raises, and never shows the URL, which is a secret."""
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
    """Escapes labels and providers' errors, so that they neither close the code block nor make a link or a mention."""
    return html.escape(text, quote=False).replace("`", "'").replace("@", "@\N{ZERO WIDTH SPACE}")


def _post(url: str, message: Row) -> str | None:
    """Posts the message, and returns the status if the receiver did not take it."""
    import httpx

    lost = (httpx.NetworkError, httpx.RemoteProtocolError, httpx.ConnectTimeout)

    def status() -> int:
        with httpx.stream("POST", url, json=message, timeout=_TIMEOUT_S) as reply:
            return reply.status_code

    code = Retrying(
        retry=retry_if_result(lambda code: code == 429 or code >= 500) | retry_if_exception_type(lost),
        stop=stop_after_attempt(len(_WAITS_S) + 1),
        wait=wait_chain(*map(wait_fixed, _WAITS_S)),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(status)
    return None if httpx.codes.is_success(code) else f"HTTP {code}"
