"""The module that `celery -A wildlife_assets.worker worker` loads."""

import os
import sys

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.graph.compat.celery import worker_app
from wildlife_assets.graph.executor import broker_url

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
try:
    Workspace.open()
    app = worker_app(broker_url())
except WildlifeError as error:
    sys.exit(f"error: {error}")
