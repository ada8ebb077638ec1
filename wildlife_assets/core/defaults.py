"""Defaults that a command's --help shows. This module imports nothing, so that --help is quick."""

DEFAULT_THRESHOLD = 0.05
DEFAULT_WORKERS = 2
CSI_SUITE_FOLDER = "data/benchmarks/wildlife-csi-country-v1-2000"
