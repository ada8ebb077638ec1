"""Draws the verdict's page, for the site and as one HTML file that needs no other.

Its words are the sections of the Markdown report, so the page, the report and the comment cannot disagree.
"""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row
from wildlife_assets.gate.matchup import Results
from wildlife_assets.reports.cards import Players
from wildlife_assets.reports.evidence import evidence_html, field_evidence_html, templates
from wildlife_assets.reports.previews import Previews, media_wanted
from wildlife_assets.tables.markdown import prose
from wildlife_assets.verdicts.evidence import broken_segments, species_changes, unannotated_segments
from wildlife_assets.verdicts.field.rows import field_examples
from wildlife_assets.verdicts.pictures import Pictures
from wildlife_assets.verdicts.sections import HEADLINES, SUMMARY, Section
from wildlife_assets.verdicts.verdict import Verdict

STYLES = [Path(__file__).with_name(name) for name in ("tables.css", "verdict.css")]
_MOST_MEDIA_BYTES = 5_000_000
"""Keeps the single file under 8 MB, which mail and chat take, although Base64 adds a third."""


def body(subject: str, outcome: str, reason: str, sections: Sequence[Section], evidence: Mapping[str, str]) -> Markup:
    """Draws a verdict from its sections, and from the parts that `evidence_html` gives."""
    drawn = {each.id: {"title": each.title, "html": _html(each.text), "is_open": each.is_urgent} for each in sections}
    return Markup(
        templates()
        .get_template("verdict_body.html.jinja")
        .render(
            subject=subject,
            outcome=outcome,
            headline=HEADLINES[outcome],
            reason=_html(prose(reason)),
            summary=[(id, drawn.pop(id)) for id in SUMMARY if id in drawn],
            sections=drawn,
            evidence={name: Markup(html) for name, html in evidence.items()},
        )
    )


def stored_sections(row: Row) -> list[Section]:
    """Returns the sections of a verdict in the warehouse. One of an earlier release has only its whole report."""
    stored = json.loads(row["sections"] or "null")
    if stored is not None:
        return [Section(**each) for each in stored]
    return [Section("report", "The whole report", row["report"] or "", is_urgent=True)]


def render(subject: str, verdict: Verdict, evidence: Mapping[str, str]) -> str:
    """Draws the page as one file."""
    page = templates().get_template("verdict.html.jinja")
    return page.render(
        title=f"{HEADLINES[verdict.outcome]}: {subject}",
        outcome=verdict.outcome,
        styles=Markup("".join(path.read_text(encoding="utf-8") for path in STYLES)),
        body=body(subject, verdict.outcome, verdict.reason, verdict.sections, evidence),
    )


def evidence_of(results: Results, verdict: Verdict, workspace: Workspace) -> dict[str, str]:
    """Draws a verdict's evidence with its media inside it, unless those are switched off."""

    def inline(path: Path) -> str:
        kind = "audio/mpeg" if path.suffix == ".mp3" else "image/jpeg"
        return f"data:{kind};base64,{b64encode(path.read_bytes()).decode()}"

    players = Players(Previews(workspace.cache) if media_wanted() else None, inline, _MOST_MEDIA_BYTES)
    if verdict.unlabelled:
        return field_evidence_html(field_examples(verdict.unlabelled, Pictures(results, verdict.against)), players)
    broken, unannotated = broken_segments(verdict, results), unannotated_segments(results, verdict.against)
    return evidence_html(species_changes(verdict, results), broken, unannotated, players)


def _html(markdown: str) -> Markup:
    """Renders Markdown. Each cell of a table is given its column's heading, which a phone shows beside it."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.parse(markdown)
    headings: list[str] = []
    for number, token in enumerate(tokens):
        if token.type in ("heading_open", "heading_close"):  # in an earlier release's whole report
            token.tag = "h3"
        elif token.type == "table_open":
            table, headings, cells = token, [], 0
        elif token.type == "th_open":
            headings.append(tokens[number + 1].content)
            table.attrSet("class", "stacked" if len(headings) > 3 else "narrow")
        elif token.type == "td_open":
            token.attrSet("data-label", headings[cells % len(headings)])
            cells += 1
    return Markup(parser.renderer.render(tokens, parser.options, {}))
