"""This package takes in answers that were made elsewhere."""
