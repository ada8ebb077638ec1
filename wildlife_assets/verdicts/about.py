"""Words the facts of a run: its figures, its cost, its rule, and how its inputs were read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from wildlife_assets.config.gate import Policy
from wildlife_assets.core.errors import plural, some
from wildlife_assets.core.files import Row
from wildlife_assets.gate.judge import Judgement
from wildlife_assets.gate.matchup import Results
from wildlife_assets.grading.one_answer.repeats import spread_in_words
from wildlife_assets.runs.bill import in_words
from wildlife_assets.tables.markdown import escape, table
from wildlife_assets.verdicts.names import threshold_in_words
from wildlife_assets.verdicts.sections import Section, section

_CLASSES_SPELLED_OUT = 6


def about_the_run(results: Results, judgement: Judgement) -> Section:
    tasks, summary, policy = results.tasks, results.scores.summary, judgement.policy
    facts = {
        "Task": tasks.kind,
        "Baseline": escape(judgement.baseline or ""),
        "Rule": rule_in_words(policy, results.detects) if policy else "",
        **(_of_detection(results, judgement) if results.detects else _of_single_answers(summary)),
        **(_of_field(summary) if results.is_unlabelled else _of_classes(results)),
        **_of_calls(summary, len(tasks.tasks)),
        "Labels from": escape(tasks.label_source),
        "Left out": left_out_in_words(results),
        "Tasks hash": f"`{tasks.tasks_hash[:16]}`",
    }
    return section("about", "About this run", "\n".join(f"- {name}: {fact}" for name, fact in facts.items() if fact))


def left_out_in_words(results: Results) -> str:
    return "; ".join(f"{escape(reason)}: {count:,}" for reason, count in results.tasks.left_out.items())


def _given(summary: Row, key: str, text: str) -> str:
    """Fills in a text from the summary, if that has the key."""
    return text.format(**summary) if summary.get(key) is not None else ""


def _of_detection(results: Results, judgement: Judgement) -> dict[str, str]:
    summary, precision = results.scores.summary, judgement.comparison and judgement.comparison.precision
    was = f"{float(precision.baseline):.3f} → " if precision else ""
    return {
        "Cut-off": _given(summary, "min_confidence", "{min_confidence}"),
        "Audio": _given(summary, "hours", "{tasks:,} segments of {recordings:,} recordings, {hours:.3g} hours"),
        "Overall precision": _given(summary, "overall_precision", was + "**{overall_precision:.3f}**"),
        "Overall recall": _given(summary, "overall_recall", "{overall_recall:.3f}"),
        "False alarms an hour": _given(summary, "false_alarms_per_hour", "{false_alarms_per_hour:.1f}"),
        # Segments are not independent, so their share gets no interval.
        f"{results.grading.case.title()}s exactly right": _given(
            summary, "accuracy", "{accuracy:.1%} ({correct:,} of {tasks:,}), counting only the set's species"
        ),
    }


def _of_field(summary: Row) -> dict[str, str]:
    return {"Detections": "{detections:,} of {species:,} species".format(**summary)}


def _of_single_answers(summary: Row) -> dict[str, str]:
    accuracy = "**{accuracy:.1%}** ({correct} of {tasks}), 95% interval {accuracy_low:.1%} to {accuracy_high:.1%}"
    return {
        "Accuracy": _given(summary, "accuracy", accuracy),
        "Repeats": spread_in_words(summary),
        "Top-3 accuracy": _given(summary, "top3_accuracy", "{top3_accuracy:.1%}"),
        "Chance": _given(summary, "chance", "{chance:.1%}"),
        "Genus, family or better": _given(summary, "genus_accuracy", "{genus_accuracy:.1%}, {family_accuracy:.1%}"),
        "Finding worrying coughs": _given(summary, "f1", "precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}"),
    }


def _of_classes(results: Results) -> dict[str, str]:
    summary = results.scores.summary
    balance, counted = summary["class_balance"], results.grading.case if results.detects else "task"
    if len(balance) <= _CLASSES_SPELLED_OUT:
        sizes = ", ".join(f"{escape(name)} {count}" for name, count in balance.items())
    else:
        sizes = f"{min(balance.values())} to {max(balance.values())} {counted}s a class"
    return {
        "Macro F1": _given(summary, "macro_f1", "{macro_f1:.3f}"),
        "Mean average precision (AP)": _given(summary, "mean_average_precision", "{mean_average_precision:.3f}"),
        "Mean AUROC": _given(summary, "mean_auroc", "{mean_auroc:.3f}"),
        "Coverage": _given(summary, "species", "{species} of the dataset's {species_available} species or classes"),
        "Class balance": sizes,
    }


def _of_calls(summary: Row, tasks: int) -> dict[str, str]:
    facts = {}
    if summary["invalid"] or summary["failed_calls"]:
        facts["Invalid replies, failed calls"] = "{invalid}, {failed_calls}".format(**summary)
    if summary["review_required"]:
        facts["Awaiting review"] = str(summary["review_required"])
    if summary["extractor_errors"]:
        facts["Failed extractor calls"] = f"{summary['extractor_errors']}; run again to repeat them"
    if summary["cost_usd"] or summary["extractor_cost_usd"]:
        facts["Cost"] = "{cost_usd:.4f} USD, and {extractor_cost_usd:.4f} USD for the extractor".format(**summary)
    if cached := summary.get("latency_cached"):
        timed = f"{cached:,} of {tasks:,} from the cache, as timed in an earlier run"
    else:
        timed = f"timed on {str(summary['created_at'])[:10]}"
    latency = "median {latency_p50_s:.3f} s, 95th percentile {latency_p95_s:.3f} s; " + timed
    return {**facts, "About the cost": in_words(summary), "Latency": _given(summary, "latency_p50_s", latency)}


def rule_in_words(policy: Policy, judges_precision: bool) -> str:
    own = [f"{escape(name)} {threshold_in_words(policy, threshold)}" for name, threshold in policy.thresholds.items()]
    rules = [f"F1 may fall by {threshold_in_words(policy)}" + (f" ({some(own, 10)})" if own else "")]
    if judges_precision:
        rules.append("overall precision may fall as far")
    if policy.require_significance:
        rules.append("only a confirmed fall blocks")
    if policy.min_samples > 1:
        rules.append(f"a species needs {policy.min_samples} cases to block")
    if policy.min_accuracy is not None:
        rules.append(f"accuracy must reach {policy.min_accuracy:.1%}")
    budgets = {
        "the weights may take {:g} MB": policy.max_size_mb,
        "a window may take {:g} times as long": policy.max_slowdown,
    }
    return "; ".join([*rules, *(words.format(most) for words, most in budgets.items() if most)])


def how_inputs_were_read(results: Results, judgement: Judgement) -> Iterator[Section]:
    inputs = [("The set", asdict(each)) for each in (*results.tasks.inputs, *judgement.inputs)]
    for role, sheet in (("Baseline", judgement.against), ("This run", results.sheet)):
        inputs += [(role, each) for each in (sheet.facts.get("inputs", ()) if sheet else ())]
    left_out = left_out_in_words(results)
    if inputs or left_out:
        yield section(
            "inputs",
            "How the inputs were read",
            table(["For", "File", "Read as", "Columns", "Count"], (_input_cells(*each) for each in inputs))
            if inputs
            else "",
            left_out and f"Left out: {left_out}.",
        )


def _input_cells(role: str, read: Row) -> list[str]:
    source = read["source"] if read["files"] == 1 else f"{read['source']} ({read['files']:,} files)"
    columns = ", ".join(f"{meaning}: {column}" for meaning, column in read["columns"].items())
    read_as = "; ".join(filter(None, [read["format"], read["transform"]]))
    return [role, *map(escape, (source, read_as, columns, plural(read["count"], read["unit"])))]
