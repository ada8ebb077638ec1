"""Runs classifiers on this machine: audio windows, a runtime and a head."""
