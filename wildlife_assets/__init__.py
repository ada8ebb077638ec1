"""Benchmarks models that name animals from photos or sound, and gates updates by each species' F1."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wildlife_assets.evaluator import ModelEvaluator
    from wildlife_assets.verdicts.report import EvaluationReport, SpeciesMetrics

__all__ = ["EvaluationReport", "ModelEvaluator", "SpeciesMetrics"]


def __getattr__(name: str) -> object:
    # On first use, so that a command's --help does not wait for NumPy and pydantic.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("wildlife_assets.evaluator"), name)
