"""The adapters that ask models: local classifiers, hosted chat models and recorded runs."""
