"""Computes the metrics, the gate and its noise test, from counts alone."""
