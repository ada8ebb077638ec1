"""Words a way out for someone at a terminal. `graph/failures.py` words it for Dagster's UI."""

from __future__ import annotations

import shlex

from wildlife_assets.core.ways_out import WayOut


def run_command(way_out: WayOut) -> str:
    """Returns the `wildlife run` command of a way out, in backticks."""
    words = ["wildlife", "run", way_out.key]
    if way_out.action != "run":
        words.append("--retry-failed")
    if way_out.max_cost is not None:
        words += ["--max-cost", f"{way_out.max_cost:.12g}"]
    return f"`{' '.join(words)}`"


def advice(way_out: WayOut | None) -> str:
    """Returns the way out as a sentence. It is empty where the message that it belongs to has said it all."""
    if way_out is None:
        return ""
    if way_out.action == "retry" and not way_out.key:
        return "Run the same command again: it repeats the failed calls."
    if way_out.action == "mend_request":
        then = f" Then use {run_command(way_out)}." if way_out.key else " The failed calls are then repeated."
        return (
            "The same requests would fail again, so mend that first: in the model's YAML, the server or the files."
            + then
        )
    upload = f", then `aws s3 cp baseline.json {shlex.quote(way_out.upload_to)}`" if way_out.upload_to else ""
    verify = f"run `wildlife verify {way_out.key}`" if way_out.key else "add `--verify` to `orpheus-model-eval`"
    sentences = {
        "run": f"Run it again: {run_command(way_out)}.",
        "retry": f"Ask again with {run_command(way_out)}.",
        "retry_baseline": f"Complete the baseline with {run_command(way_out)}.",
        "verify": f"To give them, {verify}.",
        "promote": f"Save one from a run that you trust: `wildlife promote {way_out.key}`.",
        "save_baseline": f"Save one with `{shlex.join(way_out.command)}`{upload}.",
        "move_baseline": "To save one, first set `gate.baseline` to a path inside the workspace.",
        "replace_baseline": "Mend the baseline model, or give another with --baseline.",
    }
    return sentences.get(way_out.action, "")
