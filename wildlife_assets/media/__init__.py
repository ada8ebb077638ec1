"""This package fetches, verifies and decodes recordings and photos."""
