"""Grades which species a model reports, segment by segment, at its cut-off."""
