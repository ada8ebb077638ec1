"""This package calls hosted chat models, and records what each call cost."""
