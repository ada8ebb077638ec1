"""Says what a run would ask and what that would cost. It calls no model, and changes no run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.core.errors import plural
from wildlife_assets.core.files import Row
from wildlife_assets.core.predictions import FAILED
from wildlife_assets.core.tasks import Task
from wildlife_assets.grading.protocol import grading_cost
from wildlife_assets.models.hosted import pricing
from wildlife_assets.runs.run import Replies
from wildlife_assets.stages.evaluation import Evaluation
from wildlife_assets.stages.predict import RunOptions, left_to_ask


@dataclass(frozen=True)
class Cost:
    """The expected cost of some calls, and what that expectation rests on."""

    usd: float | None
    basis: str


@dataclass(frozen=True)
class Forecast:
    """A forecast is what one start of a run would do."""

    todo: Sequence[Task]
    answered: int
    reusable: int
    failed: int
    """The failed calls that would be left as they are."""
    spent_usd: float
    cost: Cost | None
    """None for a model that is not paid for."""


def forecast(evaluation: Evaluation, options: RunOptions) -> Forecast:
    tasks, run = evaluation.tasks, evaluation.run_to_resume(options.fresh)
    before = run.replies(tasks) if run else Replies("", "", {})
    todo = left_to_ask(tasks, before, options.retry_failed or options.fresh)
    is_fresh = run.manifest().get("fresh") if run else options.fresh
    earlier = evaluation.earlier_replies()
    reusable = earlier.find(todo, but=run) if earlier and todo and not is_fresh else {}
    answered = sum(prediction.status != FAILED for prediction in before.by_task.values())
    failed = len(tasks.tasks) - answered - len(todo)
    todo = [task for task in todo if task.task_id not in reusable]
    spent = run.bill(before).paid_usd + grading_cost(evaluation.grading(run)) if run else 0.0
    cost = None
    if earlier and isinstance(evaluation.config, HostedConfig):
        cost = _cost(evaluation.config, todo, [_facts(row) for _, row in earlier.rows() if "reused_from" not in row])
    return Forecast(todo, answered, len(reusable), failed, spent, cost)


def _facts(row: Row) -> Row:
    """Keeps what a forecast needs of a row, since a reasoning model's rows are large."""
    return {"prompt": (row.get("input") or {}).get("prompt"), "usage": row.get("usage") or {}}


def _cost(config: HostedConfig, todo: Sequence[Task], calls: list[Row]) -> Cost:
    if not config.priced:
        return Cost(None, "Its YAML has no prices, so no cap can limit it either.")
    prompts = {task.prompt for task in todo}
    priced = [(call, usd) for call in calls if call["usage"] and (usd := pricing.price(config, call["usage"])[0])]
    alike = [usd for call, usd in priced if call["prompt"] in prompts]
    if costs := alike or [usd for _, usd in priced]:
        others = "" if alike else ", with other prompts"
        return Cost(
            len(todo) * fmean(costs),
            f"That is ${fmean(costs):.4f} a call, the mean of {plural(len(costs), 'earlier call')} of this model with "
            f"these settings{others} (${min(costs):.4f} to ${max(costs):.4f}).",
        )
    sent = [pricing.input_tokens(task.system_prompt + task.prompt, len(task.media)) for task in todo]
    short = min(pricing.SHORT_REPLY_TOKENS, config.max_output_tokens)
    usual, most = (sum(pricing.guess_usd(config, each, n) for each in sent) for n in (short, config.max_output_tokens))
    if not usual:
        return Cost(None, "Only the provider knows its prices. `--limit 5` measures them, in place of --dry-run.")
    return Cost(
        usual,
        f"That is a guess from the prices in its YAML, at {pricing.MEDIA_TOKENS:,} tokens a file and {short:,} "
        f"a reply. If every reply took all {config.max_output_tokens:,} tokens, it would be ${most:.4f}. "
        "`--limit 5` measures it, in place of --dry-run.",
    )
