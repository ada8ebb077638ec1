"""This module draws the verdict as one HTML page that needs no other file, with the media that broke."""

from __future__ import annotations

from base64 import b64encode
from pathlib import Path

from markdown_it import MarkdownIt
from markupsafe import Markup

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.pool import cores, each
from wildlife_assets.core.records import TaskSet
from wildlife_assets.grading.protocol import Flip
from wildlife_assets.media import preview
from wildlife_assets.media.store import MediaStore
from wildlife_assets.reports.evidence import evidence_html, segment_previews, templates
from wildlife_assets.stages.compare import Results, Verdict
from wildlife_assets.stages.evidence import broken_segments, species_changes

_MEDIA_BEFORE = "\n## Per "


def to_html(markdown: str) -> Markup:
    return Markup(MarkdownIt("commonmark", {"html": False}).enable("table").render(markdown))


def halves(markdown: str) -> dict[str, Markup]:
    """Returns a report as the HTML that goes above its evidence, and that which goes below."""
    top, heading, rest = markdown.partition(_MEDIA_BEFORE)
    return {"top": to_html(top), "rest": to_html(heading + rest)}


def render(markdown: str, outcome: str, evidence: str) -> str:
    page = templates().get_template("verdict.html.jinja")
    return page.render(outcome=outcome, evidence=Markup(evidence), **halves(markdown))


def evidence_of(results: Results, verdict: Verdict, workspace: Workspace) -> str:
    """Returns the HTML that shows what broke, with its media inside it."""
    if results.grading.case != "segment":
        examples = _examples(results.tasks, verdict, MediaStore(workspace.cache / "media"))
        return templates().get_template("examples.html.jinja").render(examples=examples)

    def inline(path: Path) -> str:
        return _data("audio/mpeg" if path.suffix == ".mp3" else "image/jpeg", path.read_bytes())

    segments = broken_segments(verdict, results)
    previews = segment_previews(segments, workspace.cache)
    return evidence_html(species_changes(verdict), segments, results.tasks.short, previews, inline)


def _examples(tasks: TaskSet, verdict: Verdict, store: MediaStore) -> list[Row]:
    """Returns what broke, and the false alarms behind a fall; those of the species that fell furthest first."""
    flips = [flip for behind in verdict.behind().values() for flip in behind]
    shown: dict[Flip, Row] = {flip: {} for flip in [*flips, *(flip for flip in verdict.flips if flip.broke)]}

    def describe(flip: Flip) -> None:
        media = tasks.by_id[flip.task_id].media[0]
        names = {key: tasks.display(getattr(flip, key)) for key in ("truth", "before", "after")}
        example = {**names, "task": flip.task_id, "credit": media.credit, "sound": "", "picture": "", "caption": ""}
        try:
            with store.opened(media) as path:
                if tasks.modality == "image":
                    example["picture"] = _data("image/jpeg", preview.thumbnail(path.read_bytes()))
                else:
                    samples = preview.excerpt(path)
                    seconds = len(samples) / preview.CLIP_RATE
                    example["picture"] = _data("image/jpeg", preview.spectrogram(samples))
                    example["sound"] = _data("audio/mpeg", preview.mp3(samples))
                    start = "The first " if seconds >= preview.CLIP_S else ""
                    example["caption"] = f"{start}{seconds:.1f} s, from 0 to {preview.CLIP_RATE // 2000} kHz."
        except WildlifeError as error:
            example["caption"] = str(error)
        shown[flip] = example

    each("Drawing what broke", list(shown), describe, cores())
    return list(shown.values())


def _data(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
