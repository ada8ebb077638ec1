"""This module draws the verdict's page, for the site and as one HTML file that needs no other.

Its words are the sections of the Markdown report, so the page, the report and the comment cannot disagree.
"""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.gate.judge import Results, Verdict
from wildlife_assets.reports.evidence import evidence_html, templates
from wildlife_assets.reports.previews import Previews, media_wanted
from wildlife_assets.tables.markdown import prose
from wildlife_assets.verdicts.evidence import broken_segments, species_changes
from wildlife_assets.verdicts.report import EvaluationReport

STYLES = [Path(__file__).with_name(name) for name in ("tables.css", "verdict.css")]
HEADLINES = {"passed": "Passed", "regressed": "Blocked", "incomplete": "Incomplete", "ungated": "Not gated"}
_MODELS, _TRUST = "The models", "How far to trust this verdict"


def body(subject: str, outcome: str, reason: str, markdown: str, evidence: Mapping[str, str]) -> Markup:
    """Draws a verdict from its report, as any release stored it, and from the parts that `evidence_html` gives."""
    head, *pieces = re.split(r"\n## (.*)\n", markdown.replace(prose(reason), "", 1))
    sections, blocks = dict(zip(pieces[::2], pieces[1::2])), head.split("\n\n")[1:]
    # Earlier releases listed the run's figures above its first heading.
    if figures := "\n\n".join(block for block in blocks if block.strip() and not block.startswith(">")):
        sections["About this run"] = figures
    html = {title: _html(text) for title, text in sections.items()}
    broke = next((title for title in html if re.fullmatch(r"\w+ that broke \(\d+\)", title)), "")
    drawn = {name: Markup(evidence.get(name, "")) for name in ("chart", "broke", "curves")}
    opening = {"models": html.pop(_MODELS, ""), "trust": html.pop(_TRUST, ""), "listed": html.pop(broke, "")}
    return Markup(
        templates()
        .get_template("verdict_body.html.jinja")
        .render(
            subject=subject,
            outcome=outcome,
            headline=HEADLINES[outcome],
            reason=_html(prose(reason)),
            warnings=_html("\n\n".join(block for block in blocks if block.startswith(">"))),
            broke_title=broke,
            details=html,
            **opening,
            **drawn,
        )
    )


def render(subject: str, report: EvaluationReport, evidence: Mapping[str, str]) -> str:
    """Draws the page as one file."""
    page = templates().get_template("verdict.html.jinja")
    return page.render(
        title=f"{HEADLINES[report.verdict]}: {subject}",
        outcome=report.verdict,
        styles=Markup("".join(path.read_text(encoding="utf-8") for path in STYLES)),
        body=body(subject, report.verdict, report.reason, report.markdown, evidence),
    )


def evidence_of(results: Results, verdict: Verdict, workspace: Workspace) -> dict[str, str]:
    """Draws a verdict's evidence with its media inside it, unless those are switched off."""

    def inline(path: Path) -> str:
        kind = "audio/mpeg" if path.suffix == ".mp3" else "image/jpeg"
        return f"data:{kind};base64,{b64encode(path.read_bytes()).decode()}"

    previews = Previews(workspace.cache) if media_wanted() else None
    return evidence_html(species_changes(verdict, results), broken_segments(verdict, results), previews, inline)


def _html(markdown: str) -> Markup:
    """Renders Markdown. Each cell of a table is given its column's heading, which a phone shows beside it."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.parse(markdown)
    headings: list[str] = []
    for number, token in enumerate(tokens):
        if token.type == "table_open":
            table, headings, cells = token, [], 0
        elif token.type == "th_open":
            headings.append(tokens[number + 1].content)
            table.attrSet("class", "stacked" if len(headings) > 3 else "narrow")
        elif token.type == "td_open":
            token.attrSet("data-label", headings[cells % len(headings)])
            cells += 1
    return Markup(parser.renderer.render(tokens, parser.options, {}))
