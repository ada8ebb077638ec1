"""`--help` of every command, beside an interpreter that does nothing: python benchmarks/startup.py"""

import sys

import typer
from measure import BIN, medians, timed

from wildlife_assets.cli import csi, wildlife

COMMANDS = [["orpheus-model-eval"]] + [
    [name, *sub]
    for name, module in (("csi", csi), ("wildlife", wildlife))
    for sub in [[], *([each] for each in typer.main.get_command(module.app).commands)]
]

if __name__ == "__main__":
    medians(
        lambda _: {
            "python -c pass": timed(sys.executable, "-c", "pass"),
            **{" ".join(words): timed(BIN / words[0], *words[1:], "--help") for words in COMMANDS},
        }
    )
