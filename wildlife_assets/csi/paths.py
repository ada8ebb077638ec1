"""The places that Wildlife CSI's commands use by default."""

from pathlib import Path

SUITE = Path("data/benchmarks/wildlife-csi-country-v1-2000")
TASKS = SUITE / "tasks.jsonl"
RUNS = SUITE / "runs"
REGISTRY = Path("configs/models")
EXTRACTOR = Path("configs/extractors/answer.yaml")
IMAGE_CACHE = Path("data/work/csi-s3-cache")
