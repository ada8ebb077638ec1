"""Makes Dagster's own commands treat .env and a user's errors as the other commands do."""

import logging
import os
import re
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

_EXPECTED = re.compile(r"^dagster\.\S+\.(Failure|DagsterAssetCheckFailedError): ", re.MULTILINE)


def restore_shell_variables() -> None:
    """`dagster` loads ./.env over the shell before it imports any definitions.

    On Linux the process's original environment can still be read, so a CI secret is not replaced by a
    blank or an old key from that file.
    """
    try:
        original = Path("/proc/self/environ").read_bytes().split(b"\0")
        from_file = dotenv_values(".env") if Path(".env").is_file() else {}
    except (OSError, UnicodeDecodeError):
        return
    for entry in original:
        name, _, value = os.fsdecode(entry).partition("=")
        if name in from_file and os.environ.get(name) == from_file[name]:
            os.environ[name] = value


def drop_expected_stack_traces() -> None:
    """A user's error or a failed check says all there is to say, and Dagster would log its own frames after it."""
    make_record = logging.getLogRecordFactory()

    def trimmed(*arguments: Any, **keywords: Any) -> logging.LogRecord:
        record = make_record(*arguments, **keywords)
        if isinstance(record.msg, str) and _EXPECTED.search(record.msg):
            record.msg = record.msg.partition("\nStack Trace:")[0]
        return record

    logging.setLogRecordFactory(trimmed)
