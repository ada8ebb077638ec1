"""Reads a golden set: a user's own labelled recordings or photos."""
