"""This package holds the adapters that ask models: local classifiers, hosted chat models and recorded runs."""
