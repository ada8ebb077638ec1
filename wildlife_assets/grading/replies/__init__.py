"""Finds the answer in a chat model's reply."""
