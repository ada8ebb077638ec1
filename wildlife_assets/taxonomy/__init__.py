"""Matches a name to a species, by a suite's own labels, a synonym file or eBird."""
