"""The definitions that `dagster dev` and `dagster asset materialize -m wildlife_assets.definitions` load."""

import gc
import os
import sys

if sys.version_info < (3, 11):
    sys.exit("error: The graph needs Python 3.11 or later. `orpheus-model-eval` and `csi` run on this one.")

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.graph.build import build_definitions
from wildlife_assets.graph.compat.shell import restore_shell_variables

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
restore_shell_variables()

defs = build_definitions(Workspace.open())
# What has been imported lasts as long as the process. Each full collection during a run would walk all of it.
gc.freeze()
