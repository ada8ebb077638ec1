"""Shows a verdict in GitHub Actions: on the job's summary, and as one comment on the pull request."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wildlife_assets.config.environment import env
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, read_json
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.progress import log

if TYPE_CHECKING:
    import httpx

# Bytes, of which a text has at least as many as characters. GitHub's limits are 65,536 characters and 1 MiB.
_COMMENT_BYTES = 60_000
_SUMMARY_BYTES = 900_000
_LINE_BYTES = 8_000
_TIMEOUT_S = 20


def publish(key: str, markdown: str, *, comment: bool, folded: str = "") -> None:
    """Publishes a summary, with the rest of the report `folded` under it.

    Reports with one `key` share a comment. A failure is a warning, and never touches the verdict.
    """
    try:
        if summary := env("GITHUB_STEP_SUMMARY"):
            room = _SUMMARY_BYTES - (os.path.getsize(summary) if os.path.exists(summary) else 0)
            with open(summary, "a", encoding="utf-8", errors="replace") as file:
                file.write(_with_fold(markdown, folded, max(room, _LINE_BYTES)) + "\n")
    except OSError as error:
        log.warning("The report could not be added to the job's summary (%s).", error)
    try:
        if comment:
            _comment(key, _with_fold(markdown, folded, _COMMENT_BYTES))
    except Exception as error:
        cause = str(error) if isinstance(error, WildlifeError) else f"{type(error).__name__}."
        log.warning("The pull request's comment was not posted, which leaves the verdict as it is. %s", cause)


def _with_fold(markdown: str, folded: str, most_bytes: int) -> str:
    shown = fitted(markdown, most_bytes)
    room = most_bytes - len(shown.encode("utf-8", "replace"))
    if not folded:
        return shown
    return f"{shown}\n<details><summary>The whole report</summary>\n\n{fitted(folded, room)}\n</details>\n"


def fitted(markdown: str, most_bytes: int) -> str:
    """Keeps whole lines from the top, where a report has its verdict and its regressions."""
    if len(markdown.encode("utf-8", "replace")) <= most_bytes:
        return markdown
    lines, kept = markdown.split("\n"), []
    for line in lines:
        # Not cut short, since half a code span would turn its text into markup.
        size = len(line.encode("utf-8", "replace")) + 1
        if size <= _LINE_BYTES:
            if (most_bytes := most_bytes - size) < 200:
                break
            kept.append(line)
    return "\n".join(kept) + f"\n\n*{len(lines) - len(kept):,} more lines do not fit here. The full report has them.*\n"


def _comment(key: str, markdown: str) -> None:
    import httpx

    if missing := [name for name in ("GITHUB_TOKEN", "GITHUB_REPOSITORY", "GITHUB_EVENT_PATH") if not env(name)]:
        raise WildlifeError(f"Set {' and '.join(missing)}; in a workflow, `GITHUB_TOKEN: ${{{{ github.token }}}}`.")
    event = read_json(Path(env("GITHUB_EVENT_PATH")))
    pull = event.get("pull_request") or event.get("issue") or event
    if not isinstance(pull.get("number"), int):
        raise WildlifeError("The event is not of a pull request.")
    marker = f"<!-- wildlife-assets {sha256(key)[:16]} -->"
    commit = re.fullmatch(r"[0-9a-f]{7,64}", str((pull.get("head") or {}).get("sha")))
    body = f"{marker}\n{markdown}" + (f"\nFor commit {commit[0]}.\n" if commit else "")
    api = (env("GITHUB_API_URL") or "https://api.github.com").rstrip("/")
    issues = f"{api}/repos/{env('GITHUB_REPOSITORY')}/issues"
    headers = {"Authorization": f"Bearer {env('GITHUB_TOKEN')}", "Accept": "application/vnd.github+json"}
    sent = {"body": body.encode("utf-8", "replace").decode()}
    with httpx.Client(headers=headers, timeout=_TIMEOUT_S) as client:

        @cache
        def own_login() -> Any:
            # A workflow's token has no user, and comments as a bot.
            response = client.get(f"{api}/user")
            return response.json().get("login") if response.is_success else None

        def is_ours(comment: Row) -> bool:
            # A person who pasted the marker could rewrite the verdict afterwards.
            author = comment.get("user") or {}
            is_marked = str(comment.get("body")).startswith(marker)
            return is_marked and (author.get("type") != "User" or author.get("login") == own_login())

        earlier = next(filter(is_ours, _listed(client, f"{issues}/{pull['number']}/comments?per_page=100")), None)
        response = client.patch(f"{issues}/comments/{int(earlier['id'])}", json=sent) if earlier else None
        if response is None or response.status_code == 404:
            response = client.post(f"{issues}/{pull['number']}/comments", json=sent)
        _check(response)


def _listed(client: httpx.Client, first: str) -> Iterator[Row]:
    page, seen = client.get(first), {first}
    while True:
        yield from _check(page).json()
        following = page.links.get("next", {}).get("url")
        # The token goes to the API's own host and to no other.
        if not following or following in seen or page.url.join(following).netloc != page.url.netloc:
            return
        seen.add(following)
        page = client.get(page.url.join(following))


def _check(response: httpx.Response) -> httpx.Response:
    if response.is_success:
        return response
    hint = " The job needs `pull-requests: write`, which a fork's or Dependabot's pull request never has."
    raise WildlifeError(f"GitHub answered HTTP {response.status_code}.{hint if response.is_client_error else ''}")
