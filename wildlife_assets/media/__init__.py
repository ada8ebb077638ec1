"""Fetching, verifying and decoding recordings and photos."""
