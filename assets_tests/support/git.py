"""What git would pick up in the current folder."""

import os
import subprocess


def untracked(folder):
    git = ["git", "-c", f"core.excludesFile={os.devnull}"]
    subprocess.run([*git, "init", "--quiet"], check=True, capture_output=True)
    status = [*git, "status", "--porcelain", "--untracked-files=all", "--", folder]
    return {line[3:] for line in subprocess.check_output(status, text=True).splitlines()}
