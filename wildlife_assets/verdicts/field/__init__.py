"""The words and the rows of a verdict on a field set."""
