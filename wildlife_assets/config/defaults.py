"""The defaults that a command's --help shows. It imports nothing, so that --help is quick."""

DEFAULT_THRESHOLD = 0.05
ACCEPTED_FILE = "accepted.json"
DEFAULT_WORKERS = 2


DEFAULT_MIN_CONFIDENCE = 0.25
FIELD_MIN_SAMPLES = 10
"""On a field set, a species is judged by itself if either model detects it this often."""
