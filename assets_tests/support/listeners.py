"""A golden set of recordings, and a chat model on loopback that can tell which one it was sent."""

import io
import json

import soundfile
from typer.testing import CliRunner

from assets_tests.support import sounds
from assets_tests.support.files import model, suite
from wildlife_assets.cli.wildlife import app

GOLDEN = {"kind": "golden", "path": "golden"}


def birds(providers, size, **keys):
    """The suite `s` and the model `m`, which is always right. Returns the truths."""
    truths = [(sounds.CROW, sounds.JAY, sounds.WREN)[number % 3] for number in range(size)]
    sounds.golden(truths)
    model("m", **providers.config())
    suite("s", **{"dataset": GOLDEN, "models": ["m"], **keys})
    providers.answer = lambda call: naming(truths[heard(call)])
    return truths


def heard(call):
    samples, _ = soundfile.read(io.BytesIO(call.media))
    return round(samples[len(samples) // 2] * 128) - 1


def naming(species):
    return json.dumps({"scientific_name": species})


def wildlife_run(*arguments, exits=0):
    """Runs `wildlife run` in this process, and returns what it printed."""
    done = CliRunner().invoke(app, ["run", *map(str, arguments)])
    assert done.exit_code == exits and "Traceback" not in done.output, done.output
    return done.output
