"""Calls hosted chat models, and records what each call cost."""
