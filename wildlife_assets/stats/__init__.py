"""The one implementation of the metrics and the gate."""
