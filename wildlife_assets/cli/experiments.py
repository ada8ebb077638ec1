"""Words what `wildlife run` prints of a run's figures, of a dry run and of a trial."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import replace

from wildlife_assets.cli.console import BAD_INPUT, say
from wildlife_assets.commands.forecast import Forecast, forecast
from wildlife_assets.commands.trial import Tried, trial_of, try_out
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, plural
from wildlife_assets.core.files import Row
from wildlife_assets.core.predictions import FAILED
from wildlife_assets.core.tasks import Task
from wildlife_assets.core.untracked import make_untracked
from wildlife_assets.grading.one_answer.repeats import spread_in_words
from wildlife_assets.runs.bill import in_words
from wildlife_assets.stages.evaluation import Evaluation
from wildlife_assets.stages.fresh import Round
from wildlife_assets.stages.partition import Partition
from wildlife_assets.stages.predict import RunOptions
from wildlife_assets.stages.reuse import TRIALS

_LONGEST_REPLY = 600


def figures(summary: Row) -> str:
    """Sums up a row of `run_summaries`."""
    text = "Accuracy {accuracy:.1%} ({correct} of {tasks}; 95% interval {accuracy_low:.1%} to {accuracy_high:.1%})."
    if summary["accuracy"] is None:
        text = "{detections:,} detections of {species:,} species."
    elif "hours" in summary:
        rate = "" if summary["false_alarms_per_hour"] is None else ", {false_alarms_per_hour:.1f} false alarms an hour"
        text = "Macro F1 {macro_f1:.3f}, precision {overall_precision:.3f}" + rate + "."
    return " ".join(filter(None, [text.format(**summary), spread_in_words(summary), *_spending(summary)]))


def _spending(summary: Row) -> Iterator[str]:
    if summary["cost_usd"] or summary["failed_calls"]:
        yield "Cost ${cost_usd:.4f}, extractor ${extractor_cost_usd:.4f}. Failed calls: {failed_calls}.".format(
            **summary
        )
    if summary["extractor_errors"]:
        yield f"Failed extractor calls: {summary['extractor_errors']}; their tasks count as misses until you run again."
    yield in_words(summary)


def preview(workspace: Workspace, keys: list[str], options: RunOptions, limit: int | None, *, dry: bool) -> int:
    """Shows a dry run or a trial of each model, and returns the exit code. Neither touches a verdict."""
    code, costs, shown = 0, [], False
    make_untracked(workspace.cache)
    partitions = [Partition(workspace, key) for key in keys]
    fresh_round = Round(partitions[0].folder.parent, [partition.model_id for partition in partitions])
    for partition in partitions:
        try:
            evaluation = trial_of(partition.evaluation, limit) if limit else partition.evaluation
            if not dry:
                make_untracked(workspace.data / TRIALS)
                code = max(code, _show_trial(partition.key, evaluation, options))
                continue
            own = replace(options, retry_failed=True) if limit else partition.within(fresh_round, options)
            plan = forecast(evaluation, own)
            say("\n  ".join(_forecast_lines(partition.key, evaluation, plan, options)))
            if plan.cost and plan.todo:
                costs.append(plan.cost.usd)
                shown = shown or _show_question(plan.todo[0])
        except WildlifeError as error:
            say(f"error: {partition.key}: {error}", error=True)
            code = BAD_INPUT
    if len(costs) > 1:
        unknown = f", without {plural(costs.count(None), 'model')} of unknown cost" if None in costs else ""
        say(f"Together about ${sum(filter(None, costs)):.4f}{unknown}.")
    say(
        "This was a dry run: no model was called."
        if dry
        else "A trial has no verdict. The full run reuses its replies."
    )
    return code


def _forecast_lines(key: str, evaluation: Evaluation, plan: Forecast, options: RunOptions) -> Iterator[str]:
    tasks, suite = evaluation.tasks, evaluation.suite
    repeats = f" ({tasks.repeats} repeats of {len(tasks.tasks) // tasks.repeats:,})" if tasks.repeats > 1 else ""
    others = {
        "answered already": plan.answered,
        "to be reused from other runs": plan.reusable,
        "failed, which --retry-failed asks again": plan.failed,
    }
    rest = "".join(f"; {count:,} {what}" for what, count in others.items() if count)
    yield f"{key}: would ask {len(plan.todo):,} of {plural(len(tasks.tasks), 'task')}{repeats}{rest}."
    if not (plan.cost and plan.todo):
        yield "Its calls would cost nothing."
    else:
        usd = plan.cost.usd
        yield f"{'The cost is unknown' if usd is None else f'It would cost about ${usd:.4f}'}. {plan.cost.basis}"
        if (cap := suite.max_cost if options.max_cost is None else options.max_cost) is None:
            yield "It has no cap. --max-cost sets one."
        elif usd:
            affordable = int(max(cap - plan.spent_usd, 0) / usd * len(plan.todo))
            fit = "is enough" if affordable >= len(plan.todo) else f"would stop it after about {affordable:,} of them"
            yield f"The cap of ${cap:g}, of which ${plan.spent_usd:.4f} is spent, {fit}."
    if plan.cost and suite.extractor and tasks.modality == "image":
        yield f"The extractor {suite.extractor} adds a text call for each unreadable reply, under the same cap."


def _show_question(task: Task) -> bool:
    say(f"  Its first question is about {task.name}.")
    say(_quoted("System", task.system_prompt))
    say(_quoted("Prompt", task.prompt))
    return True


def _show_trial(key: str, trial: Evaluation, options: RunOptions) -> int:
    tried, summary = try_out(trial, options)
    say(f"{key}: a trial of {plural(len(tried), 'task')}, of which {summary['correct']} right.")
    for each in tried:
        say("\n".join(_tried_lines(trial, each)))
    if spending := " ".join(filter(None, _spending(summary))):
        say(f"  {spending}")
    return BAD_INPUT if summary["failed_calls"] or summary["extractor_errors"] else 0


def _tried_lines(trial: Evaluation, tried: Tried) -> Iterator[str]:
    call, score, display = tried.prediction, tried.score, trial.tasks.display
    yield f"  {tried.task.task_id}: {score['level']}"
    yield _quoted("Truth", display(tried.task.truth))
    if call.status == FAILED:
        yield _quoted("Error", call.error or "")
        return
    # The answer comes after the reasoning, so a long reply keeps its end.
    yield _quoted("Reply", call.reply if len(call.reply) <= _LONGEST_REPLY else "..." + call.reply[-_LONGEST_REPLY:])
    yield _quoted("Read as", display(score["predicted"] or score["answer"]))


def _quoted(label: str, text: str) -> str:
    """Indents every line, so that a reply cannot pass for the command's own words."""
    return f"    {label + ':':<9}" + textwrap.indent(text, " " * 13, lambda line: True)[13:]
