"""The verdict's Markdown report. Labels, file names and answers are escaped, so they stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from wildlife_assets.core.files import Row
from wildlife_assets.core.records import TaskSet
from wildlife_assets.stats.gate import Change, Comparison, Flip, Verdict
from wildlife_assets.stats.metrics import Counts

Results = tuple[TaskSet, Row, Mapping[str, Counts]]
"""The tasks, the run's summary and its counts per class."""

_MARKS = {
    "regressed": "▼ **REGRESSED**",
    "fell": "lower, within the threshold",
    "improved": "▲ improved",
    "unchanged": "",
}
_CLASSES_SPELLED_OUT = 6


def escape(text: object) -> str:
    one_line = " ".join(str(text).split())
    # Between letters an underscore is no markup, and file names are full of them.
    marked = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", one_line)
    return marked.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "@\u200b")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *rows])


def render(subject: str, verdict: Verdict, results: Results | None) -> str:
    parts = [f"# {verdict.outcome.upper()}: {escape(subject)}", _prose(verdict.reason)]
    if results:
        tasks, summary, per_class = results
        if summary["notes"]:
            parts.append(f"> {_prose(summary['notes'])}")
        parts += [_facts(tasks, summary, verdict), f"## Per {'class' if _has_classes(tasks) else 'species'}"]
        if verdict.comparison:
            parts += [_changes(tasks, verdict.comparison), *_flips(tasks, verdict.comparison)]
        else:
            parts.append(_metrics(tasks, per_class))
    return "\n\n".join(parts) + "\n"


def _has_classes(tasks: TaskSet) -> bool:
    return tasks.kind not in ("naming", "choice")


def _prose(text: str) -> str:
    """Keeps a message's list items and its `commands`, inside which nothing is markup."""
    lines = []
    for line in text.split("\n"):
        item = line.startswith("  - ")
        pieces = re.split(r"(`[^`]+`)", line.removeprefix("  - "))
        inert = "".join(
            piece if odd % 2 else re.sub(r"\S(?:.*\S)?", lambda words: escape(words[0]), piece)
            for odd, piece in enumerate(pieces)
        )
        lines.append(f"- {inert}" if item else f"\n{inert}\n")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _facts(tasks: TaskSet, summary: Row, verdict: Verdict) -> str:
    def given(key: str, text: str) -> str | None:
        return text.format(**summary) if summary[key] is not None else None

    balance = summary["class_balance"]
    spelled_out = ", ".join(f"{escape(name)} {count}" for name, count in balance.items())
    facts = {
        "Baseline": verdict.baseline and f"{escape(verdict.baseline)}; F1 may fall by {verdict.threshold:g}",
        "Accuracy": given(
            "accuracy",
            "**{accuracy:.1%}** ({correct} of {tasks}), 95% interval {accuracy_low:.1%} to {accuracy_high:.1%}",
        ),
        "Chance": given("chance", "{chance:.1%}"),
        "Genus, family or better": given("genus_accuracy", "{genus_accuracy:.1%}, {family_accuracy:.1%}"),
        "Finding worrying coughs": given("f1", "precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}"),
        "Macro F1": given("macro_f1", "{macro_f1:.3f}"),
        "Coverage": given("species", "{species} of the dataset's {species_available} species or classes"),
        "Class balance": spelled_out
        if len(balance) <= _CLASSES_SPELLED_OUT
        else f"{min(balance.values())} to {max(balance.values())} tasks a class",
        "Invalid replies, failed calls": given("invalid", "{invalid}, {failed_calls}")
        if summary["invalid"] or summary["failed_calls"]
        else None,
        "Awaiting review": summary["review_required"] and str(summary["review_required"]),
        "Failed extractor calls": summary["extractor_errors"]
        and f"{summary['extractor_errors']}; run again to repeat them",
        "Cost": given("cost_usd", "{cost_usd:.4f} USD, and {extractor_cost_usd:.4f} USD for the extractor")
        if summary["cost_usd"] or summary["extractor_cost_usd"]
        else None,
        "Latency": given("latency_p50_s", "median {latency_p50_s:.3f} s, 95th percentile {latency_p95_s:.3f} s"),
        "Labels from": escape(tasks.label_source),
        "Left out": "; ".join(f"{reason}: {count:,}" for reason, count in tasks.left_out.items()),
        "Tasks hash": f"`{tasks.tasks_hash[:16]}`",
    }
    return "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact)


def _name(tasks: TaskSet, name: str | None) -> str:
    return escape(tasks.labels[name].display if name in tasks.labels and name else name or "no answer")


def _ratios(counts: Counts) -> list[str]:
    return [f"{float(ratio):.3f}" for ratio in (counts.precision, counts.recall, counts.f1)]


def _header(tasks: TaskSet) -> list[str]:
    classes = _has_classes(tasks)
    return ["Class" if classes else "Species", "Count", "Precision", "Recall (accuracy)" if classes else "Recall", "F1"]


def _metrics(tasks: TaskSet, per_class: Mapping[str, Counts]) -> str:
    return table(
        _header(tasks), ([_name(tasks, name), str(c.sample_count), *_ratios(c)] for name, c in per_class.items())
    )


def _changes(tasks: TaskSet, comparison: Comparison) -> str:
    def row(change: Change) -> list[str]:
        ratios = [
            new if new == old else f"{old} → {new}"
            for old, new in zip(_ratios(change.baseline), _ratios(change.candidate))
        ]
        name = _name(tasks, change.species)
        delta = f"{float(change.delta):+.3f}" if change.delta else ""
        return [
            f"**{name}**" if change.status == "regressed" else name,
            str(change.candidate.sample_count),
            *ratios,
            delta,
            _MARKS[change.status],
        ]

    legend = "An arrow leads from the baseline's value to this run's. A single value is the same in both."
    return f"{legend}\n\n{table([*_header(tasks), 'F1 change', 'Status'], map(row, comparison.changes))}"


def _flips(tasks: TaskSet, comparison: Comparison) -> Iterable[str]:
    def row(flip: Flip) -> list[str]:
        return [escape(flip.task_id), *(_name(tasks, name) for name in (flip.truth, flip.before, flip.after))]

    noun = "Recordings" if tasks.modality == "audio" else "Photos"
    for title, flips in ((f"{noun} that broke", comparison.broke), (f"{noun} that were fixed", comparison.fixed)):
        if flips:
            yield f"## {title} ({len(flips)})"
            yield table(["Task", "Truth", "Baseline's answer", "This run's answer"], map(row, flips))
