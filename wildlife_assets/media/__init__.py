"""Fetches, verifies and decodes recordings and photos."""
