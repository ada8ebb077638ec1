"""The largest inputs that are taken.

Each lies well above real use; docs/limits.md gives them to users.
"""

TABLE_BYTES = 100_000_000
BASELINE_BYTES = 1_000_000_000
NESTING = 100
YAML_VALUES = 100_000
REPLY_BYTES = 16_000_000
IMAGE_PIXELS = 250_000_000
AUDIO_HOURS = 24
LOWEST_CUT_OFF = 0.001
CHAT_AUDIO_MINUTES = 60
