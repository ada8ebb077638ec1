"""The work behind every asset and command: predict, resolve, score, compare."""
