"""Reads suite, model and gate configs, and finds them in a workspace."""
