"""What `celery -A wildlife_assets.worker worker` loads."""

import os
import sys

from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.graph.dispatch import SETTINGS
from wildlife_assets.graph.executor import broker_url

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
try:
    Workspace.open()
    _url = broker_url()
except WildlifeError as error:
    sys.exit(f"error: {error}")

app = make_app(CeleryExecutor.for_cli(broker=_url, backend=_url, config_source=SETTINGS).app_args())
create_task(app)
