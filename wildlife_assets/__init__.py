"""Benchmarks and a per-species F1 gate for models that name animals from photos or sound."""

from wildlife_assets.evaluator import EvaluationReport, ModelEvaluator, SpeciesMetrics

__all__ = ["EvaluationReport", "ModelEvaluator", "SpeciesMetrics"]
