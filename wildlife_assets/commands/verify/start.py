"""Opens the page of questions for `--verify` and `wildlife verify`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Callable

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.progress import log
from wildlife_assets.gate.matchup import Results
from wildlife_assets.media.store import MediaStore
from wildlife_assets.verdicts.verdict import Verdict


def verify_in_browser(
    results: Results, judge: Callable[[], Verdict], paths: Sequence[Path], workspace: Workspace
) -> None:
    """Asks until a person ends it. `judge` reads the answers anew, so that the table alone gives the verdict."""
    from wildlife_assets.commands.verify.server import ask
    from wildlife_assets.reports import verdict_page

    def report() -> str:
        verdict = judge()
        return verdict_page.render(results.sheet.model, verdict, verdict_page.evidence_of(results, verdict, workspace))

    verdict = judge()
    field, accepted = verdict.unlabelled, verdict.found("fall_accepted")
    if field and field.questions():
        excused = [*accepted.species, *(None for _ in accepted.details["overall"])] if accepted else []
        ask(field, list(paths), MediaStore(workspace.cache / "media"), report, excused)
    elif field:
        log.info("There is nothing to ask.")
