"""Reads datasets, samples them and freezes their tasks."""
