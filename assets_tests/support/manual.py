"""Reading the manual's code blocks, and doing what they say.

The text after a fence's language, which readers do not see, and the comments in a block say what it is for:

    ```yaml, first line `# PATH`     A file to write. So is a block of any language with file=PATH.
    ```sh                            Commands. Each must exit 0, or as its comment `# exits N` says.
    ```python                        A script.
    ```text                          Lines that the block before it prints, in this order. `…` stands for any text.
    ```sh not-run="REASON"           Left out.
    ```sh run-by=TEST_FILE           Run by that test, which gets it from `commands_for`.
"""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from markdown_it import MarkdownIt
from typer.testing import CliRunner

from assets_tests.support.files import BIN, write
from wildlife_assets.cli import csi, model_eval, wildlife

ROOT = Path(__file__).parents[2]
_SOURCE_FOLDERS = (".ci", "benchmarks", "configs", "dbt_reports", "examples", "sql", "wildlife_assets")
_APPS = {"csi": csi.app, "orpheus-model-eval": model_eval.app, "wildlife": wildlife.app}


@dataclass
class Block:
    place: str
    language: str
    marks: dict
    text: str
    section: int
    """How many second-level headings stand before it."""

    @property
    def file(self):
        named = self.language in ("yaml", "python") and re.match(r"# (\S+\.(?:yaml|py))\n", self.text)
        return self.marks.get("file") or (named[1] if named else None)

    @property
    def is_run_here(self):
        return self.language in ("sh", "python") and not self.file and not {"not-run", "run-by"} & set(self.marks)

    @property
    def commands(self):
        """Each command as the page has it, with its exit code."""
        lines = [line for line in self.text.replace("\\\n", " ").splitlines() if shlex.split(line, comments=True)]
        return [(line, int(code[1]) if (code := re.search(r"# exits (\d+)", line)) else 0) for line in lines]


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def blocks(page):
    found, section = [], 0
    for token in tokens(page):
        section += (token.type, token.tag) == ("heading_open", "h2")
        if token.type == "fence":
            language, *marks = shlex.split(token.info) or [""]
            marks = dict(mark.partition("=")[::2] for mark in marks)
            found.append(Block(f"{page}:{token.map[0] + 1}", language, marks, token.content, section))
    return found


def commands_for(test_file, page):
    """The words of each command that the page leaves to that test, by program."""
    left = [block for block in blocks(page) if block.marks.get("run-by") == Path(test_file).name]
    lines = [shlex.split(line, comments=True) for block in left for line, _ in block.commands]
    return {words[0]: words for words in lines}


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    parsed = tokens(page)
    titles = [parsed[at + 1] for at, token in enumerate(parsed) if token.type == "heading_open"]
    texts = ["".join(child.content for child in title.children) for title in titles]
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


def links(page):
    parts = [part for token in tokens(page) for part in token.children or [token]]
    in_html = [
        link for part in parts if "html" in part.type for link in re.findall(r'(?:src|href)="(.*?)"', part.content)
    ]
    return [*in_html, *(part.attrs[name] for part in parts for name in ("href", "src") if name in part.attrs)]


def pages_named_in_source():
    """Each mention of a page in the code, configs and examples, as (file, page, anchor)."""
    paths = [*ROOT.iterdir(), *(path for folder in _SOURCE_FOLDERS for path in (ROOT / folder).rglob("*"))]
    named = []
    for path in paths:
        if path.is_file() and path.suffix != ".pyc" and path.name != ".env":
            text = path.read_text(encoding="utf-8", errors="replace")
            for page, anchor in re.findall(r"(?<![\w/])(docs/[\w-]+\.md)(?:#([\w-]+))?", text):
                named.append((path.relative_to(ROOT).as_posix(), page, anchor))
    return named


def first_missing(shown, printed):
    """The first line of `shown` that `printed` lacks after those before it, if any. Runs of spaces count as one."""
    remaining = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        if line.strip(" …") and not any(re.fullmatch(pattern, each) for each in remaining):
            return line
    return None


def _process(*command):
    environment = {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, env=environment, encoding="utf-8", timeout=600, **streams)
    return done.returncode, done.stdout


def _command(line, in_shell):
    program, *arguments = shlex.split(line, comments=True)
    if in_shell or program not in _APPS:
        return _process("bash", "-c", line)
    # In this process, since a new one would spend most of its time on imports.
    with mock.patch.dict(os.environ):
        done = CliRunner().invoke(_APPS[program], arguments, catch_exceptions=False)
    return done.exit_code, done.output


def follow(page, replacements, before, in_shell=False):
    """Does what the page says, in the current folder. `before` is told each command or script that is about to run."""
    printed = None
    for block in blocks(page):
        if block.language == "text" and not block.file:
            assert printed is not None, f"{block.place} shows the output of a block that is not run."
            missing = first_missing(block.text, printed)
            assert missing is None, f"{block.place} shows\n{missing}\nwhich is not in\n{printed[-6000:]}"
        elif block.file and "not-run" not in block.marks:
            text = block.text
            for shown, used in replacements.items():
                text = text.replace(shown, used)
            write(block.file, text)
            printed = None
        elif block.is_run_here:
            printed = ""
            for step, expected in block.commands if block.language == "sh" else [(block.text, 0)]:
                before(step)
                is_script = block.language == "python"
                code, output = _process(sys.executable, "-c", step) if is_script else _command(step, in_shell)
                assert code == expected and "Traceback" not in output, (
                    f"{block.place}: {step}\n{code}\n{output[-6000:]}"
                )
                printed += output
        else:
            printed = None
