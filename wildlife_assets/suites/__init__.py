"""This package reads datasets, samples them and freezes their tasks."""
