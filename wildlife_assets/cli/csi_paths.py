"""The places that Wildlife CSI's commands use by default."""

from pathlib import Path

from wildlife_assets.core.defaults import CSI_SUITE_FOLDER

SUITE = Path(CSI_SUITE_FOLDER)
TASKS = SUITE / "tasks.jsonl"
REGISTRY = Path("configs/models")
EXTRACTOR = Path("configs/extractors/answer.yaml")
IMAGE_CACHE = Path("data/work/csi-s3-cache")
