"""This package reads suite, model and gate configs, and finds them in a workspace."""
