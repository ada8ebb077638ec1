"""The ways of grading. Each is one module behind the protocol in `protocol.py`."""
